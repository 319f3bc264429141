import type { z } from "zod";
import type { topicSummarySchema } from "@/lib/broker-calls/topics";
import type { QueueInfo } from "@/server/store/queries";
import type { Broker } from "../broker";
import { isSystemGroup } from "../groups";
import { ensure } from "../maps";
import { counterFigures } from "../traffic";

type Parts = Pick<Broker, "store" | "topics" | "offsets" | "members" | "traffic" | "storeTimes">;

export async function listTopics(parts: Parts, onlyTopic?: string): Promise<z.input<typeof topicSummarySchema>[]> {
  const { store, topics, traffic } = parts;
  const readers = groupsByTopic(parts);
  const summaries = [];
  for (const { topicName: topic, readQueueNums, writeQueueNums, perm, order } of topics.all()) {
    if (onlyTopic !== undefined && topic !== onlyTopic) continue;
    const queues = store.queues(topic);
    summaries.push({
      ...{ topic, readQueueNums, writeQueueNums, perm, order },
      kind: topics.kindOf(topic),
      queues: queues.map(({ queueId, minOffset, maxOffset }) => ({ queueId, minOffset, maxOffset })),
      lastStoreTimestamp: await lastStoreTimestamp(queues, parts),
      in: counterFigures(traffic.inByTopic.get(topic)),
      groups: [...(readers.get(topic) ?? [])],
    });
  }
  return summaries;
}

export async function lastStoreTimestamp(
  queues: QueueInfo[],
  { storeTimes }: Pick<Parts, "storeTimes">,
): Promise<number | null> {
  const lasts = queues
    .filter(({ minOffset, maxOffset }) => maxOffset > minOffset)
    .map(({ topic, queueId, maxOffset }) => ({ topic, queueId, queueOffset: maxOffset - 1 }));
  return (await storeTimes.of(lasts)).reduce(
    (latest, time) => (latest === null || (time ?? 0) > latest ? time : latest),
    null,
  );
}

function groupsByTopic({ offsets, members }: Parts): Map<string, Set<string>> {
  const byTopic = new Map<string, Set<string>>();
  for (const group of new Set([...offsets.groupNames(), ...members.groupNames()])) {
    if (isSystemGroup(group)) continue;
    for (const topic of [...offsets.ofGroup(group).keys(), ...members.subscriptionsOf(group).keys()]) {
      ensure(byTopic, topic, () => new Set<string>()).add(group);
    }
  }
  return byTopic;
}
