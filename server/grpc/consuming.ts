import type { ServerWritableStream } from "@grpc/grpc-js";
import { errorMessage } from "@/server/base/errors";
import { Right } from "@/server/broker/access/principal";
import type { Broker } from "@/server/broker/broker";
import type { Claim, Delivery, InvisibleDelivery } from "@/server/broker/invisible/invisible-delivery";
import { throttledWarnings } from "@/server/protocol";
import type { Caller } from "./caller";
import {
  millisecondsOf,
  timeOf,
  type AckEntry,
  type GroupRequest,
  type ReceiveRequest,
  type ReceiveResponse,
  type Status,
  type Time,
} from "./messages";
import { writeMessage } from "./outgoing-message";
import { filterOf, type Session } from "./session";
import type { Sessions } from "./sessions";
import { groupOf, OK, overallStatus, StatusError, statusOf, topicOf } from "./status";

export type ReceiveCall = ServerWritableStream<ReceiveRequest, ReceiveResponse>;

interface Reception extends Omit<Claim, "receipt"> {
  call: ReceiveCall;
  session: Session;
}

/** The answer to a long poll must be on its way this long before the client gives up. */
const DEADLINE_MARGIN_MS = 500;
const DEFAULT_WAIT_MS = 20_000;
const MAX_UNSENT_BYTES_A_CONNECTION = 64 * 1024 * 1024;
const CONGESTED: Status = { code: "TOO_MANY_REQUESTS", message: "This connection has not read its earlier messages." };

function authorize(caller: Caller, request: GroupRequest): Omit<Claim, "receipt"> {
  const [group, topic] = [groupOf(request.group), topicOf(request.topic)];
  const principal = caller.authenticate();
  principal.requireGroup(group);
  principal.requireTopic(topic, Right.subscribe);
  return { group, topic };
}

export function endReceive(call: ReceiveCall, status: Status): void {
  call.write({ status });
  call.end();
}

/** A consumer's calls. */
export class Consuming {
  private readonly unsentBytes = new Map<string, number>();
  private readonly warn;

  constructor(
    private readonly parts: Pick<Broker, "members" | "clock" | "log">,
    private readonly invisible: InvisibleDelivery,
    private readonly sessions: Sessions,
  ) {
    this.warn = throttledWarnings(parts.log);
  }

  /** It reads all of the topic's queues, whichever one is named: Node's simple consumer names only queue 0. */
  receive(caller: Caller, call: ReceiveCall): void {
    const { request } = call;
    const { group, topic } = authorize(caller, { group: request.group, topic: request.messageQueue?.topic ?? null });
    const session = this.sessions.of(caller);
    const filter = filterOf(request.filterExpression);
    const invisibleMs = request.invisibleDuration ? millisecondsOf(request.invisibleDuration) : 0;
    const hide = request.autoRenew ? { whileConnected: caller.clientId } : { forMs: invisibleMs };
    const { batchSize: maxMessages, attemptId } = request;
    const receive = { group, topic, filter, hide, maxMessages, attemptId, waitMs: this.waitMsOf(call) };
    session.receives(group, topic, filter);
    const endWait = this.invisible.receive(receive, (outcome) => {
      session.waits.delete(endWait);
      if (outcome instanceof Error) endReceive(call, statusOf(outcome));
      else this.answer({ call, session, group, topic }, caller, outcome);
    });
    session.waits.add(endWait);
    call.on("cancelled", endWait);
  }

  acknowledge(caller: Caller, request: GroupRequest & { entries: AckEntry[] }) {
    const scope = authorize(caller, request);
    const entries = request.entries.map((entry) => {
      try {
        this.invisible.acknowledge({ ...scope, receipt: entry.receiptHandle });
        return { ...entry, status: OK };
      } catch (error) {
        return { ...entry, status: statusOf(error) };
      }
    });
    return { status: overallStatus(entries), entries };
  }

