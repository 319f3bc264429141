import { setMaxListeners } from "node:events";
import { connect as connectTcp, type Socket } from "node:net";
import { connect as connectTls, type ConnectionOptions as TlsOptions } from "node:tls";
import { parseAddress } from "./address";
import type { Command, OutgoingCommand } from "./command";
import { Connection, DEFAULT_TIMEOUT_MS, expectSuccess, type ConnectionOptions } from "./connection";
import { ConnectionError } from "./errors";

export interface ClientOptions extends ConnectionOptions {
  connectTimeoutMs?: number;
  /** Connects with TLS when given. */
  tls?: TlsOptions;
  /** Abandons an attempt to connect. */
  signal?: AbortSignal;
}

/** Opens a socket to `host:port`, or rejects with a ConnectionError. */
export function openSocket(address: string, options: ClientOptions = {}): Promise<Socket> {
  const { connectTimeoutMs = DEFAULT_TIMEOUT_MS, tls, signal } = options;
  const unreachable = (cause: string) => new ConnectionError("unreachable", `Cannot reach ${address}: ${cause}`);
  const target = parseAddress(address);
  if (!target) return Promise.reject(unreachable("an address has the form host:port"));
  if (signal?.aborted) return Promise.reject(unreachable("the client is closed"));
  return new Promise((resolve, reject) => {
    const socket = tls ? connectTls({ ...tls, ...target }) : connectTcp(target);
    const abort = () => socket.destroy(new Error("the client is closed"));
    const timer = setTimeout(
      () => socket.destroy(new Error(`no answer within ${connectTimeoutMs} ms`)),
      connectTimeoutMs,
    );
    const settle = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    };
    signal?.addEventListener("abort", abort);
    socket.on("error", (error: NodeJS.ErrnoException) => {
      settle();
      reject(unreachable(error.code === "ECONNREFUSED" ? "nothing is listening there" : error.message));
    });
    socket.once(tls ? "secureConnect" : "connect", () => {
      settle();
      resolve(socket.setNoDelay(true).setKeepAlive(true));
    });
  });
}

export async function connect(address: string, options: ClientOptions = {}): Promise<Connection> {
  const socket = await openSocket(address, options);
  const { remoteAddress: host = "", remotePort: port = 0 } = socket;
  return new Connection(socket, { host, port, inProcess: false }, options);
}

/** Requests to any number of servers, over one connection each, opened when needed. */
export class RemotingClient {
  private readonly connections = new Map<string, Promise<Connection>>();
  private readonly closing = new AbortController();

  constructor(private readonly options: Omit<ClientOptions, "signal"> = {}) {
    setMaxListeners(0, this.closing.signal);
  }

  connection(address: string): Promise<Connection> {
    const known = this.connections.get(address);
    if (known) return known;
    const opening = connect(address, { ...this.options, signal: this.closing.signal });
    const forget = () => this.connections.delete(address);
    this.connections.set(address, opening);
    opening.then((connection) => connection.onClose(forget), forget);
    return opening;
  }

  /** Resolves with the answer, whatever its code. Rejects with a ConnectionError if none comes. */
  async request(address: string, request: OutgoingCommand, timeoutMs?: number): Promise<Command> {
    const connection = await this.connection(address);
    const activityBefore = connection.activity;
    try {
      return await connection.request(request, timeoutMs);
    } catch (error) {
      // Nothing but our own write happened, so the peer may be gone without a reset.
      if (connection.activity <= activityBefore + 1) connection.close();
      throw error;
    }
  }

  /** Like `request`, but an answer other than success rejects with a RemotingError. */
  async invoke(address: string, request: OutgoingCommand, timeoutMs?: number): Promise<Command> {
    return expectSuccess(await this.request(address, request, timeoutMs));
  }

  async close(): Promise<void> {
    this.closing.abort();
    const closeOne = async (opening: Promise<Connection>) => (await opening).close();
    await Promise.allSettled(Array.from(this.connections.values(), closeOne));
  }
}
