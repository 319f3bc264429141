import type { Timer } from "@/server/base/clock";
import { errorMessage } from "@/server/base/errors";
import { writeWholeFile } from "./disk/files";
import type { Engine } from "./engine";
import { isOutOfSpace, replaceFile, syncFile } from "./files/durable";
import { formatBounds, formatCheckpoint, formatState, type LogBounds, type StoreState } from "./files/state-file";

/** Checkpoints take at most about a tenth of the time, up to this pause. A longer pause means a longer recovery. */
const PAUSE_FACTOR = 10;
const MAX_PAUSE_MS = 30_000;
/** 20 MiB of queue entries in memory bring the next checkpoint forward. */
const MAX_UNSAVED_ENTRIES = 1_000_000;
/** Recovery applies at most about this many entries to the saved slots. */
const MAX_ENTRIES_OUTSIDE_SLOTS = 4_000_000;

export interface CheckpointOptions {
  withSlots?: boolean;
  /** Overrides for a stop, a cut or a reset. */
  state?: Partial<StoreState>;
}

/**
 * Makes the queues and the index durable, in the order that recovery relies on: the log, then what points into it,
 * then the state that vouches for them. All changes to those files take their turn here.
 */
export class Checkpointer {
  /** Recovery would replay the log from here. */
  savedDispatchedOffset = 0;
  /** False only while the saved state is known to be a slave's. */
  mayBeSavedAsMaster = true;
  private turn: Promise<unknown> = Promise.resolve();
  private timer: Timer | null = null;
  private isTicking = false;
  private isStopped = false;
  private nextDueMs = 0;
  /** The flushed position that the bounds file has. */
  private boundsOffset = 0;

  constructor(private readonly engine: Engine) {}

  exclusive<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.turn.then(work);
    this.turn = result.catch(() => {});
    return result;
  }

  /** Checkpoints follow the log's own syncs, so an idle store has no timer. */
  noteProgress(): void {
    if (this.timer || this.isStopped || !this.isBehind()) return;
    const { clock, settings } = this.engine.context;
    this.timer = clock.after(settings.flushIntervalConsumeQueue, () => void this.tick());
  }

  /** Call it inside `exclusive`. Running out of space can be tried again; any other failure ends writing. */
  async save({ withSlots = false, state: overrides }: CheckpointOptions = {}): Promise<void> {
    const { context, index, indexWriter, queueWriter, flusher } = this.engine;
    if (context.health.failure) throw context.health.failure;
    try {
      const open = index.files.at(-1);
      const areSlotsStale = open !== undefined && open.entries - open.entriesInSlots > MAX_ENTRIES_OUTSIDE_SLOTS;
      await indexWriter.writeSlots(withSlots || areSlotsStale);
      const work = queueWriter.collect();
      const state = { ...this.describe(), ...overrides };
      const deleted = [...this.engine.table.topics.values()].filter((topic) => topic.isBeingDeleted);
      await flusher.flush();
      await queueWriter.write(work);
      await indexWriter.sync();
      if (state.isMaster) this.mayBeSavedAsMaster = true;
      await replaceFile(context.disk, context.paths.state, formatState(state));
      this.mayBeSavedAsMaster = state.isMaster === true;
      this.savedDispatchedOffset = state.dispatchedLogOffset;
      for (const topic of deleted) topic.isBeingDeleted = false;
      // After a crash RocketMQ rebuilds every index file that ends later, which must include one with stale slots.
      const indexed = state.index?.findLast((file, i, all) => state.isClean || (i < all.length - 1 && file.entries));
      const times = formatCheckpoint(state.lastStoreTimestamp, indexed?.endTimestamp ?? 0);
      await writeWholeFile(context.disk, context.paths.checkpoint, times);
    } catch (error) {
      throw isOutOfSpace(error) ? error : context.health.fail("saving the queues and the index", error);
    }
  }

  /** The bounds are lower bounds, so they need a sync only when one of them must be relied on or goes down. */
  async saveBounds(bounds: LogBounds, withSync: boolean): Promise<void> {
    const { disk, paths } = this.engine.context;
    const file = disk.open(paths.bounds, "create");
    try {
      file.writeSync(formatBounds(bounds), 0);
      this.boundsOffset = bounds.syncedLogOffset;
      if (withSync) await syncFile(file);
    } finally {
      file.close();
    }
    if (withSync) await disk.syncDirectory(paths.gantry);
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    this.timer?.cancel();
    await this.turn;
  }

  private isBehind(): boolean {
    const { log, dispatcher, table } = this.engine;
    const settledOffset = Math.min(log.flushedOffset, dispatcher.dispatchedOffset);
    return (
      settledOffset > this.savedDispatchedOffset ||
      log.flushedOffset > this.boundsOffset ||
      table.unsavedCount > MAX_UNSAVED_ENTRIES
    );
  }

  private async tick(): Promise<void> {
    const { context, log, dispatcher } = this.engine;
    this.timer = null;
    if (!context.health.canChangeFiles) return;
    try {
      if (!dispatcher.isPaused) {
        await this.saveBounds({ minLogOffset: log.minOffset, syncedLogOffset: log.flushedOffset }, false);
      }
      this.noteProgress();
      if (this.isTicking || this.isStopped) return;
      this.isTicking = true;
      await this.exclusive(() => this.saveIfDue()).finally(() => (this.isTicking = false));
    } catch (error) {
      if (isOutOfSpace(error)) context.logger.warn(`A checkpoint waits for room: ${errorMessage(error)}`);
      else context.health.fail("saving the queues and the index", error);
    }
    this.noteProgress();
  }

  private async saveIfDue(): Promise<void> {
    const { context, table, indexWriter, dispatcher } = this.engine;
    if (!context.health.canChangeFiles || dispatcher.dispatchedOffset === this.savedDispatchedOffset) return;
    const startMs = context.clock.monotonicMs();
    if (startMs < this.nextDueMs && table.unsavedCount <= MAX_UNSAVED_ENTRIES) return indexWriter.writeEntries();
    await this.save();
    const endMs = context.clock.monotonicMs();
    this.nextDueMs = endMs + Math.min(MAX_PAUSE_MS, (endMs - startMs) * PAUSE_FACTOR);
  }

  /** True once the log is flushed as far as it is written now. */
  private describe(): StoreState {
    const { context, log, dispatcher, table, index, checksums } = this.engine;
    return {
      geometry: context.geometry,
      logDirectory: context.settings.storePathCommitLog ? context.paths.log : "",
      delayLevelsMs: [...this.engine.delayLevelsMs],
      isClean: false,
      isMaster: this.engine.role === "master",
      isDiscarded: false,
      minLogOffset: log.minOffset,
      syncedLogOffset: log.writtenOffset,
      dispatchedLogOffset: dispatcher.dispatchedOffset,
      checkFromLogOffset: dispatcher.checkFromOffset,
      repairedBeforeLogOffset: this.engine.repairedBeforeLogOffset,
      lastStoreTimestamp: dispatcher.lastStoreTimestamp,
      checksumRanges: checksums.ranges,
      deletions: table.deletions(),
      segments: log.segments.map((s) => [s.baseOffset, s.firstStoreTimestamp, s.lastStoreTimestamp]),
      queues: table.describe(),
      index: this.engine.isIndexing ? index.files.map((file) => file.describe()) : null,
    };
  }
}
