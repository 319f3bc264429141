import type { z } from "zod";
import type { describeGroupCall, groupSummarySchema } from "@/lib/broker-calls/groups";
import type { RetryLimit } from "@/lib/broker-calls/progress";
import { ensure } from "@/server/base/maps";
import type { Broker } from "@/server/broker/broker";
import { isSystemGroup } from "@/server/broker/metadata/groups";
import { isPopping, type ConsumerMember } from "@/server/broker/metadata/members";
import { deadLetterTopic, RETRY_PREFIX } from "@/server/broker/metadata/names";
import { clientFacts } from "@/server/broker/peer";
import type { TopicProgress } from "@/server/broker/progress/progress";
import type { QueueProgress } from "@/server/broker/progress/queue-progress";
import { skipsOf } from "@/server/broker/progress/skips";
import { counterFigures } from "@/server/broker/traffic";
import { findOldestUnread, type GroupQueueDependencies, type OldestUnread, ownerOf, queueRow } from "./group-queues";
import { lastStoreTimestamps } from "./topic-report";

export type GroupReportDependencies = GroupQueueDependencies &
  Pick<
    Broker,
    | "store"
    | "groups"
    | "filters"
    | "traffic"
    | "clock"
    | "progress"
    | "history"
    | "stalledQueues"
    | "requestModes"
    | "protectedGroups"
  >;
type GroupSummary = z.input<typeof groupSummarySchema>;

/** A group's topics, and the message that each of their queues is waiting on. */
interface GroupReportProgress {
  topics: TopicProgress[];
  oldest: Map<QueueProgress, OldestUnread>;
}

/** A report on many groups pauses after this long, so that sends and pulls can run. */
const SLICE_MS = 2;
const SKIPS_SHOWN = 50;

export async function listGroups(broker: GroupReportDependencies, onlyTopic?: string): Promise<GroupSummary[]> {
  const { clock, progress } = broker;
  const summaries: GroupSummary[] = [];
  let sliceEndMs = clock.monotonicMs() + SLICE_MS;
  for (const group of onlyTopic === undefined ? progress.groupNames() : progress.groupsOf(onlyTopic)) {
    summaries.push(await summarise(broker, group, await readProgress(broker, group, onlyTopic)));
    if (clock.monotonicMs() < sliceEndMs) continue;
    await new Promise<void>((resolve) => clock.afterTurn(resolve));
    sliceEndMs = clock.monotonicMs() + SLICE_MS;
  }
  return summaries;
}

async function readProgress(
  broker: GroupReportDependencies,
  group: string,
  onlyTopic?: string,
): Promise<GroupReportProgress> {
  const all = onlyTopic === undefined ? broker.progress.ofGroup(group) : [broker.progress.ofTopic(group, onlyTopic)];
  const topics = all.filter(({ queues }) => queues.length > 0);
  const queues = topics.flatMap((topic) => topic.queues);
  return { topics, oldest: await findOldestUnread(broker, queues) };
}

export async function describeGroup(
  broker: GroupReportDependencies,
  group: string,
): Promise<z.input<typeof describeGroupCall.output>> {
  const progress = await readProgress(broker, group);
  const queues = progress.topics.flatMap((topic) => topic.queues);
  const used = broker.filters.usedBy(group).map(([topic, { type, expression }]) => ({ topic, type, expression }));
  const remembered = broker.history.ofGroup(group).flatMap(({ topic, subscription }) => {
    return subscription && !used.some((each) => each.topic === topic) ? [{ topic, ...subscription }] : [];
  });
  return {
    nowMs: broker.clock.nowMs(),
    summary: broker.progress.knows(group) ? await summarise(broker, group, progress) : null,
    queues: queues.map((queue) => queueRow(broker, queue, progress.oldest.get(queue))),
    skips: skipsOf(broker.history, progress.topics).slice(0, SKIPS_SHOWN),
    retryLimit: retryLimitOf(broker, group),
    forbidden: Array.from(broker.groups.allForbidden().get(group) ?? [], (topic) => ({ topic })),
    modes: [...new Set([...progress.topics.map(({ topic }) => topic), ...broker.requestModes.topicsOf(group)])]
      .filter((topic) => !topic.startsWith(RETRY_PREFIX))
      .map((topic) => {
        const { mode, popShareQueueNum } = broker.requestModes.of(group, topic);
        return { topic, mode, popShareQueueNum };
      }),
    members: broker.members.ofGroup(group).map((member) => ({
      ...clientFacts(member),
      broadcast: member.broadcast,
      consumeType: isPopping(member) ? "CONSUME_POP" : member.consumeType,
      consumeFromWhere: member.consumeFromWhere,
      joinedMs: member.joinedMs,
      subscriptions: Array.from(member.subscriptions.values(), ({ topic, type, expression }) => ({
        topic,
        type,
        expression,
      })),
    })),
    recentSubscriptions: [...used, ...remembered],
  };
}

