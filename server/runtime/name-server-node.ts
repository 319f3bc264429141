import path from "node:path";
import type { Logger } from "@/server/base/log";
import type { Configuration } from "@/server/config/resolve";
import { startNameServer } from "@/server/namesrv";
import { formatAddress } from "@/server/protocol";
import { reachableHost } from "./exposure";

/** The name server of `gantry start` and of `gantry namesrv`. */
export async function startNameServerNode({ dataDir, settings }: Configuration, log: Logger) {
  const { bindAddress: host, namesrvListenPort: port } = settings;
  const server = await startNameServer({
    host,
    port,
    log,
    orderMessageEnable: settings.orderMessageEnable,
    kvConfigPath: path.join(dataDir, "namesrv", "kvConfig.json"),
  });
  return { server, address: formatAddress({ host: reachableHost(host), port: server.port }) };
}
