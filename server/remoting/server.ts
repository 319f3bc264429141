import { lookup } from "node:dns/promises";
import { isIP } from "node:net";
import type { MessagePort } from "node:worker_threads";
import { errorMessage, GantryError } from "@/server/base/errors";
import type { Broker } from "@/server/broker/broker";
import { encodeHost } from "@/server/message/host";
import {
  connectPort,
  formatAddress,
  listen,
  type Command,
  type Connection,
  type Listener,
  type ListenerOptions,
} from "@/server/protocol";
import { registerBrokerCalls } from "./calls/broker";
import { registerGroupCalls } from "./calls/groups";
import { registerTopicCalls } from "./calls/topics";
import { Dispatcher } from "./dispatcher";
import { registerClients } from "./handlers/clients";
import { registerConfig, type ConfigOptions } from "./handlers/config";
import { registerConnections } from "./handlers/connections";
import { registerGroups } from "./handlers/groups";
import { registerOffsets } from "./handlers/offsets";
import { registerPull } from "./handlers/pull";
import { registerQueries } from "./handlers/queries";
import { registerReply } from "./handlers/reply";
import { registerSend } from "./handlers/send";
import { registerStatistics } from "./handlers/statistics";
import { registerTopics } from "./handlers/topics";
import { Session } from "./session";

/** Clients that use the VIP channel connect this far below the broker's port. */
const VIP_PORT_DISTANCE = 2;

/** Serves a broker over the remoting protocol. Register any further handlers on `dispatcher`, then `listen`. */
export class RemotingServer {
  readonly dispatcher: Dispatcher;
  port: number;
  private readonly sessions = new Map<Connection, Session>();
  private readonly listeners: Listener[] = [];
  private readonly portConnections = new Set<Connection>();

  constructor(
    private readonly broker: Broker,
    config: ConfigOptions,
  ) {
    this.port = broker.settings.listenPort;
    const dispatcher = (this.dispatcher = new Dispatcher(broker.role));
    const families = [registerSend, registerReply, registerPull, registerClients, registerOffsets, registerQueries];
    const adminFamilies = [
      registerTopics,
      registerConnections,
      registerStatistics,
      registerTopicCalls,
      registerGroupCalls,
    ];
    for (const register of [...families, ...adminFamilies]) register(dispatcher, broker);
    registerGroups(dispatcher, broker, () => this.address);
    registerConfig(dispatcher, config, broker);
    registerBrokerCalls(dispatcher, broker, config.control, this);
  }

  /** What clients are told to connect to. */
  get address(): string {
    return formatAddress({ host: this.broker.settings.brokerIP1, port: this.port });
  }

  get connectionCount(): number {
    return this.sessions.size - this.portConnections.size;
  }

  /** Opens the broker's port and the VIP channel's. A `listenPort` of 0 takes any free port, and has no VIP channel. */
  async listen(wrap?: ListenerOptions["wrap"]): Promise<void> {
    const { settings, store, log } = this.broker;
    const advertisedIp = await resolveHost(settings.brokerIP1);
    const options = {
      host: settings.bindAddress,
      portSetting: "listenPort",
      log,
      wrap,
      idleTimeoutMs: settings.serverChannelMaxIdleTimeSeconds * 1000,
      admit: (open: number) => Math.max(open, this.connectionCount) < settings.maxConnections,
      onConnection: this.open,
      onRequest: this.dispatch,
    };
    const main = await listen({ ...options, port: settings.listenPort, purpose: "the broker" });
    this.listeners.push(main);
    this.port = main.port;
    store.storeHost = encodeHost(advertisedIp, main.port);
    if (settings.listenPort <= VIP_PORT_DISTANCE) return;
    this.listeners.push(
      await listen({ ...options, port: main.port - VIP_PORT_DISTANCE, purpose: "the broker's VIP channel" }),
    );
  }

  /** Serves the other end of a MessageChannel, which no guard applies to. */
  serve(port: MessagePort): void {
    const onError = (error: Error) => this.broker.log.error({ err: error }, "A request from the console failed");
    const connection = connectPort(port, { onRequest: this.dispatch, onError });
    this.portConnections.add(connection);
    this.open(connection);
  }

  /** Answers the long polls, and lets the other requests that are under way finish. */
  async stop(): Promise<void> {
    this.broker.puller.stop();
    const draining = Array.from(this.portConnections, (connection) => connection.drain());
    await Promise.all([...this.listeners.map((listener) => listener.close()), ...draining]);
  }

  private readonly open = (connection: Connection): void => {
    const session = new Session(connection, this.broker.settings);
    this.sessions.set(connection, session);
    connection.onClose(() => {
      this.sessions.delete(connection);
      this.portConnections.delete(connection);
      this.broker.clients.disconnect(session);
    });
  };

  private readonly dispatch = (request: Command, connection: Connection): void => {
    const session = this.sessions.get(connection);
    if (session) this.dispatcher.dispatch(request, session);
  };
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
