import { Right } from "@/server/broker/access/principal";
import type { Broker } from "@/server/broker/broker";
import { CLIENT_EXPIRY_MS } from "@/server/broker/peer";
import type { Caller } from "./caller";
import { consumerSettings, producerSettings } from "./client-settings";
import type { ClientSettings, Resource } from "./messages";
import { filterOf, Session, type SessionParts, type TelemetryStream } from "./session";
import { groupOf, StatusError, topicOf } from "./status";

const CONSUMER_TYPES = ["PUSH_CONSUMER", "SIMPLE_CONSUMER"];

/** A client chooses its own id, so the id alone must not lead to another account's session. */
const keyOf = ({ accessKey, clientId }: Caller) => `${accessKey ?? ""}\n${clientId}`;

/** The gRPC clients that are about, and the calls by which they come and go. */
export class Sessions {
  private readonly sessions = new Map<string, Session>();
  private readonly expiry;

  constructor(private readonly parts: SessionParts & Pick<Broker, "settings" | "groups">) {
    this.expiry = parts.clock.every(CLIENT_EXPIRY_MS / 4, () => {
      const oldestMs = parts.clock.monotonicMs() - CLIENT_EXPIRY_MS;
      for (const session of this.sessions.values()) if (session.lastSeenMs < oldestMs) this.close(session);
    });
  }

  /** Call it once the caller is authenticated. */
  of(caller: Caller): Session {
    if (!caller.clientId) throw new StatusError("CLIENT_ID_REQUIRED", "The header x-mq-client-id is missing.");
    const known = this.sessions.get(keyOf(caller));
    const { maxConnections } = this.parts.settings;
    if (!known && this.sessions.size >= maxConnections) {
      throw new StatusError("TOO_MANY_REQUESTS", `This broker has ${maxConnections} gRPC clients, its maxConnections.`);
    }
    const session = known ?? new Session(caller, this.parts);
    this.sessions.set(keyOf(caller), session);
    session.caller = caller;
    session.lastSeenMs = this.parts.clock.monotonicMs();
    return session;
  }

  /** A client introduces itself on its telemetry stream, and does not start until it has this answer. */
  introduce(caller: Caller, stream: TelemetryStream, asked: ClientSettings): ClientSettings {
    const principal = caller.authenticate();
    const attach = () => {
      const session = this.of(caller);
      session.stream = stream;
      session.setLanguage(asked.userAgent?.language);
      return session;
    };
    if (asked.publishing) {
      const topics = asked.publishing.topics.map(topicOf);
      for (const topic of topics) principal.requireTopic(topic, Right.publish);
      attach().publishes(topics);
      return producerSettings(asked, this.parts.settings);
    }
    if (!asked.subscription || !CONSUMER_TYPES.includes(asked.clientType ?? "")) {
      const message = `Gantry serves producers, simple consumers and push consumers, not ${asked.clientType ?? "this"}.`;
      throw new StatusError("UNRECOGNIZED_CLIENT_TYPE", message);
    }
    const group = groupOf(asked.subscription.group);
    const subscriptions = asked.subscription.subscriptions.map(({ topic, expression }) => ({
      topic: topicOf(topic),
      ...filterOf(expression),
    }));
    principal.requireGroup(group);
    for (const { topic } of subscriptions) principal.requireTopic(topic, Right.subscribe);
    const config = this.parts.groups.require(group);
    attach().joins(group, subscriptions);
    return consumerSettings(asked, config, this.parts.settings);
  }

  heartbeat(caller: Caller, { group }: { group?: Resource }): void {
    const principal = caller.authenticate();
    if (group?.name) principal.requireGroup(groupOf(group));
    const session = this.of(caller);
    session.publishes();
    if (group?.name) session.joins(group.name);
  }

  terminate(caller: Caller): void {
    caller.authenticate();
    const session = this.sessions.get(keyOf(caller));
    if (!session) return;
    // The client closes its own stream next. Node's would open another if the broker closed it first.
    session.stream = undefined;
    this.close(session);
  }

  /** A client that was killed says nothing, but its stream ends. */
  streamEnded(caller: Caller, stream: TelemetryStream): void {
    const session = this.sessions.get(keyOf(caller));
    if (session?.stream === stream) this.close(session);
  }

  stop(): void {
    this.expiry.cancel();
    for (const session of this.sessions.values()) this.close(session);
  }

  private close(session: Session): void {
    const { stream } = session;
    this.sessions.delete(keyOf(session.caller));
    session.stream = undefined;
    this.parts.clients.disconnect(session);
    for (const endWait of [...session.waits]) endWait();
    stream?.end();
  }
}
