import { z } from "zod";
import type { PendingQuery } from "@/lib/api/pending";
import { positionSchema, type PageInput, type PendingPage } from "@/lib/broker-calls/pending";
import type { AdminClient, BrokerRef } from "../admin/admin-client";
import { decodeCursor, encodeCursor } from "../http/cursor";

/** Where each broker's list goes on. Null marks a list that has ended. */
const cursorSchema = z.array(z.tuple([z.string(), positionSchema.nullable()]));

/** One page of the brokers' lists, merged by time. */
export async function mergePages<Item>(
  admin: Pick<AdminClient, "fanOut">,
  { cursor, limit, broker: chosen, topic, q }: PendingQuery,
  ask: (broker: BrokerRef, input: PageInput) => Promise<PendingPage<Item>>,
) {
  const places = new Map(cursor === undefined ? [] : decodeCursor(cursor, cursorSchema));
  const { results, unreachable } = await admin.fanOut(async (broker): Promise<PendingPage<Item>> => {
    const after = places.get(broker.brokerName);
    return after === null ? { entries: [], scannedTo: null } : ask(broker, { after, limit, topic, q });
  }, chosen);

  // Beyond the point where any broker stopped looking, that broker may still have something earlier.
  const horizon = Math.min(...results.map(({ value }) => value.scannedTo?.[0] ?? Infinity));
  const shown = results
    .flatMap(({ broker: { brokerName }, value }) =>
      value.entries.map((entry) => ({ ...entry, brokerName, time: entry.position[0] ?? 0 })),
    )
    .filter(({ time }) => time <= horizon)
    .sort((a, b) => a.time - b.time)
    .slice(0, limit);

  for (const { broker, value } of results) {
    const own = shown.filter(({ brokerName }) => brokerName === broker.brokerName);
    const place = own.length === value.entries.length ? value.scannedTo : own.at(-1)?.position;
    if (place !== undefined) places.set(broker.brokerName, place);
  }
  const hasMore = results.some(({ broker }) => places.get(broker.brokerName) !== null);
  return {
    items: shown.map(({ item, brokerName }) => ({ ...item, brokerName })),
    nextCursor: hasMore ? encodeCursor([...places]) : null,
    unreachable,
  };
}
