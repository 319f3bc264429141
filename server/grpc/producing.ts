import { Right } from "@/server/broker/access/principal";
import type { Broker } from "@/server/broker/broker";
import { Refusal } from "@/server/broker/refusal";
import type { Receipt, SendStatus } from "@/server/broker/sender";
import { encodeHost } from "@/server/message/host";
import { javaHash } from "@/server/message/java-hash";
import type { Caller } from "./caller";
import { readMessage, type Incoming } from "./incoming-message";
import type { EndTransactionRequest, Message, Resource, SendResultEntry, Status } from "./messages";
import type { OtherBrokers } from "./other-brokers";
import type { Sessions } from "./sessions";
import { OK, overallStatus, StatusError, statusOf, topicOf } from "./status";

const MAX_MESSAGES_A_SEND = 1024;
const RECALL_VERSION = "g1";

const SEND_STATUSES: Record<SendStatus, Status> = {
  ok: OK,
  "flush-timeout": { code: "MASTER_PERSISTENCE_TIMEOUT", message: "Stored, but not synced within syncFlushTimeout." },
  "slave-timeout": { code: "SLAVE_PERSISTENCE_TIMEOUT", message: "Stored, but no slave confirmed it in time." },
  "slave-not-available": { code: "HA_NOT_AVAILABLE", message: "Stored, but no slave is connected." },
};

/** A producer's calls. */
export class Producing {
  constructor(
    private readonly parts: Pick<Broker, "sender" | "topics" | "settings" | "clock" | "role" | "delivery">,
    private readonly sessions: Sessions,
    private readonly others: OtherBrokers,
  ) {}

  /** A message that is malformed or not permitted refuses the whole request. */
  async send(caller: Caller, { messages }: { messages: Message[] }) {
    const { clock, settings } = this.parts;
    const principal = caller.authenticate();
    if (messages.length === 0 || messages.length > MAX_MESSAGES_A_SEND) {
      throw new StatusError("BAD_REQUEST", `A send must hold from 1 to ${MAX_MESSAGES_A_SEND} messages.`);
    }
    if (messages.length > 1 && messages.some(({ systemProperties }) => systemProperties?.bodyEncoding === "GZIP")) {
      throw new StatusError("BAD_REQUEST", "A message with a gzip body must be sent on its own.");
    }
    for (const { topic } of messages) principal.requireTopic(topicOf(topic), Right.publish);
    const bornHost = encodeHost(caller.host, caller.port);
    const incoming = messages.map((message) => readMessage(message, bornHost, clock.nowMs(), settings));
    for (const { isTransactional, send } of incoming)
      if (isTransactional) this.sessions.of(caller).publishes([send.topic]);
    const entries = await Promise.all(incoming.map((message) => this.store(message)));
    return { status: overallStatus(entries), entries };
  }

  async endTransaction(caller: Caller, request: EndTransactionRequest): Promise<void> {
    const { transactionId, messageId, resolution } = request;
    const topic = topicOf(request.topic);
    caller.authenticate().requireTopic(topic, Right.publish);
    if (resolution !== "COMMIT" && resolution !== "ROLLBACK") return;
    const unknown = (why: string) => new StatusError("INVALID_TRANSACTION_ID", `No such transaction: ${why}`);
    if (!/^\d{1,16}$/.test(transactionId)) throw unknown("this broker gave out no such id.");
    const decision = resolution === "COMMIT" ? "commit" : "rollback";
    try {
      await this.parts.delivery.endTransaction({
        decision,
        logOffset: Number(transactionId),
        topic,
        uniqueKey: messageId,
      });
    } catch (error) {
      const isUnknown = error instanceof Refusal && ["message-not-found", "bad-request"].includes(error.reason);
      throw isUnknown ? unknown(error.message) : error;
    }
  }

  async recall(caller: Caller, request: { topic: Resource | null; recallHandle: string }) {
    const topic = topicOf(request.topic);
    caller.authenticate().requireTopic(topic, Right.publish);
    const [version, brokerName = "", handleTopic, messageId] = Buffer.from(request.recallHandle, "base64url")
      .toString()
      .split("\u0001");
    if (version !== RECALL_VERSION || handleTopic !== topic || !messageId) {
      throw new StatusError("BAD_REQUEST", `The recall handle is not one that was given out for ${topic}.`);
    }
    const isHere = brokerName === this.parts.settings.brokerName && this.parts.role.current !== "slave";
    const recalling = isHere
      ? this.parts.delivery.recall(topic, messageId)
      : this.others.recall(brokerName, topic, messageId);
    if (await recalling) return { messageId };
    throw new StatusError("MESSAGE_NOT_FOUND", "It is too late to recall the message: it has been delivered.");
  }

  /** The broker picks the queue, since Node's producer names only queue 0. A message group keeps to one. */
  private store(incoming: Incoming): Promise<SendResultEntry> {
    const { sender, topics } = this.parts;
    const { send, messageGroup, messageId } = incoming;
    const { topic } = send;
    const queueCount = topics.get(topic)?.writeQueueNums ?? send.templateQueues;
    if (messageGroup !== undefined && queueCount > 0) send.queueId = Math.abs(javaHash(messageGroup)) % queueCount;
    return new Promise((resolve) =>
      sender.send(send, (outcome) =>
        resolve(
          outcome instanceof Refusal ? { status: statusOf(outcome), messageId } : this.entry(incoming, topic, outcome),
        ),
      ),
    );
  }

  private entry({ messageId, isTransactional, isTimed }: Incoming, topic: string, receipt: Receipt): SendResultEntry {
    const handle = isTimed
      ? [RECALL_VERSION, this.parts.settings.brokerName, topic, messageId].join("\u0001")
      : undefined;
    return {
      status: SEND_STATUSES[receipt.status],
      messageId,
      offset: receipt.queueOffset,
      transactionId: isTransactional ? String(receipt.logOffset) : undefined,
      recallHandle: handle && Buffer.from(handle).toString("base64url"),
    };
  }
}
