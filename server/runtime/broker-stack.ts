// All that stands on an open store. The product and the tests start it in the same way.
import { lookup } from "node:dns/promises";
import { isIP } from "node:net";
import type { Clock } from "@/server/base/clock";
import { errorMessage, GantryError } from "@/server/base/errors";
import type { Logger } from "@/server/base/log";
import { openBroker } from "@/server/broker/broker";
import { parseProperties } from "@/server/config/properties";
import type { SettingsControl } from "@/server/config/settings";
import { encodeHost } from "@/server/message/host";
import type { NameServer } from "@/server/namesrv";
import { registerAccounts } from "@/server/remoting/access/accounts";
import { RemotingServer } from "@/server/remoting/server";
import type { Store } from "@/server/store/store";
import { startGrpcNode } from "./grpc-node";
import { keepRegistered } from "./registration";
import type { Security } from "./security";
import type { StopList } from "./stop-list";

export interface BrokerStackOptions {
  store: Store;
  /** Its `listenPort` is a real one, not 0. */
  control: SettingsControl;
  clock: Clock;
  log: Logger;
  /** Without it no port is opened, as under `gantry inspect`. */
  network?: { security: Security; nameServer?: NameServer };
  stops: StopList;
}

export async function startBrokerStack({ store, control, clock, log, network, stops }: BrokerStackOptions) {
  const settings = control.values;
  if (network) store.storeHost = encodeHost(await resolveHost(settings.brokerIP1), settings.listenPort);
  const broker = openBroker({ store, settings, clock, log });
  stops.add(() => broker.stop());
  const remoting = new RemotingServer(broker, { control, parseConfig: parseProperties });
  stops.add(() => remoting.stop());
  if (!network) return { broker, remoting };

  const { security, nameServer } = network;
  remoting.dispatcher.guard = security.brokerGuard(store);
  registerAccounts(remoting.dispatcher, security.access);
  await remoting.listen(security.wrap);
  const grpc = settings.grpcEnable ? await startGrpcNode(broker, remoting.dispatcher, network) : undefined;
  stops.add(() => grpc?.stop());
  const registrar = await keepRegistered(broker, { address: remoting.address, nameServer, client: security.outgoing });
  stops.add(() => registrar.stop());
  return { broker, remoting, grpcAddr: grpc?.address };
}

/** Message ids hold an IP address, even when clients are given a name. */
async function resolveHost(host: string): Promise<string> {
  if (isIP(host) !== 0) return host;
  try {
    const found = await lookup(host, { all: true });
    return (found.find(({ family }) => family === 4) ?? found[0])?.address ?? host;
  } catch (error) {
    throw new GantryError(
      "bad-setting",
      `brokerIP1 is ${host}, which cannot be resolved (${errorMessage(error)}). Give an IP address.`,
    );
  }
}
