import type { z } from "zod";
import type { describeGroupCall, groupSummarySchema } from "@/lib/broker-calls/groups";
import type { Broker } from "../broker";
import { isSystemGroup } from "../groups";
import { ensure } from "../maps";
import type { Member } from "../members";
import { deadLetterTopic } from "../names";
import { clientFacts } from "../peer";
import { counterFigures } from "../traffic";
import { groupQueues, type GroupQueue, type GroupQueueParts } from "./group-queues";
import { lastStoreTimestamps } from "./topic-report";

export type GroupReportParts = GroupQueueParts & Pick<Broker, "groups" | "filters" | "traffic" | "clock">;
type GroupSummary = z.input<typeof groupSummarySchema>;

const STUCK_AFTER_MS = 30_000;
/** A report on many groups lets sends and pulls through after this long. */
const SLICE_MS = 2;

export async function listGroups(parts: GroupReportParts, onlyTopic?: string): Promise<GroupSummary[]> {
  const { clock } = parts;
  const summaries: GroupSummary[] = [];
  let sliceEndMs = clock.monotonicMs() + SLICE_MS;
  for (const group of groupNames(parts)) {
    const queues = await groupQueues(parts, group, onlyTopic);
    if (onlyTopic === undefined || queues.length > 0) summaries.push(await summarise(parts, group, queues));
    if (clock.monotonicMs() < sliceEndMs) continue;
    await new Promise<void>((resolve) => clock.afterTurn(resolve));
    sliceEndMs = clock.monotonicMs() + SLICE_MS;
  }
  return summaries;
}

export async function describeGroup(
  parts: GroupReportParts,
  group: string,
): Promise<z.input<typeof describeGroupCall.output>> {
  const queues = await groupQueues(parts, group);
  return {
    nowMs: parts.clock.nowMs(),
    summary: groupNames(parts).has(group) ? await summarise(parts, group, queues) : null,
    queues,
    members: parts.members.ofGroup(group).map((member) => ({
      ...clientFacts(member),
      broadcast: member.broadcast,
      consumeType: member.consumeType,
      consumeFromWhere: member.consumeFromWhere,
      joinedMs: member.joinedMs,
      subscriptions: Array.from(member.subscriptions.values(), ({ topic, type, expression }) => ({
        topic,
        type,
        expression,
      })),
    })),
    recentSubscriptions: parts.filters
      .usedBy(group)
      .map(([topic, { type, expression }]) => ({ topic, type, expression })),
  };
}

function groupNames({ groups, offsets, members }: GroupReportParts): Set<string> {
  return new Set([...groups.all().map((config) => config.groupName), ...offsets.groupNames(), ...members.groupNames()]);
}

async function summarise(parts: GroupReportParts, group: string, queues: GroupQueue[]): Promise<GroupSummary> {
  const { store, groups, traffic } = parts;
  const members = parts.members.ofGroup(group);
  const topics = [...groupBy(queues, (queue) => queue.topic)].map(([topic, rows]) => ({
    topic,
    ...progressOf(rows),
    out: counterFigures(traffic.outByGroup.get(group)?.get(topic)),
  }));
  const deadTopic = deadLetterTopic(group);
  const deadLetters = store.queues(deadTopic);
  return {
    group,
    config: groups.get(group) ?? null,
    system: isSystemGroup(group),
    broadcast: members.some((member) => member.broadcast),
    memberCount: members.length,
    lag: sum(topics, (topic) => topic.lag),
    oldestUnreadStoreTimestamp: earliest(topics.map((topic) => topic.oldestUnreadStoreTimestamp)),
    inFlight: inFlightOf(members, queues),
    topics,
    stuckQueues: stuckQueues(parts, group, members, queues),
    deadLetters: {
      count: sum(deadLetters, (queue) => queue.maxOffset - queue.minOffset),
      maxOffset: sum(deadLetters, (queue) => queue.maxOffset),
      lastStoreTimestamp: (await lastStoreTimestamps([deadTopic], parts)).get(deadTopic) ?? null,
    },
    disagreeingTopics: disagreeingTopics(members),
    duplicateClientIds: [...groupBy(members, (member) => member.clientId)]
      .filter(([, same]) => same.length > 1)
      .map(([id]) => id),
    filterMistakes: filterMistakes(parts, group, members),
  };
}

function inFlightOf(members: Member[], queues: GroupQueue[]): number | undefined {
  const count = sum(queues, (queue) => queue.inFlight?.count ?? 0);
  return count > 0 || members.some(({ peer }) => peer.protocol === "grpc") ? count : undefined;
}

/** In a broadcast group, that of the member that is furthest behind. */
function progressOf(rows: GroupQueue[]) {
  const byMember = [...groupBy(rows, (row) => row.clientId).values()].map((own) => ({
    lag: sum(own, (row) => row.lag),
    committedTotal: sum(own, (row) => row.committedOffset ?? 0),
    oldestUnreadStoreTimestamp: earliest(own.map((row) => row.oldestUnread?.storeTimestamp ?? null)),
  }));
  return byMember.reduce((slowest, other) => (other.lag > slowest.lag ? other : slowest));
}

function stuckQueues(
  { offsets, groups, clock }: GroupReportParts,
  group: string,
  members: Member[],
  queues: GroupQueue[],
) {
  if (members.length === 0 || groups.get(group)?.consumeEnable === false) return [];
  const onlineSinceMs = members.reduce((since, member) => Math.min(since, member.joinedMs), Infinity);
  return queues.flatMap(({ topic, queueId, oldestUnread, clientId, lastPullMs }) => {
    if (!oldestUnread || !members.some((member) => member.subscriptions.has(topic))) return [];
    const movedAtMs = clientId === null ? offsets.ofGroup(group).get(topic)?.get(queueId)?.movedAtMs : lastPullMs;
    const sinceMs = Math.max(onlineSinceMs, oldestUnread.storeTimestamp, movedAtMs ?? 0);
    return clock.nowMs() - sinceMs < STUCK_AFTER_MS
      ? []
      : [{ topic, queueId, queueOffset: oldestUnread.queueOffset, sinceMs }];
  });
}

function disagreeingTopics(members: Member[]): string[] {
  const meaning = ({ subscriptions }: Member, topic: string) => {
    const subscription = subscriptions.get(topic);
    if (subscription?.type !== "TAG") return subscription && `${subscription.type} ${subscription.expression}`;
    return [...new Set(subscription.expression.split("||").map((tag) => tag.trim()))].sort().join("||");
  };
  const topics = new Set(members.flatMap((member) => [...member.subscriptions.keys()]));
  return [...topics].filter((topic) => new Set(members.map((member) => meaning(member, topic))).size > 1);
}

/** Once the members have moved on to another expression, the old one's mistakes are history. */
function filterMistakes({ filters }: GroupReportParts, group: string, members: Member[]) {
  return filters.usedBy(group).flatMap(([topic, filter]) => {
    const current = members.flatMap((member) => member.subscriptions.get(topic)?.expression ?? []);
    const { expression } = filter;
    const isReplaced = current.length > 0 && !current.includes(expression) && !current.includes("*");
    return isReplaced ? [] : filter.mistakes().map((mistake) => ({ ...mistake, topic, expression }));
  });
}

function groupBy<Item, Key>(items: Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) ensure(groups, keyOf(item), () => []).push(item);
  return groups;
}

const sum = <Item>(items: Item[], valueOf: (item: Item) => number) =>
  items.reduce((total, item) => total + valueOf(item), 0);

const earliest = (times: (number | null)[]) =>
  times.reduce((first, time) => (first === null || (time !== null && time < first) ? time : first), null);
