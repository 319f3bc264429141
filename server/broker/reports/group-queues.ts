import type { z } from "zod";
import type { groupQueueSchema } from "@/lib/broker-calls/groups";
import type { Broker } from "../broker";
import type { Member } from "../members";
import { WHOLE_GROUP } from "../reset-holds";

export type GroupQueue = z.input<typeof groupQueueSchema>;
export type GroupQueueParts = Pick<
  Broker,
  "store" | "topics" | "offsets" | "holds" | "members" | "locks" | "storeTimes" | "invisible"
>;

/** The group's place in every queue of the topics that it has an offset in or subscribes to. */
export async function groupQueues(parts: GroupQueueParts, group: string, onlyTopic?: string): Promise<GroupQueue[]> {
  const { topics, offsets, members, storeTimes } = parts;
  const broadcasters = members.ofGroup(group).filter((member) => member.broadcast);
  const rows: GroupQueue[] = [];
  for (const topic of new Set([...offsets.ofGroup(group).keys(), ...members.subscriptionsOf(group).keys()])) {
    if (onlyTopic !== undefined && topic !== onlyTopic) continue;
    const readers = broadcasters.filter((member) => member.subscriptions.has(topic));
    const queueCount = topics.get(topic)?.readQueueNums ?? 0;
    for (let queueId = 0; queueId < queueCount; queueId++) {
      if (broadcasters.length === 0) rows.push(queueRow(parts, group, topic, queueId, undefined));
      for (const member of readers) rows.push(queueRow(parts, group, topic, queueId, member));
    }
  }
  const waiting = rows.filter((row) => row.lag > 0);
  const positions = waiting.map(({ topic, queueId, maxOffset, lag }) => ({
    topic,
    queueId,
    queueOffset: maxOffset - lag,
  }));
  const times = await storeTimes.of(positions);
  waiting.forEach((row, index) => {
    const storeTimestamp = times[index];
    if (storeTimestamp != null) row.oldestUnread = { queueOffset: row.maxOffset - row.lag, storeTimestamp };
  });
  return rows;
}

function queueRow(
  parts: GroupQueueParts,
  group: string,
  topic: string,
  queueId: number,
  broadcaster: Member | undefined,
): GroupQueue {
  const { store, offsets, holds, members, locks } = parts;
  const owner = broadcaster ?? members.ownerOf(group, topic, queueId);
  const pull = owner?.pulls.get(topic)?.get(queueId);
  const hold = holds.get(group, topic, queueId, broadcaster?.clientId ?? WHOLE_GROUP);
  const pulledTo = hold?.reachedAtMs === null ? hold.target : pull?.queueOffset;
  const committedOffset = (broadcaster ? pulledTo : offsets.get(group, topic, queueId)) ?? null;
  const [minOffset, maxOffset] = [store.minOffset(topic, queueId), store.maxOffset(topic, queueId)];
  return {
    topic,
    queueId,
    clientId: broadcaster?.clientId ?? null,
    minOffset,
    maxOffset,
    committedOffset,
    pullOffset: pull?.queueOffset ?? null,
    lastPullMs: pull?.atMs ?? null,
    lag: Math.max(0, maxOffset - Math.max(minOffset, committedOffset ?? 0)),
    oldestUnread: null,
    owner: owner?.clientId ?? null,
    lockedBy: locks.holder(group, topic, queueId) ?? null,
    inFlight: parts.invisible.inFlight(group, topic, queueId),
    reset: hold ? { target: hold.target, resetAtMs: hold.resetAtMs, reachedAtMs: hold.reachedAtMs } : null,
  };
}
