import type { Group, GroupDetail, GroupQueue, GroupSettings } from "@/lib/api/groups";
import { retryTopic } from "@/lib/topic-names";
import type { BrokerRef } from "../admin/admin-client";
import { onRefusal, UnreachableError } from "../admin/errors";
import { groupBy, largest, mapLimited, smallest, sum } from "../collections";
import { notFound } from "../http/problem";
import { messageAt } from "../messages/choose-source";
import type { ConsoleServices } from "../services";
import { lagTrends } from "./lag-trend";
import { groupSourceFor } from "./choose-source";
import { retryDelaysOf } from "./retry-policy";
import type { BrokerGroupDetail, ReportedGroupConfig, BrokerGroup } from "./source";

const BEHIND_MS = 60_000;
const WAITING_MESSAGES_READ = 32;

export type GroupPart = BrokerGroup & { brokerName: string };

const distinct = (values: string[]) => [...new Set(values)].sort();
const distinctBy = <Item>(items: Item[], keyOf: (item: Item) => string) => [
  ...new Map(items.map((item) => [keyOf(item), item])).values(),
];

export function settingsOf(config: ReportedGroupConfig): GroupSettings {
  const { consumeEnable, consumeBroadcastEnable, retryMaxTimes, retryQueueNums } = config;
  return {
    paused: !consumeEnable,
    broadcastAllowed: consumeBroadcastEnable,
    orderly: config.consumeMessageOrderly,
    retryMaxTimes,
    retryQueueNums,
    retryDelays: retryDelaysOf(config.groupRetryPolicy),
    consumeTimeoutMinutes: config.consumeTimeoutMinute,
  };
}

/** Such a message is damaged, or in an archive that is down. Its age is unknown, and the group cannot get past it. */
const waitsOnUnreadable = (parts: GroupPart[]) =>
  parts.some(({ topics }) => topics.some((topic) => topic.waitsOnUnreadable));

export function stateOf(parts: GroupPart[], oldestUnreadAt: number | null, nowMs: number): Group["state"] {
  if (parts.some(({ config }) => config?.consumeEnable === false)) return "paused";
  if (parts.every(({ memberCount }) => memberCount === 0)) return "offline";
  if (parts.some(({ stuckQueues }) => stuckQueues.length > 0)) return "stuck";
  if (waitsOnUnreadable(parts)) return "behind";
  return oldestUnreadAt !== null && nowMs - oldestUnreadAt > BEHIND_MS ? "behind" : "active";
}

function catchUpMs(lag: number | null, lagPerSecond: number | null): number | null {
  if (lag === 0) return 0;
  return lag !== null && lagPerSecond !== null && lagPerSecond < 0 ? Math.round((lag / -lagPerSecond) * 1000) : null;
}

function merge(group: string, parts: GroupPart[], lagPerSecond: number | null, nowMs: number): Group {
  const lag = parts.some((part) => part.lag === null) ? null : sum(parts.map((part) => part.lag ?? 0));
  const oldestUnreadAt = waitsOnUnreadable(parts)
    ? null
    : smallest(parts.map((part) => part.oldestUnreadStoreTimestamp));
  const topics = parts.flatMap((part) => part.topics);
  const inFlight = parts.flatMap((part) => part.inFlight ?? []);
  const stranded = parts.flatMap((part) => part.strandedTopics ?? []);
  const protections = parts.flatMap((part) => part.protected ?? []);
  const state = stateOf(parts, oldestUnreadAt, nowMs);
  const isMoving = state === "active" || state === "behind";
  return {
    group,
    brokers: parts.map((part) => part.brokerName),
    state,
    system: parts.some((part) => part.system),
    protected: protections.length > 0 ? protections.includes(true) : undefined,
    broadcast: parts.some((part) => part.broadcast),
    // A member connects to every broker that holds its topics.
    memberCount: Math.max(...parts.map((part) => part.memberCount)),
    topics: distinct(topics.map(({ topic }) => topic)).filter((topic) => topic !== retryTopic(group)),
    lag,
    stranded: sum(stranded.map(({ messages }) => messages)),
    strandedTopics: distinct(stranded.map(({ topic }) => topic)),
    unreadableTopics: distinct(parts.flatMap((part) => part.unreadableTopics ?? [])),
    oldestUnreadAt,
    messagesPerSecond: sum(topics.map(({ out }) => out.messagesPerSecond)),
    lagPerSecond,
    catchUpMs: catchUpMs(lag, isMoving ? lagPerSecond : null),
    inFlight: inFlight.length > 0 ? sum(inFlight) : undefined,
    deadLetters: sum(parts.map(({ deadLetters }) => deadLetters.count)),
    lastDeadLetterAt: largest(parts.map(({ deadLetters }) => deadLetters.lastStoreTimestamp)),
    stuckQueues: parts
      .flatMap(({ brokerName, stuckQueues }) => stuckQueues.map((queue) => ({ ...queue, brokerName })))
      .sort((a, b) => a.sinceMs - b.sinceMs),
    disagreeingTopics: distinct(parts.flatMap((part) => part.disagreeingTopics)),
    duplicateClientIds: distinct(parts.flatMap((part) => part.duplicateClientIds)),
    filterMistakes: mergeMistakes(parts.flatMap((part) => part.filterMistakes)),
  };
}

