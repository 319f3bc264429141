// Joins what the lists of senders, topics and groups already say, so that the map cannot contradict them.
import type { Flow, FlowRead, FlowSend } from "@/lib/api/flow";
import type { TopSender } from "@/lib/api/senders";
import { sumIfKnown } from "@/lib/sum-if-known";
import { RETRY_PREFIX } from "@/lib/topic-names";
import { ownersIn } from "../access/owners";
import { groupBy, smallest, sum } from "../collections";
import { gatherGroups, type GroupPart, stateOf } from "../groups/read";
import { gatherSenders } from "../senders/top-senders";
import type { ConsoleServices } from "../services";
import { gatherTopics, mergeTopicParts } from "./read";

const producerOf = ({ producerGroup, account, address = "" }: TopSender) => producerGroup || account || address;
const keyOf = (sender: TopSender) => `${sender.topic} ${producerOf(sender)}`;

/** A producer that sends now and then stays on the map, with a rate of 0. */
function sendsOf(ofHour: TopSender[], ofMinute: TopSender[]): FlowSend[] {
  const recent = groupBy(ofMinute, keyOf);
  return Array.from(groupBy([...ofHour, ...ofMinute], keyOf), ([key, [sender]]) => ({
    producer: producerOf(sender),
    topic: sender.topic ?? "",
    messagesPerSecond: sum(recent.get(key)?.map(({ messagesPerSecond }) => messagesPerSecond) ?? []),
  }));
}

function readsOf(group: string, parts: GroupPart[], nowMs: number): FlowRead[] {
  const byTopic = groupBy(
    parts.flatMap(({ topics }) => topics),
    ({ topic }) => topic,
  );
  return Array.from(byTopic, ([topic, own]) => {
    const onTopic = parts.map((part) => ({
      ...part,
      topics: own,
      stuckQueues: part.stuckQueues.filter((queue) => queue.topic === topic),
    }));
    return {
      topic,
      group,
      state: stateOf(onTopic, smallest(own.map((each) => each.oldestUnreadStoreTimestamp)), nowMs),
      messagesPerSecond: sum(own.map(({ out }) => out.messagesPerSecond)),
      lag: parts.some(({ lag }) => lag === null) ? null : sum(own.map(({ lag }) => lag)),
      retriesPerSecond: sumIfKnown(own.map(({ retriesPerSecond }) => retriesPerSecond ?? null)),
      deadLettersPerSecond: sumIfKnown(own.map(({ deadLettersPerSecond }) => deadLettersPerSecond ?? null)),
    };
  });
}

export async function gatherFlow(services: ConsoleServices): Promise<Flow> {
  const { admin, clock } = services;
  const sendersIn = (span: "hour" | "minute") => gatherSenders(admin, { by: "sender", span, sort: "messages" });
  const [stored, consumers, ofHour, ofMinute] = await Promise.all([
    gatherTopics(admin, { kind: "normal" }),
    gatherGroups(services),
    sendersIn("hour"),
    sendersIn("minute"),
  ]);
  const owners = ownersIn(services);
  const isDrawn = ({ topic }: { topic: string }) => stored.byName.has(topic);
  const groups = consumers.groups
    .filter(({ system }) => !system)
    .map((group) => ({ ...group, reads: readsOf(group.group, consumers.parts.get(group.group) ?? [], clock.nowMs()) }));
  const unreachable = [stored, consumers, ofMinute].flatMap((answer) => answer.unreachable);
  return {
    topics: Array.from(stored.byName, ([topic, parts]) =>
      owners.ofTopic({ topic, messagesPerSecond: mergeTopicParts(parts).messagesPerSecond }),
    ),
    groups: groups.map(({ group, state, memberCount, deadLetters, reads }) => {
      const retryLag = sum(reads.map(({ topic, lag }) => (topic.startsWith(RETRY_PREFIX) ? (lag ?? 0) : 0)));
      return owners.ofGroup({ group, state, memberCount, retryLag, deadLetters });
    }),
    sends: sendsOf(ofHour.items, ofMinute.items).filter(isDrawn),
    reads: groups.flatMap(({ reads }) => reads.filter(isDrawn)),
    withoutSenders: ofMinute.unsupported,
    hasUnlistedSenders: (ofMinute.unlisted?.messages ?? 0) > 0,
    unreachable: Array.from(groupBy(unreachable, ({ brokerName }) => brokerName).values(), ([first]) => first),
  };
}
