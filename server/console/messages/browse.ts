import { setTimeout as sleep } from "node:timers/promises";
import type { Parsed } from "@/lib/api/define";
import type { listMessages, MessagePage, Selection, tailMessages } from "@/lib/api/messages";
import { UnreachableError } from "../admin/errors";
import { markRedriven } from "../dead-letters/ledger";
import type { ConsoleServices } from "../services";
import { MergedScan } from "./merged-scan";
import { checkFilters, decodePositions, encodePositions, locateQueues, planScan, type QueuePositions } from "./plan";
import type { Located } from "./source";

const PAGE_BUDGET_MS = 2000;
const TAIL_INTERVAL_MS = 500;
const TAIL_BUDGET_MS = 400;
const EXPORT_BATCH = 200;

type Services = Pick<ConsoleServices, "admin" | "db" | "clock">;
type PageQuery = Parsed<typeof listMessages, "query">;

/** One page, a slice at a time. Each part has the new matches, and the cursor that goes on after them. */
export async function* scanPage({ admin, db }: Services, topic: string, query: PageQuery): AsyncGenerator<MessagePage> {
  const resumeAt = query.cursor ? decodePositions(query.cursor) : undefined;
  const plan = await planScan(admin, topic, query, { resumeAt });
  const scan = new MergedScan(plan);
  const cursor = () =>
    encodePositions(
      scan.positions().map(({ brokerName, range }) => ({
        brokerName,
        queueId: range.queueId,
        offset: plan.newestFirst ? range.end : range.start,
      })),
      resumeAt,
    );
  let wanted = query.limit;
  do {
    const items = markRedriven(db, await scan.next(wanted));
    wanted -= items.length;
    const { scanned, remaining, unreachable } = scan;
    yield { items, nextCursor: scan.isDone ? null : cursor(), scanned, remaining, unreachable };
  } while (wanted > 0 && !scan.isDone);
}

export async function readPage(
  services: Services,
  topic: string,
  query: PageQuery,
  signal: AbortSignal,
): Promise<MessagePage> {
  const endsAtMs = services.clock.monotonicMs() + PAGE_BUDGET_MS;
  let page: MessagePage = { items: [], nextCursor: null, scanned: 0, remaining: 0, unreachable: [] };
  for await (const part of scanPage(services, topic, query)) {
    page = { ...part, items: [...page.items, ...part.items] };
    if (signal.aborted || services.clock.monotonicMs() >= endsAtMs) break;
  }
  return page;
}

/** The matches that turn up within a time. */
export async function collect(scan: MergedScan, limit: number, isTimeUp: () => boolean): Promise<Located[]> {
  const items: Located[] = [];
  do items.push(...(await scan.next(limit - items.length)));
  while (items.length < limit && !scan.isDone && !isTimeUp());
  return items;
}

/** Follows a topic. However fast it grows, a turn reads a bounded part, newest first, and counts the rest as skipped. */
export async function* tail(
  services: Services,
  topic: string,
  query: Parsed<typeof tailMessages, "query">,
  signal: AbortSignal,
) {
  const { admin, clock, db } = services;
  const filters = checkFilters(query);
  const seen: QueuePositions = query.cursor ? decodePositions(query.cursor) : new Map<string, number[]>();
  while (!signal.aborted) {
    const { holders, unreachable } = await locateQueues(admin, topic, query);
    const isHistory = holders.some(({ source }) => !seen.has(source.broker.brokerName));
    const lanes = holders.flatMap(({ source, ranges }) =>
      ranges.map((range) => {
        const known = seen.get(source.broker.brokerName)?.[range.queueId] ?? 0;
        // An offset beyond the end means that the topic was deleted and made again.
        return { source, range: known > range.end ? range : { ...range, start: Math.max(range.start, known) } };
      }),
    );
    const scan = new MergedScan({ topic, newestFirst: true, filters, withBodies: false, lanes, unreachable });
    const endsAtMs = clock.monotonicMs() + TAIL_BUDGET_MS;
    const items = markRedriven(db, await collect(scan, query.limit, () => clock.monotonicMs() >= endsAtMs));
    for (const { source, range } of lanes) {
      const offsets = seen.get(source.broker.brokerName) ?? [];
      offsets[range.queueId] = range.end;
      seen.set(source.broker.brokerName, offsets);
    }
    yield {
      items,
      nextCursor: encodePositions([], seen),
      skipped: isHistory ? 0 : scan.remaining,
      unreachable: scan.unreachable,
    };
    await sleep(TAIL_INTERVAL_MS, undefined, { signal }).catch(() => undefined);
  }
}

/** Every match with its body, in batches that may be empty. It fails if a broker's share would be missing. */
export async function* readAll(
  { admin }: Services,
  topic: string,
  selection: Selection,
  limit = Infinity,
): AsyncGenerator<Located[]> {
  const scan = new MergedScan(await planScan(admin, topic, selection, { withBodies: true }));
  let wanted = limit;
  do {
    const batch = await scan.next(Math.min(wanted, EXPORT_BATCH));
    refuseIncomplete(scan.unreachable);
    wanted -= batch.length;
    yield batch;
  } while (wanted > 0 && !scan.isDone);
}

export function refuseIncomplete([missing]: MessagePage["unreachable"]): void {
  if (missing)
    throw new UnreachableError(
      `${missing.brokerName} does not answer, so the export would be incomplete. Choose a broker.`,
    );
}
