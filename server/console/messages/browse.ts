import type { Parsed } from "@/lib/api/define";
import type { listMessages, MessagePage, Selection } from "@/lib/api/messages";
import { UnreachableError } from "../admin/errors";
import type { ConsoleServices } from "../services";
import { checkFilters, refuseIgnoredCondition } from "./filters";
import { MergedScan } from "./merged-scan";
import { decodePositions, encodePositions, planSelection } from "./plan";
import { toApiMessages } from "./present";
import type { LocatedRecord } from "./source";

const PAGE_BUDGET_MS = 2000;
const EXPORT_BATCH = 200;

type PageQuery = Parsed<typeof listMessages, "query">;

/** One page, a slice at a time. Each part has the new matches, and the cursor that goes on after them. */
export async function* scanPage(
  services: ConsoleServices,
  topic: string,
  query: PageQuery,
): AsyncGenerator<MessagePage> {
  const resumeAt = query.cursor ? decodePositions(query.cursor) : undefined;
  const plan = await planSelection(services, topic, query, { resumeAt, reverse: query.reverse });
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
  const start = { startCursor: cursor(), behind: plan.behind };
  const mistakes = checkFilters(query);
  let wanted = query.limit;
  do {
    const items = toApiMessages(services.clusterDb, await scan.next(wanted));
    wanted -= items.length;
    const { scanned, remaining, unreachable, unreadable } = scan;
    const filterMistakes = unreadable ? [...mistakes, unreadable] : mistakes;
    yield {
      items,
      nextCursor: scan.isDone ? null : cursor(),
      scanned,
      remaining,
      unreachable,
      ...start,
      filterMistakes,
      ...(scan.passedLost && { warning: scan.warning }),
    };
  } while (wanted > 0 && !scan.isDone);
}

export async function readPage(
  services: ConsoleServices,
  topic: string,
  query: PageQuery,
  signal: AbortSignal,
): Promise<MessagePage> {
  const endsAtMs = services.clock.monotonicMs() + PAGE_BUDGET_MS;
  const items: MessagePage["items"] = [];
  for await (const part of scanPage(services, topic, query)) {
    items.push(...part.items);
    const isWhole = part.nextCursor === null || items.length >= query.limit;
    if (isWhole || signal.aborted || services.clock.monotonicMs() >= endsAtMs) return { ...part, items };
  }
  throw new Error("A scan ended before its last part.");
}

/**
 * Every match with its body, in batches that may be empty. It fails if a broker's messages would be missing, and returns
 * a warning if some were lost to damage, or the filter on JSON fields could not read them.
 */
export async function* readAll(
  services: ConsoleServices,
  topic: string,
  selection: Selection,
  limit = Infinity,
): AsyncGenerator<LocatedRecord[], string | undefined> {
  refuseIgnoredCondition(selection);
  const scan = new MergedScan(await planSelection(services, topic, selection, { withBodies: true }));
  let wanted = limit;
  do {
    const batch = await scan.next(Math.min(wanted, EXPORT_BATCH));
    refuseIncomplete(scan.unreachable);
    wanted -= batch.length;
    yield batch;
  } while (wanted > 0 && !scan.isDone);
  return selection.where || scan.passedLost ? scan.warning : undefined;
}

export function refuseIncomplete([missing]: MessagePage["unreachable"]): void {
  if (missing)
    throw new UnreachableError(
      `${missing.brokerName} does not answer, so the export would be incomplete. Choose a broker.`,
    );
}