/** The broker counts the attempts of POP consumers itself. A client that pulls may name a limit with each failure. */
function retryLimitOf({ groups, members, history }: GroupReportDependencies, group: string): RetryLimit {
  const connected = members.ofGroup(group);
  const sent = connected.length > 0 && connected.every(isPopping) ? null : history.retryLimitOf(group);
  if (typeof sent === "number") return { count: sent, source: "client" };
  const configured = groups.get(group)?.retryMaxTimes;
  return sent === null && configured !== undefined
    ? { count: configured, source: "group" }
    : { count: null, source: "unknown" };
}

async function summarise(
  broker: GroupReportDependencies,
  group: string,
  progress: GroupReportProgress,
): Promise<GroupSummary> {
  const { store, groups, traffic, stalledQueues } = broker;
  const members = broker.members.ofGroup(group);
  const queues = progress.topics.flatMap((topic) => topic.queues);
  const counted = progress.topics.flatMap((topic) => topic.counted);
  const stranded = counted.filter((queue) => queue.facts.isStranded && queue.lag > 0);
  const topics = progress.topics.map(({ topic, lag, counted: own }) => ({
    topic,
    lag,
    committedTotal: sum(own, ({ facts }) => facts.committedOffset ?? 0),
    oldestUnreadStoreTimestamp: earliest(own.map((queue) => progress.oldest.get(queue)?.storeTimestamp ?? null)),
    waitsOnUnreadable: own.some((queue) => queue.oldestUnfinished !== null && !progress.oldest.has(queue)) || undefined,
    out: counterFigures(traffic.outByGroup.get(group)?.get(topic)),
    retriesPerSecond: traffic.retriesByGroup.get(group)?.get(topic)?.messagesPerSecond() ?? 0,
    deadLettersPerSecond: traffic.deadLettersByGroup.get(group)?.get(topic)?.messagesPerSecond() ?? 0,
  }));
  const deadTopic = deadLetterTopic(group);
  const deadLetters = store.queues(deadTopic);
  return {
    group,
    config: groups.get(group) ?? null,
    protected: broker.protectedGroups.names.has(group),
    system: isSystemGroup(group),
    broadcast: broker.progress.isBroadcast(group),
    memberCount: members.length,
    lag: sum(topics, (topic) => topic.lag),
    oldestUnreadStoreTimestamp: earliest(topics.map((topic) => topic.oldestUnreadStoreTimestamp)),
    inFlight: inFlightOf(broker, members, queues),
    topics,
    stuckQueues: stuckQueues(broker, progress),
    strandedTopics: [...groupBy(stranded, ({ facts }) => facts.topic)].map(([topic, own]) => ({
      topic,
      messages: sum(own, (queue) => queue.lag),
    })),
    unreadableTopics: topics
      .filter(({ topic, lag }) => lag > 0 && !stalledQueues.isTopicReadable(topic))
      .map(({ topic }) => topic),
    deadLetters: {
      count: sum(deadLetters, (queue) => queue.maxOffset - queue.minOffset),
      maxOffset: sum(deadLetters, (queue) => queue.maxOffset),
      lastStoreTimestamp: (await lastStoreTimestamps([deadTopic], broker)).get(deadTopic) ?? null,
    },
    disagreeingTopics: disagreeingTopics(members),
    duplicateClientIds: [...groupBy(members, (member) => member.clientId)]
      .filter(([, same]) => same.length > 1)
      .map(([id]) => id),
    filterMistakes: filterMistakes(broker, group, members),
  };
}

function inFlightOf(
  { pop }: GroupReportDependencies,
  members: ConsumerMember[],
  queues: QueueProgress[],
): number | undefined {
  const count = sum(queues, ({ facts }) => pop.inFlight(facts.group, facts.topic, facts.queueId)?.count ?? 0);
  return count > 0 || members.some(isPopping) ? count : undefined;
}

function stuckQueues(broker: GroupReportDependencies, { oldest }: GroupReportProgress): GroupSummary["stuckQueues"] {
  return [...oldest].flatMap(([queue, { queueOffset, storeTimestamp }]) => {
    const { topic, queueId } = queue.facts;
    const sinceMs = broker.stalledQueues.stuckSince(queue, storeTimestamp);
    return sinceMs === null ? [] : [{ topic, queueId, queueOffset, sinceMs, clientId: ownerOf(broker, queue) }];
  });
}

function disagreeingTopics(members: ConsumerMember[]): string[] {
  const meaning = ({ subscriptions }: ConsumerMember, topic: string) => {
    const subscription = subscriptions.get(topic);
    if (subscription?.type !== "TAG") return subscription && `${subscription.type} ${subscription.expression}`;
    return [...new Set(subscription.expression.split("||").map((tag) => tag.trim()))].sort().join("||");
  };
  const topics = new Set(members.flatMap((member) => [...member.subscriptions.keys()]));
  return [...topics].filter((topic) => new Set(members.map((member) => meaning(member, topic))).size > 1);
}

/** A filter's mistakes are left out once all members use another expression. */
function filterMistakes({ filters }: GroupReportDependencies, group: string, members: ConsumerMember[]) {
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