  changeInvisibleTime(caller: Caller, request: GroupRequest & AckEntry & { invisibleDuration: Time | null }) {
    const { receiptHandle, invisibleDuration } = request;
    const claim = { ...authorize(caller, request), receipt: receiptHandle };
    if (!invisibleDuration) throw new StatusError("ILLEGAL_INVISIBLE_TIME", "The invisible time is missing.");
    this.invisible.changeInvisibleTime(claim, millisecondsOf(invisibleDuration));
    return { receiptHandle };
  }

  /** Clients repeat this call until it succeeds, and a message whose receipt has expired is no longer theirs to move. */
  async deadLetter(caller: Caller, request: GroupRequest & AckEntry & { deliveryAttempt: number }): Promise<void> {
    const claim = { ...authorize(caller, request), receipt: request.receiptHandle };
    try {
      await this.invisible.deadLetter(claim, request.deliveryAttempt);
    } catch (error) {
      if (statusOf(error).code !== "INVALID_RECEIPT_HANDLE") throw error;
    }
  }

  private waitMsOf(call: ReceiveCall): number {
    const { longPollingTimeout } = call.request;
    const leftMs = Number(call.getDeadline()) - this.parts.clock.nowMs() - DEADLINE_MARGIN_MS;
    return Math.max(0, Math.min(longPollingTimeout ? millisecondsOf(longPollingTimeout) : DEFAULT_WAIT_MS, leftMs));
  }

  /** An empty answer is OK rather than MESSAGE_NOT_FOUND, which Go's simple consumer reports as an error. */
  private answer(reception: Reception, caller: Caller, deliveries: Delivery[]): void {
    const { call, group, topic } = reception;
    const { address } = caller;
    let status = OK;
    let writtenBytes = 0;
    try {
      // The account may have lost its rights while the call waited.
      authorize(caller, { group: { name: group }, topic: { name: topic } });
    } catch (error) {
      status = statusOf(error);
    }
    const unsentBytes = this.unsentBytes.get(address) ?? 0;
    if (unsentBytes > MAX_UNSENT_BYTES_A_CONNECTION) status = CONGESTED;
    if (status === OK && deliveries.length > 0) call.write({ deliveryTimestamp: timeOf(this.parts.clock.nowMs()) });
    for (const delivery of deliveries) {
      const isWanted = status === OK && !call.cancelled && unsentBytes + writtenBytes <= MAX_UNSENT_BYTES_A_CONNECTION;
      if (isWanted) writtenBytes += this.write(reception, delivery);
      else this.invisible.giveBack({ group, topic, receipt: delivery.receipt });
    }
    if (call.cancelled) return;
    this.countUnsent(address, writtenBytes);
    call.once("close", () => this.countUnsent(address, -writtenBytes));
    endReceive(call, status);
  }

  private countUnsent(address: string, change: number): void {
    const total = (this.unsentBytes.get(address) ?? 0) + change;
    if (total > 0) this.unsentBytes.set(address, total);
    else this.unsentBytes.delete(address);
  }

  /** Returns the size of the body. One that cannot be decompressed goes to the dead letters. */
  private write({ call, session, group, topic }: Reception, { message, receipt, attempt }: Delivery): number {
    const { members } = this.parts;
    const { messageQueue, invisibleDuration } = call.request;
    const member = members.get(group, session);
    if (member) members.notePull(member, message.topic, message.queueId, message.queueOffset + 1);
    try {
      const extra = { receiptHandle: receipt, deliveryAttempt: attempt, invisibleDuration };
      const outgoing = writeMessage(message, messageQueue?.topic ?? { name: topic }, session.language, extra);
      call.write({ message: outgoing });
      return outgoing.body.length + message.sizeBytes - message.body.length;
    } catch (error) {
      this.warn(`${message.offsetMessageId} goes to the dead letters of ${group}: ${errorMessage(error)}`);
      this.invisible.deadLetter({ group, topic, receipt }).catch((cause) => this.warn(errorMessage(cause)));
      return 0;
    }
  }
}
