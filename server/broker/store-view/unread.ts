import type { Loss } from "@/lib/broker-calls/retention";
import type { Reader } from "@/lib/broker-calls/segments";
import { inBatches, pacer } from "@/server/store/browse/pacing";
import type { QueueRange } from "@/server/store/reports";
import type { Broker } from "../broker";
import { isBrokerOnlyTopic } from "../names";
import type { Progress } from "../offsets";

export interface UnreadQueue {
  queueId: number;
  /** The first unread message that the store still has. */
  queueOffset: number;
  logOffset: number;
  /** Null when the message cannot be read. */
  storeTimestamp: number | null;
  /** When the group's offset last changed, or was loaded. */
  movedAtMs: number;
  messages: number;
}

/** What one group has not committed of one topic. */
export interface Backlog {
  group: string;
  topic: string;
  messages: number;
  queues: UnreadQueue[];
}

type Parts = Pick<Broker, "store" | "storeTimes" | "offsets" | "clock">;
type Waiting = Omit<UnreadQueue, "messages">;

/** The broker's own readers are left out: what they have not read is copied forward, not lost. */
export function* subscriptions({ offsets }: Pick<Parts, "offsets">) {
  for (const group of offsets.groupNames()) {
    for (const [topic, queues] of offsets.ofGroup(group)) if (!isBrokerOnlyTopic(topic)) yield { group, topic, queues };
  }
}

/**
 * The message at which a position waits. Thousands of stopped queues outnumber the store's cached blocks, and would each
 * cost a read whenever a page asks. A position that moves, or whose topic is deleted, is a new object.
 */
const firstUnread = new WeakMap<Progress, Waiting>();

async function findFirstUnread({ store, storeTimes }: Parts, topic: string, queueId: number, progress: Progress) {
  const [entry] = await store.readEntries(topic, queueId, progress.offset, 1);
  if (!entry) return void firstUnread.delete(progress);
  const { queueOffset, logOffset } = entry;
  const [storeTimestamp = null] = await storeTimes.of([{ topic, queueId, queueOffset }]);
  firstUnread.set(progress, { queueId, queueOffset, logOffset, storeTimestamp, movedAtMs: progress.movedAtMs });
}

/** Every group and topic with a committed offset, including those with nothing unread. */
export async function readBacklogs(parts: Parts): Promise<Backlog[]> {
  const { store, clock } = parts;
  const pace = pacer(clock);
  const backlogs: Backlog[] = [];
  for (const { group, topic, queues } of [...subscriptions(parts)]) {
    const behind = [...queues].filter(([queueId, { offset }]) => offset < store.maxOffset(topic, queueId));
    const unknown = behind.filter(([queueId, progress]) => {
      const known = firstUnread.get(progress);
      return !known || known.storeTimestamp === null || known.queueOffset < store.minOffset(topic, queueId);
    });
    await inBatches(unknown, pace, ([queueId, progress]) => findFirstUnread(parts, topic, queueId, progress));
    await pace(behind.length - unknown.length);
    const unread = behind.flatMap(([queueId, progress]) => {
      const waiting = firstUnread.get(progress);
      return waiting ? [{ ...waiting, messages: store.maxOffset(topic, queueId) - waiting.queueOffset }] : [];
    });
    backlogs.push(backlogOf(group, topic, unread));
  }
  return backlogs;
}

export function backlogOf(group: string, topic: string, queues: UnreadQueue[]): Backlog {
  return { group, topic, queues, messages: queues.reduce((all, { messages }) => all + messages, 0) };
}

export function oldestOf({ queues }: Backlog): UnreadQueue | undefined {
  return queues.toSorted((a, b) => a.logOffset - b.logOffset)[0];
}

/** Each group's oldest unread message, the furthest behind first. */
export function readersOf(backlogs: Backlog[]): Reader[] {
  const readers = new Map<string, Reader>();
  for (const backlog of backlogs) {
    const { group, topic, messages } = backlog;
    const logOffset = oldestOf(backlog)?.logOffset;
    if (logOffset === undefined) continue;
    const known = readers.get(group);
    const oldest = known && known.logOffset < logOffset ? known : { group, topic, logOffset };
    readers.set(group, { ...oldest, unreadMessages: messages + (known?.unreadMessages ?? 0) });
  }
  return [...readers.values()].sort((a, b) => a.logOffset - b.logOffset);
}

/** How many messages in these ranges each group has not committed, queue by queue. */
export function* unreadByQueue(parts: Pick<Parts, "offsets">, ranges: QueueRange[]) {
  const byQueue = new Map(ranges.map((range) => [`${range.queueId} ${range.topic}`, range]));
  for (const { group, topic, queues } of subscriptions(parts)) {
    for (const [queueId, { offset }] of queues) {
      const range = byQueue.get(`${queueId} ${topic}`);
      const messages = range ? range.toQueueOffset - Math.max(offset, range.fromQueueOffset) : 0;
      if (messages > 0) yield { group, topic, messages };
    }
  }
}

/** The same by group, the most first. */
export function unreadIn(parts: Pick<Parts, "offsets">, ranges: QueueRange[]): Loss[] {
  const lost = new Map<string, number>();
  for (const { group, messages } of unreadByQueue(parts, ranges)) lost.set(group, (lost.get(group) ?? 0) + messages);
  return Array.from(lost, ([group, messages]) => ({ group, messages })).sort((a, b) => b.messages - a.messages);
}

export function messagesIn(ranges: QueueRange[]): number {
  return ranges.reduce((all, range) => all + range.toQueueOffset - range.fromQueueOffset, 0);
}
