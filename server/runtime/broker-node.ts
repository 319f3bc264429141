// Wires together all that runs on the broker's thread.
import path from "node:path";
import type { MessagePort } from "node:worker_threads";
import { createLogger } from "@/server/base/log";
import { LiveSettings } from "@/server/config/live-settings";
import type { Configuration } from "@/server/config/resolve";
import { checkExposure, warnOfUnreachableAddress } from "./exposure";
import { findBrokerPort } from "./free-ports";
import { startNameServerNode } from "./name-server-node";
import { StopList } from "./stop-list";
import type { Running } from "./thread";

export interface BrokerNodeOptions {
  configuration: Configuration;
  /** `inspect` opens the store read-only, and no port. */
  mode: "broker-and-namesrv" | "broker" | "inspect";
  /** The console's way in, which needs no key. */
  consolePort?: MessagePort;
}

export interface BrokerAddresses {
  namesrvAddr?: string;
  brokerAddr?: string;
  grpcAddr?: string;
}

async function openSettings({ configuration, mode }: BrokerNodeOptions): Promise<LiveSettings> {
  if (mode === "inspect") return new LiveSettings(configuration);
  const { settings, sources, dataDir } = configuration;
  checkExposure(settings);
  const listenPort = settings.listenPort || (await findBrokerPort(settings.bindAddress));
  return LiveSettings.open({ settings: { ...settings, listenPort }, sources }, path.join(dataDir, "settings.json"));
}

export function startBrokerNode(options: BrokerNodeOptions): Promise<Running<BrokerAddresses>> {
  const { configuration, mode } = options;
  const log = createLogger(configuration.settings.logLevel);
  return StopList.starting(async (stops) => {
    const settings = await openSettings(options);
    if (mode !== "inspect") warnOfUnreachableAddress(settings.values, log);
    const nameServer = mode === "broker-and-namesrv" ? await startNameServerNode(configuration, log) : undefined;
    stops.add(() => nameServer?.server.stop());
    return { info: { namesrvAddr: nameServer?.address }, stop: stops.stop };
  });
}