function mergeMistakes(mistakes: Group["filterMistakes"]): Group["filterMistakes"] {
  const merged = new Map<string, Group["filterMistakes"][number]>();
  for (const mistake of mistakes) {
    const key = [mistake.topic, mistake.kind, mistake.position, mistake.expression].join(" ");
    const known = merged.get(key);
    merged.set(key, { ...known, ...mistake, droppedCount: mistake.droppedCount + (known?.droppedCount ?? 0) });
  }
  return [...merged.values()];
}

const settingsByBroker = (parts: GroupPart[]) =>
  parts.flatMap(({ brokerName, config, ...part }) =>
    config ? [{ brokerName, ...settingsOf(config), protected: part.protected }] : [],
  );

export async function gatherGroups(services: ConsoleServices, { withSettings = false } = {}) {
  const { results, unreachable } = await services.admin.fanOut(async (broker) =>
    (await groupSourceFor(services, broker)).list(),
  );
  const all = results.flatMap(({ broker: { brokerName }, value }) => value.map((part) => ({ ...part, brokerName })));
  const byName = groupBy(all, ({ group }) => group);
  const trends = lagTrends(services.history);
  const nowMs = services.clock.nowMs();
  return {
    groups: [...byName].map(([group, parts]) => ({
      ...merge(group, parts, trends.get(group) ?? null, nowMs),
      ...(withSettings && { settings: settingsByBroker(parts) }),
    })),
    parts: byName,
    unreachable,
  };
}

export interface GroupOnBroker extends BrokerGroupDetail {
  broker: BrokerRef;
}

/** What each broker that answers knows of a group. Throws if none has the group. */
export async function requireGroup(services: ConsoleServices, group: string) {
  const { results, unreachable } = await services.admin.fanOut(async (broker) =>
    (await groupSourceFor(services, broker)).describe(group),
  );
  const parts = results.map(({ broker, value }): GroupOnBroker => ({ ...value, broker }));
  if (parts.some(({ summary }) => summary)) return { parts, unreachable };
  const [missing] = unreachable;
  if (missing)
    throw new UnreachableError(`${missing.brokerName} does not answer, and no other broker has the group ${group}.`);
  throw notFound(`There is no consumer group ${group}.`);
}

/** A message that cannot be read, as on a topic without read permission, must not hide the queue that waits for it. */
async function withWaitingMessages({ admin }: ConsoleServices, parts: GroupOnBroker[]): Promise<GroupQueue[]> {
  const rows = parts.flatMap(({ broker, queues }) =>
    queues.map((queue) => ({
      broker,
      queue: { ...queue, brokerName: broker.brokerName, waitingOn: null } as GroupQueue,
    })),
  );
  const waiting = rows
    .flatMap((row) => (row.queue.oldestUnread ? [{ ...row, ...row.queue.oldestUnread }] : []))
    .sort((a, b) => a.storeTimestamp - b.storeTimestamp);
  await mapLimited(waiting.slice(0, WAITING_MESSAGES_READ), 8, async ({ broker, queue, queueOffset }) => {
    const message = messageAt(admin, broker, queue.topic, queue.queueId, queueOffset);
    queue.waitingOn = await message.catch(onRefusal(() => null));
  });
  return rows.map(({ queue }) => queue);
}

export async function describeGroup(services: ConsoleServices, group: string): Promise<GroupDetail> {
  const { parts, unreachable } = await requireGroup(services, group);
  const summaries = parts.flatMap(({ summary, broker }) =>
    summary ? [{ ...summary, brokerName: broker.brokerName }] : [],
  );
  // Members that share a client id are told apart by their order, since each has another address on each broker.
  const numbered = parts.flatMap(({ members }) =>
    members.map((member, index) => ({
      member,
      key: `${members.slice(0, index).filter(({ clientId }) => clientId === member.clientId).length} ${member.clientId}`,
    })),
  );
  const members = distinctBy(numbered, ({ key }) => key).map(({ member }) => member);
  const subscriptions =
    members.length > 0
      ? members.flatMap((member) => member.subscriptions)
      : parts.flatMap((part) => part.recentSubscriptions);
  return {
    ...merge(group, summaries, lagTrends(services.history, group).get(group) ?? null, services.clock.nowMs()),
    memberCount: members.length,
    settings: settingsByBroker(summaries),
    forbidden: parts.flatMap(({ forbidden = [], broker: { brokerName } }) =>
      forbidden.map(({ topic }) => ({ topic, brokerName })),
    ),
    queues: await withWaitingMessages(services, parts),
    members,
    subscriptions: distinctBy(subscriptions, ({ topic, type, expression }) => `${topic} ${type} ${expression}`),
    skips: parts.some(({ skips }) => skips)
      ? parts
          .flatMap(({ skips = [], broker: { brokerName } }) => skips.map((skip) => ({ ...skip, brokerName })))
          .sort((a, b) => b.atMs - a.atMs)
      : undefined,
    retryLimit: retryLimitOf(parts),
    modes: parts.some(({ modes }) => modes)
      ? parts.flatMap(({ modes = [], broker: { brokerName } }) => modes.map((mode) => ({ ...mode, brokerName })))
      : undefined,
    omitsInFlight: parts.some(({ omitsInFlight }) => omitsInFlight) || undefined,
    unreachable,
  };
}

/** A broker learns of a client's own limit only when a message fails there, so a broker that knows it is preferred. */
function retryLimitOf(parts: GroupOnBroker[]): GroupDetail["retryLimit"] {
  const known = (source: string) => parts.find(({ retryLimit }) => retryLimit?.source === source)?.retryLimit;
  return known("client") ?? known("group") ?? { count: null, source: "unknown" };
}
