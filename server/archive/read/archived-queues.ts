import { ENTRY_BYTES, firstWhere } from "@/server/store/queue/entry-tail";
import type { Catalog } from "../catalog";
import { ArchiveError, isDamage } from "../errors";
import type { ArchivedSegment } from "../format/manifest";
import {
  type ArchivedEntry,
  BLOCK_BYTES,
  placeOfQueue,
  type RunPlace,
  readArchivedEntry,
} from "../format/segment-format";
import { type BlockCache, blocksUnder, type DataRange, type OpenSegment } from "./block-cache";

const MAX_HINTS = 10_000;

/** Consecutive entries of one segment. */
export interface ArchivedWindow extends OpenSegment {
  entries: ArchivedEntry[];
}

interface OpenRun extends OpenSegment {
  place: RunPlace;
}

/** Finds a queue's entries in the segments that have left the disk. */
export class ArchivedQueues {
  /** The segment in which each queue was last read, since readers go on from there. */
  private readonly hints = new Map<string, number>();

  constructor(
    private readonly catalog: Catalog,
    private readonly cache: BlockCache,
  ) {}

  /**
   * From the offset on, or from the next one if its message was lost to damage. Null if there is none. Entries are
   * fetched in groups of this many blocks.
   */
  async window(
    topic: string,
    queueId: number,
    queueOffset: number,
    maxEntries: number,
    groupBlocks = 1,
  ): Promise<ArchivedWindow | null> {
    const run = await this.runHolding(topic, queueId, queueOffset);
    if (!run) return null;
    const [, from, to, entriesAt] = run.place;
    const first = Math.max(from, queueOffset);
    if (groupBlocks > 1)
      this.prefetchEntries(run, entriesAt + (Math.min(to, first + maxEntries) - 1 - from) * ENTRY_BYTES, groupBlocks);
    const entries = await this.entriesOf(run, first, Math.min(to, first + maxEntries));
    return { segment: run.segment, directory: run.directory, entries };
  }

  async entry(topic: string, queueId: number, queueOffset: number): Promise<ArchivedEntry | null> {
    const entry = (await this.window(topic, queueId, queueOffset, 1))?.entries[0];
    return entry?.queueOffset === queueOffset ? entry : null;
  }

  /** The entry that a segment has for a record in it. */
  async entryIn(open: OpenSegment, topic: string, queueId: number, queueOffset: number): Promise<ArchivedEntry | null> {
    const place = placeOfQueue(open.directory, topic, queueId);
    const isLive = open.segment.baseOffset >= (this.catalog.queue(topic, queueId)?.fromLogOffset ?? Infinity);
    if (!place || !isLive || queueOffset < place[1] || queueOffset >= place[2]) return null;
    return (await this.entriesOf({ ...open, place }, queueOffset, queueOffset + 1))[0] ?? null;
  }

  /** The first offset whose entry passes, given the first segment in which one can. Null if no archived one does. */
  async search(
    topic: string,
    queueId: number,
    mayHold: (segment: ArchivedSegment) => boolean,
    passes: (entry: ArchivedEntry) => boolean,
  ): Promise<number | null> {
    const [segments, low, high] = this.segmentsOf(topic, queueId);
    let index = low;
    while (index < high && !mayHold(segments[index]!)) index++;
    if (index === high) return null;
    const open = await this.cache.open(segments[index]!);
    const place = placeOfQueue(open.directory, topic, queueId);
    if (!place) return 0;
    const passesAt = async (at: number) => passes((await this.entriesOf({ ...open, place }, at, at + 1))[0]!);
    const [, from, to] = place;
    return from === to || (await passesAt(from)) ? from : firstWhere(from + 1, to, passesAt);
  }

  private prefetchEntries(open: OpenSegment, position: number, groupBlocks: number): void {
    const { logBytes, keysAt } = open.directory;
    const groupBytes = groupBlocks * BLOCK_BYTES;
    const from = position - ((position - Math.ceil(logBytes / BLOCK_BYTES) * BLOCK_BYTES) % groupBytes);
    this.cache.prefetch(open, blocksUnder([[from, Math.min(groupBytes, keysAt - from)]]));
  }

  private segmentsOf(topic: string, queueId: number): [segments: ArchivedSegment[], low: number, high: number] {
    const { catalog } = this;
    if (catalog.isStale) {
      throw new ArchiveError("unreachable", "This broker has yet to learn what the archive holds. Try again.");
    }
    const queue = catalog.queue(topic, queueId);
    const from = Math.max(queue?.fromLogOffset ?? 0, catalog.topic(topic)?.fromLogOffset ?? 0);
    return [catalog.manifest?.segments ?? [], ...catalog.remoteIndexes(from, queue?.lastLogEnd ?? 0)];
  }

  /**
   * A binary search for the first segment in which the queue ends past the offset. It goes around a damaged directory,
   * and fails only if the offset may lie in that segment.
   */
  private async runHolding(topic: string, queueId: number, queueOffset: number): Promise<OpenRun | null> {
    const [segments, start, end] = this.segmentsOf(topic, queueId);
    const key = `${queueId} ${topic}`;
    const hinted = this.catalog.remoteIndexes(this.hints.get(key) ?? 0, Infinity)[0];
    const guesses = [hinted, hinted + 1];
    const damage = new Map<number, unknown>();
    let [low, high] = [start, end];
    let found: OpenRun | null = null;
    while (low < high) {
      const index = nextProbe(low, high, guesses, damage);
      if (index === undefined) throw damage.get(low);
      const open = await this.cache.open(segments[index]!).catch((error: unknown) => {
        if (!isDamage(error)) throw error;
        damage.set(index, error);
      });
      if (!open) continue;
      const place = placeOfQueue(open.directory, topic, queueId);
      if (!place || place[2] <= queueOffset) low = index + 1;
      else [high, found] = [index, { segment: open.segment, directory: open.directory, place }];
      if (found && found.place[1] <= queueOffset) break;
    }
    if (!found) return null;
    if (this.hints.size >= MAX_HINTS) this.hints.clear();
    this.hints.set(key, found.segment.baseOffset);
    return found.place[1] < found.place[2] ? found : this.runHolding(topic, queueId, found.place[2]);
  }

  private async entriesOf(run: OpenRun, from: number, to: number): Promise<ArchivedEntry[]> {
    const [, first, , entriesAt] = run.place;
    const range: DataRange = [entriesAt + (from - first) * ENTRY_BYTES, (to - from) * ENTRY_BYTES];
    const { buffers, release } = await this.cache.borrow(run, [range]);
    const entries: ArchivedEntry[] = [];
    for (let at = from; at < to; at++)
      entries.push(readArchivedEntry(buffers[0]!, (at - from) * ENTRY_BYTES, run.segment.baseOffset, at));
    release();
    return entries;
  }
}

/** Undefined if all that is left is damaged. */
function nextProbe(low: number, high: number, guesses: number[], damaged: Map<number, unknown>): number | undefined {
  const isUseful = (index: number) => index >= low && index < high && !damaged.has(index);
  const guess = guesses.find(isUseful);
  if (guess !== undefined) return guess;
  const middle = (low + high) >>> 1;
  for (let step = 0; step <= damaged.size; step++) {
    if (isUseful(middle - step)) return middle - step;
    if (isUseful(middle + step)) return middle + step;
  }
  return undefined;
}
