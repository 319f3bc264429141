import type { Parsed, RouteResponse } from "@/lib/api/define";
import type { Delivery, getTimeline, Journey, TimelineEvent } from "@/lib/api/timeline";
import { CHECK_LIMIT_TOPIC, groupOfTopic, HALF_TOPIC, isDelayTopic, retryTopic, TRACE_TOPIC } from "@/lib/topic-names";
import type { AdminClient } from "../admin/admin-client";
import { mapLimited } from "../concurrency";
import { toFullMessage } from "../messages/body";
import { search, type SearchPage, withBody } from "../messages/search";
import type { Located } from "../messages/source";
import type { ConsoleServices } from "../services";
import { type Copies, eventOf, groupCopies, isReadable, placeOf, sentTopic } from "./copies";
import { failedDelivery, plainDelivery, showsFailure } from "./deliveries";
import { Evidence } from "./evidence";
import { parseTraces } from "./traces";

const MAX_RECORDS = 400;
const MAX_JOURNEYS = 50;
const MAX_TRACE_RECORDS = 100;

type TraceEvent = TimelineEvent & { messageId: string };

interface Gathered extends SearchPage {
  /** Whether every copy that is newer than a record here is here too. */
  isComplete: boolean;
  /** The record that an offset message id named. */
  named?: Located;
}

/** The records of a key; or, for an id, of the key that the message's copies share. */
async function gather(admin: AdminClient, q: string): Promise<Gathered> {
  let page = await search(admin, { q, limit: MAX_RECORDS });
  const named = page.items.find(({ offsetMsgId }) => offsetMsgId === q.toUpperCase());
  const key = named && (named.uniqueKey ?? named.keys[0]);
  if (named && key) {
    page = await search(admin, { q: key, limit: MAX_RECORDS });
    if (!page.items.some(({ offsetMsgId }) => offsetMsgId === named.offsetMsgId)) {
      return {
        ...page,
        items: [...page.items, named],
        isComplete: page.nextCursor === null && isUncapped(page),
        named,
      };
    }
  }
  return { ...page, isComplete: isUncapped(page), named };
}

/** A cap on an ordinary topic hides other messages. Only one on these topics can hide a failure. */
function isUncapped({ lookups }: SearchPage): boolean {
  const mayHideFailure = (topic: string) => isDelayTopic(topic) || groupOfTopic(topic) !== null;
  return lookups.every(({ needsTopic, cappedTopics }) => !needsTopic && !cappedTopics.some(mayHideFailure));
}

async function readTraces(admin: AdminClient, records: Located[]): Promise<TraceEvent[]> {
  const parsed = await mapLimited(records.slice(0, MAX_TRACE_RECORDS), 8, async (record) => {
    const full = await withBody(admin, record);
    const traces = full ? parseTraces(toFullMessage(full).body, record.storeTimestamp) : [];
    return traces.map((trace) => ({ ...trace, record: placeOf(record) }));
  });
  return parsed.flat();
}

/** Adds the copies that the index cannot find. Returns whether none can be missing. */
async function followWithoutKeys(evidence: Evidence, copies: Copies): Promise<boolean> {
  const [first] = copies;
  if (first.uniqueKey || first.keys.length > 0) return true;
  if (!isReadable(first) && !first.properties.RETRY_TOPIC) {
    const { records, isComplete } = await evidence.deliveryOf(first);
    copies.push(...records);
    if (!isComplete) return false;
  }
  const readable = copies.find(isReadable);
  if (!readable) return !first.properties.RETRY_TOPIC;
  const { records, isComplete } = await evidence.retriesOf(readable);
  copies.push(...records.sort((a, b) => a.logOffset - b.logOffset));
  return isComplete;
}

async function stateOf(
  evidence: Evidence,
  copies: Copies,
  isComplete: boolean,
): Promise<{ state: Journey["state"]; decision?: Located }> {
  const last = copies.at(-1) ?? copies[0];
  if (copies.some((record) => isReadable(record) || record.properties.RETRY_TOPIC) || groupOfTopic(last.topic))
    return { state: "stored" };
  const fate = await evidence.fateOf(last);
  if (fate === "recalled" || fate === "topic-deleted") return { state: fate };
  if (!isComplete) return { state: "unknown" };
  if (last.topic === CHECK_LIMIT_TOPIC) return { state: "check-limit" };
  if (last.topic !== HALF_TOPIC) return { state: "delayed" };
  const findings = await evidence.decisionOn(copies);
  const [decision] = findings.records;
  // A commit since the search, or a transaction that Gantry closed for a reason of its own.
  if ((decision?.properties.GANTRY_OUTCOME ?? "rolled-back") !== "rolled-back") return { state: "unknown" };
  return decision ? { state: "rolled-back", decision } : { state: findings.isComplete ? "half" : "unknown" };
}

