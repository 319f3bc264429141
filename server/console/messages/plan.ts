// Turns what a user selects, or a cursor, into the queue ranges to scan.
import { z } from "zod";
import type { Unreachable } from "@/lib/api/common";
import type { MessageFilters } from "@/lib/api/message-schema";
import type { Selection } from "@/lib/api/messages";
import type { QueueRange } from "@/lib/broker-calls/messages";
import { FilterSyntaxError } from "@/server/filter";
import { compileRecordMatcher } from "@/server/filter/record-matcher";
import type { AdminClient } from "../admin/admin-client";
import { decodeCursor, encodeCursor } from "../http/cursor";
import { badRequest, HttpError, notFound } from "../http/problem";
import type { ScanPlan } from "./merged-scan";
import { type MessageSource, sourceFor } from "./source";

/** For each broker, the offset at which each queue goes on, by queue id. Null for a queue that is not included. */
const cursorSchema = z.array(z.tuple([z.string(), z.array(z.number().int().min(0).nullable())]));
export type QueuePositions = Map<string, (number | null)[]>;

export function decodePositions(cursor: string): QueuePositions {
  return new Map(decodeCursor(cursor, cursorSchema));
}

/** Brokers that are in `earlier` and absent now, being unreachable, keep their place. */
export function encodePositions(
  positions: { brokerName: string; queueId: number; offset: number }[],
  earlier?: QueuePositions,
): string {
  const byBroker: QueuePositions = new Map(earlier);
  for (const { brokerName, queueId, offset } of positions) {
    const offsets = byBroker.get(brokerName) ?? [];
    offsets[queueId] = offset;
    byBroker.set(brokerName, offsets);
  }
  return encodeCursor([...byBroker]);
}

export function checkFilters({ tag, sql, text }: MessageFilters): MessageFilters {
  for (const [path, expression] of Object.entries({ tag, sql })) {
    try {
      compileRecordMatcher({ [path]: expression });
    } catch (error) {
      if (!(error instanceof FilterSyntaxError)) throw error;
      const errors = [{ path, message: error.reason }];
      throw new HttpError(400, error.code, error.message, { errors, position: error.position });
    }
  }
  return { tag, sql, text };
}

export interface TopicQueues {
  holders: { source: MessageSource; ranges: QueueRange[] }[];
  unreachable: Unreachable[];
}

/** The retained range of each selected queue, on each broker that has the topic. */
export async function locateQueues(
  admin: AdminClient,
  topic: string,
  { broker, queue }: Selection,
): Promise<TopicQueues> {
  const { results, unreachable } = await admin.fanOut(async (each) => {
    const source = await sourceFor(admin, each);
    const ranges = await source.queues(topic);
    return ranges ? [{ source, ranges: ranges.filter(({ queueId }) => queue === undefined || queueId === queue) }] : [];
  }, broker);
  const holders = results.flatMap(({ value }) => value);
  if (unreachable.length === 0) {
    if (holders.length === 0) throw notFound(`There is no topic ${topic}${broker ? ` on ${broker}` : ""}.`);
    if (holders.every(({ ranges }) => ranges.length === 0) && queue !== undefined)
      throw notFound(`${topic} has no queue ${queue}.`);
  }
  return { holders, unreachable };
}

type StartOf = (range: QueueRange) => number | null | undefined;

async function startsOf(source: MessageSource, topic: string, { from, time, offset }: Selection): Promise<StartOf> {
  if (from === "offset") {
    if (offset === undefined) throw badRequest("offset: from=offset needs one.");
    return () => offset;
  }
  if (from === "time") {
    if (time === undefined) throw badRequest("time: from=time needs one, in milliseconds since the Unix epoch.");
    const offsets = await source.offsetsAt(topic, time);
    return ({ queueId }) => offsets.get(queueId);
  }
  return from === "oldest" ? ({ start }) => start : ({ end }) => end;
}

export async function planScan(
  admin: AdminClient,
  topic: string,
  given: Selection,
  { resumeAt, withBodies = false }: { resumeAt?: QueuePositions; withBodies?: boolean } = {},
): Promise<ScanPlan> {
  const from = given.from ?? (given.time !== undefined ? "time" : given.offset !== undefined ? "offset" : "newest");
  const newestFirst = from === "newest";
  const filters = checkFilters(given);
  const { holders, unreachable } = await locateQueues(admin, topic, given);
  const lanes = await Promise.all(
    holders.map(async ({ source, ranges }) => {
      const resumed = resumeAt?.get(source.broker.brokerName);
      const startOf: StartOf = resumed
        ? ({ queueId }) => resumed[queueId]
        : await startsOf(source, topic, { ...given, from });
      return ranges.flatMap((range) => {
        const wanted = startOf(range);
        if (wanted === undefined || wanted === null) return [];
        const at = Math.min(Math.max(wanted, range.start), range.end);
        return [{ source, range: newestFirst ? { ...range, end: at } : { ...range, start: at } }];
      });
    }),
  );
  return { topic, newestFirst, filters, withBodies, lanes: lanes.flat(), unreachable };
}
