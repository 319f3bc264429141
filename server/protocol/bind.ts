import type { AddressInfo, Server } from "node:net";
import { GantryError } from "@/server/base/errors";
import { formatAddress, type Address } from "./address";

export interface BindOptions extends Address {
  /** For errors: what listens here, such as "the broker". */
  purpose: string;
  /** For errors: the setting or flag that chooses the port, such as "listenPort". */
  portSetting: string;
}

/** Room for a fleet of clients that reconnect at once. */
const BACKLOG = 4096;

/** Starts listening and resolves with the port, or rejects with the cause and its cure in one line. */
export function bind(server: Server, options: BindOptions): Promise<number> {
  return new Promise((resolve, reject) => {
    const fail = (error: NodeJS.ErrnoException) => reject(explain(error, options));
    server.once("error", fail);
    server.listen({ host: options.host, port: options.port, backlog: BACKLOG }, () => {
      server.off("error", fail);
      resolve((server.address() as AddressInfo).port);
    });
  });
}

function explain(error: NodeJS.ErrnoException, options: BindOptions): GantryError {
  const { purpose, portSetting, port, host } = options;
  const lead = `Cannot start ${purpose} on ${formatAddress(options)}`;
  switch (error.code) {
    case "EADDRINUSE":
      return new GantryError(
        "port-in-use",
        `${lead}: port ${port} is already in use. Stop the program that holds it, or choose another with ${portSetting}.`,
      );
    case "EACCES":
      return new GantryError(
        "port-forbidden",
        `${lead}: this user may not use port ${port}. Choose one above 1023 with ${portSetting}.`,
      );
    case "EADDRNOTAVAIL":
    case "ENOTFOUND":
    case "EAI_AGAIN":
      return new GantryError(
        "bad-host",
        `${lead}: ${host} is not an address of this machine. Choose one that is with --host.`,
      );
    default:
      return new GantryError("cannot-listen", `${lead}: ${error.message}`);
  }
}
