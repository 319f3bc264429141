import type { Unreachable } from "@/lib/api/common";
import type { Reset, ResetRequest } from "@/lib/api/resets";
import { queueKey } from "@/lib/queue-key";
import { groupOfTopic } from "@/lib/topic-names";
import type { BrokerRef } from "../admin/admin-client";
import { type BrokerShare, requireGroup } from "../groups/read";
import type { GroupServices } from "../groups/source";
import { badRequest, conflict } from "../http/problem";
import { sourceFor } from "../messages/source";
import { originOf, positionOf, type Standing } from "./moves";

export interface Step {
  queue: Standing;
  /** It may lie outside the queue. */
  wanted: number;
}

export interface Plan {
  steps: Step[];
  memberCount: number;
  unreachable: Unreachable[];
}

type Placed = Standing & { broker: BrokerRef };
/** Undefined leaves the queue alone. */
type Aim = (queue: Placed) => number | undefined | Promise<number | undefined>;

function required<Field extends keyof ResetRequest>(request: ResetRequest, field: Field) {
  const value = request[field];
  if (value === undefined) throw badRequest(`${field}: needed for a reset to ${request.to}.`);
  return value;
}

const placed = (shares: BrokerShare[]): Placed[] =>
  shares.flatMap(({ broker, queues }) => queues.map((queue) => ({ ...queue, broker, brokerName: broker.brokerName })));
const ownTopics = (queues: Standing[]) =>
  [...new Set(queues.map(({ topic }) => topic))].filter((topic) => !groupOfTopic(topic));

/** The group's queues on these topics. It can also be placed on a topic that it has yet to read. */
async function queuesOn({ admin }: GroupServices, shares: BrokerShare[], topics: string[]): Promise<Placed[]> {
  const queues = placed(shares).filter(({ topic }) => topics.includes(topic));
  if (shares.some(({ summary }) => summary?.broadcast)) return queues;
  for (const { broker, queues: known } of shares) {
    for (const topic of topics.filter((name) => !known.some((queue) => queue.topic === name))) {
      for (const { queueId, start, end } of (await (await sourceFor(admin, broker)).queues(topic)) ?? []) {
        queues.push({
          broker,
          brokerName: broker.brokerName,
          topic,
          queueId,
          clientId: null,
          minOffset: start,
          maxOffset: end,
          committedOffset: null,
          lag: end - start,
        });
      }
    }
  }
  return queues;
}

function aimAtTime({ admin }: GroupServices, timeMs: number): Aim {
  const found = new Map<string, Map<number, number>>();
  return async ({ broker, topic, queueId }) => {
    const key = `${broker.brokerName}/${topic}`;
    if (!found.has(key)) found.set(key, await (await sourceFor(admin, broker)).offsetsAt(topic, timeMs));
    return found.get(key)?.get(queueId);
  };
}

function aimAtGroup(source: Standing[]): Aim {
  const offsets = new Map(source.map((queue) => [queueKey(queue), positionOf(queue)]));
  return (queue) => offsets.get(queueKey({ ...queue, clientId: null }));
}

function aimOf(services: GroupServices, request: ResetRequest, source: Standing[]): Aim {
  switch (request.to) {
    case "earliest":
      return (queue) => queue.minOffset;
    case "latest":
      return (queue) => queue.maxOffset;
    case "offset":
      return () => required(request, "offset");
    case "shift":
      return (queue) => positionOf(queue) + required(request, "shift");
    case "time":
      return aimAtTime(services, required(request, "time"));
    case "group":
      return aimAtGroup(source);
  }
}

function chosenQueues(queues: Placed[], keys: string[] | undefined, unreachable: Unreachable[]): Placed[] {
  if (!keys) return queues;
  const known = new Set(queues.map(queueKey));
  const stray = keys.find(
    (key) => !known.has(key) && !unreachable.some(({ brokerName }) => key.startsWith(`${brokerName}/`)),
  );
  if (stray !== undefined || keys.length === 0)
    throw badRequest(
      `queues: ${stray ?? "an empty list"} names none of the group's queues. Use the keys of a preview.`,
    );
  const wanted = new Set(keys);
  return queues.filter((queue) => wanted.has(queueKey(queue)));
}

async function planWith(
  aim: Aim,
  queues: Placed[],
  { shares, unreachable }: { shares: BrokerShare[]; unreachable: Unreachable[] },
): Promise<Plan> {
  const steps: Step[] = [];
  for (const queue of queues) {
    const wanted = await aim(queue);
    if (wanted !== undefined) steps.push({ queue, wanted });
  }
  return { steps, unreachable, memberCount: Math.max(...shares.map(({ members }) => members.length)) };
}

function whyNothingMoves(group: string, request: ResetRequest, shares: BrokerShare[]): string {
  if (shares.some(({ summary }) => summary?.broadcast))
    return `${group} broadcasts, so its members hold their own offsets. Only a Gantry broker can move them, on a topic that they are reading.`;
  if (request.to === "group")
    return `${request.sourceGroup} has no offsets on ${request.topic ?? `the topics of ${group}`}.`;
  return request.topic
    ? `There is no topic ${request.topic}.`
    : `${group} has not read any topic yet. Name the topic to place it on.`;
}

export async function planReset(services: GroupServices, group: string, request: ResetRequest): Promise<Plan> {
  const found = await requireGroup(services, group);
  const source =
    request.to === "group" ? placed((await requireGroup(services, required(request, "sourceGroup"))).shares) : [];
  const own = ownTopics(placed(found.shares));
  const topics = request.topic ? [request.topic] : own.length > 0 ? own : ownTopics(source);
  const queues = chosenQueues(await queuesOn(services, found.shares, topics), request.queues, found.unreachable);
  const plan = await planWith(aimOf(services, request, source), queues, found);
  if (plan.steps.length === 0) throw conflict(whyNothingMoves(group, request, found.shares));
  return plan;
}

export async function planUndo(services: GroupServices, group: string, reset: Reset): Promise<Plan> {
  if (reset.undoneBy !== null) throw conflict("This reset has been undone already.");
  const found = await requireGroup(services, group);
  const origins = new Map(reset.moves.map((move) => [move.key, originOf(move)]));
  const plan = await planWith((queue) => origins.get(queueKey(queue)), placed(found.shares), found);
  if (plan.steps.length === 0) throw conflict(`${group} no longer has any of the queues that this reset moved.`);
  return plan;
}
