import { GantryError } from "@/server/base/errors";
import { mayPublish } from "@/server/broker/access/principal";
import type { Broker } from "@/server/broker/broker";
import type { Subscription } from "@/server/broker/members";
import type { ClientIdentity, ClientNotice, Peer } from "@/server/broker/peer";
import { Property } from "@/server/message/properties";
import { decodeMessages } from "@/server/message/stored-message";
import type { Caller } from "./caller";
import type { FilterExpression, TelemetryCommand } from "./messages";
import { writeMessage } from "./outgoing-message";

export type SessionParts = Pick<Broker, "clients" | "members" | "producers" | "clock" | "log">;

export interface TelemetryStream {
  readonly writableNeedDrain: boolean;
  write(command: TelemetryCommand): unknown;
  end(): unknown;
}

/** Where the two protocols spell a language differently. */
const LANGUAGE_NAMES = new Map([
  ["DOT_NET", "DOTNET"],
  ["GOLANG", "GO"],
  ["LANGUAGE_UNSPECIFIED", "OTHER"],
]);

export function filterOf(filter: FilterExpression | null): Pick<Subscription, "type" | "expression"> {
  if (filter?.type === "SQL") return { type: "SQL92", expression: filter.expression };
  return { type: "TAG", expression: filter?.expression.trim() || "*" };
}

/** One gRPC client, over however many connections. To the broker it is a peer like a remoting connection. */
export class Session implements Peer {
  readonly protocol = "grpc";
  language = "OTHER";
  lastSeenMs = 0;
  /** The broker's way to the client. */
  stream: TelemetryStream | undefined;
  /** Each ends one receive that is waiting. */
  readonly waits = new Set<() => void>();
  private readonly publishedTopics = new Set<string>();

  constructor(
    public caller: Caller,
    private readonly parts: SessionParts,
  ) {}

  get address(): string {
    return this.caller.address;
  }

  setLanguage(language = "OTHER"): void {
    this.language = LANGUAGE_NAMES.get(language) ?? language;
  }

  /** Offers the client for the check-backs of these topics, while it can be reached. */
  publishes(topics: Iterable<string> = this.publishedTopics): void {
    for (const topic of this.stream ? topics : []) {
      this.parts.producers.heartbeat(this.identity, topic);
      this.publishedTopics.add(topic);
    }
  }

  subscriptionsIn(group: string): Omit<Subscription, "version">[] {
    return [...(this.parts.members.get(group, this)?.subscriptions.values() ?? [])];
  }

  joins(group: string, subscriptions = this.subscriptionsIn(group)): void {
    const version = this.parts.clock.nowMs();
    this.parts.clients.consumerHeartbeat(this.identity, {
      group,
      broadcast: false,
      consumeType: "CONSUME_POP",
      consumeFromWhere: "CONSUME_FROM_LAST_OFFSET",
      subscriptions: subscriptions.map((subscription) => ({ version, ...subscription })),
    });
  }

  /** Clients subscribe as they go, and some say so only in the receive itself. */
  receives(group: string, topic: string, filter: Pick<Subscription, "type" | "expression">): void {
    const known = this.parts.members.get(group, this)?.subscriptions.get(topic);
    if (known?.type === filter.type && known.expression === filter.expression) return;
    this.joins(group, [...this.subscriptionsIn(group), { topic, ...filter }]);
  }

  mayPublish(topic: string): boolean {
    return mayPublish(() => this.caller.authenticate(), topic);
  }

  notify(notice: ClientNotice): void {
    if (notice.kind !== "check-transaction" || !this.stream || this.stream.writableNeedDrain) return;
    try {
      for (const half of decodeMessages(notice.record)) {
        const name = half.properties.get(Property.REAL_TOPIC) ?? half.topic;
        const message = writeMessage(half, { name }, this.language);
        this.stream.write({ recoverOrphanedTransactionCommand: { message, transactionId: String(notice.logOffset) } });
      }
    } catch (error) {
      if (!(error instanceof GantryError)) throw error;
      this.parts.log.warn(`Cannot ask ${this.caller.clientId} about a transaction: ${error.message}`);
    }
  }

  private get identity(): ClientIdentity {
    return { peer: this, clientId: this.caller.clientId, language: this.language, version: 0 };
  }
}