async function deliveriesOf(
  evidence: Evidence,
  copies: Copies,
  events: TimelineEvent[],
  isComplete: boolean,
): Promise<Delivery[]> {
  const failedGroups = new Set(events.filter(showsFailure).flatMap(({ group }) => group ?? []));
  const failed = await mapLimited([...failedGroups], 8, async (group) => {
    const own = events.filter((event) => event.group === group);
    const { brokerName } = own.findLast(({ record }) => record.topic === retryTopic(group))?.record ?? copies[0];
    const progress = (await evidence.groupsOf({ brokerName, topic: retryTopic(group) })).find(
      (each) => each.group === group,
    );
    return failedDelivery(group, own, progress?.offsets, isComplete);
  });
  const readable = copies.find(isReadable);
  const others = readable ? (await evidence.groupsOf(readable)).filter(({ group }) => !failedGroups.has(group)) : [];
  const plain = readable ? others.map((progress) => plainDelivery(progress, readable, isComplete)) : [];
  return [...failed, ...plain.sort((a, b) => a.group.localeCompare(b.group, "en"))];
}

async function journeyOf(
  evidence: Evidence,
  copies: Copies,
  traces: TraceEvent[],
  isIndexComplete: boolean,
): Promise<Journey> {
  const isComplete = (await followWithoutKeys(evidence, copies)) && isIndexComplete;
  const { state, decision } = await stateOf(evidence, copies, isComplete);
  const ids = new Set(copies.flatMap(({ uniqueKey, offsetMsgId }) => [uniqueKey, offsetMsgId]));
  const events: TimelineEvent[] = [
    ...copies.map(eventOf),
    ...(decision ? [{ ...eventOf(decision), kind: "rolled-back" as const }] : []),
    ...traces.filter(({ messageId }) => ids.has(messageId)).map(({ messageId, ...event }) => event),
  ].sort((a, b) => a.at - b.at || Number(b.kind === "trace-sent") - Number(a.kind === "trace-sent"));
  const deliveries = await deliveriesOf(evidence, copies, events, isComplete);
  return { topic: sentTopic(copies), state, message: copies.find(isReadable) ?? copies[0], events, deliveries };
}

function messagesIn({ items, named }: Gathered, topic: string | undefined): Copies[] {
  return groupCopies(
    items.filter((record) => record.topic !== TRACE_TOPIC || record.offsetMsgId === named?.offsetMsgId),
  )
    .filter((copies) => !named || copies.some(({ offsetMsgId }) => offsetMsgId === named.offsetMsgId))
    .filter(
      (copies) => topic === undefined || sentTopic(copies) === topic || copies.some((copy) => copy.topic === topic),
    );
}

export async function buildTimeline(
  services: Pick<ConsoleServices, "admin" | "clock">,
  { q, topic }: Parsed<typeof getTimeline, "query">,
): Promise<RouteResponse<typeof getTimeline>> {
  const { admin } = services;
  const evidence = new Evidence(services);
  // Offsets are read before the records that count. The other way round, a message that failed in between would
  // show an offset beyond it and no retry, and read as passed.
  const scouted = messagesIn(await gather(admin, q), topic)
    .slice(-MAX_JOURNEYS)
    .flat();
  const read = scouted.filter(
    (record) => isReadable(record) || record.topic === retryTopic(groupOfTopic(record.topic) ?? ""),
  );
  await mapLimited(read, 4, (record) => evidence.groupsOf(record));

  const gathered = await gather(admin, q);
  const messages = messagesIn(gathered, topic);
  const traces = await readTraces(
    admin,
    gathered.items.filter((record) => record.topic === TRACE_TOPIC),
  );
  const isCapped = gathered.lookups.some(({ cappedTopics }) => cappedTopics.length > 0);
  return {
    journeys: await mapLimited(messages.slice(-MAX_JOURNEYS), 4, (copies) =>
      journeyOf(evidence, copies, traces, gathered.isComplete),
    ),
    truncated: !gathered.named && (messages.length > MAX_JOURNEYS || gathered.nextCursor !== null || isCapped),
    unreachable: gathered.unreachable,
  };
}
