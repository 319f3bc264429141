import type { StoreContext } from "../context";
import type { StoreState } from "../files/state-file";
import type { CommitLog } from "../log/commit-log";
import type { Segment } from "../log/segment";
import type { StoreClock, StoreRole } from "../store";

/** A smaller difference between the two clocks is ignored until it has grown to this. */
const MIN_STEP_MS = 1000;
const REVIEW_MS = 1000;
const SEGMENT_REVIEW_MS = 3_600_000;
const MAX_RANGES = 256;

/** By the present clock, a record of this range was stored at its timestamp plus `shiftMs`, and by `latestMs`. */
export interface TimeRange {
  /** The range starts where the one before it ends. */
  endOffset: number;
  shiftMs: number;
  latestMs: number | null;
}

type SavedClockSteps = NonNullable<StoreState["clockSteps"]>;

const isPlain = ({ shiftMs, latestMs }: TimeRange) => shiftMs === 0 && latestMs === null;
const correct = (timeMs: number, range?: TimeRange) =>
  range ? Math.min(timeMs + range.shiftMs, range.latestMs ?? Infinity) : timeMs;

/**
 * Store timestamps come from the wall clock, and ages must not follow it when it steps. This notices steps against the
 * monotonic clock, and keeps what they mean for each part of the log. Where it cannot know, a record counts as younger,
 * so that nothing expires or is delivered early. On a clock that never steps it has no range.
 */
export class ClockSteps implements StoreClock {
  revision = 0;
  stepCount = 0;
  onStep: () => void = () => {};
  private ranges: TimeRange[] = [];
  /** From here on this process stamped the records itself. */
  private ownFromOffset = Infinity;
  private epochMs: number;
  private seenMs = 0;
  private generation = 0;
  private reviewAtMs = 0;
  private segmentReviewAtMs = 0;

  constructor(
    private readonly context: Pick<StoreContext, "clock" | "logger">,
    private readonly log: CommitLog,
    private readonly newest: { lastStoreTimestamp: number },
  ) {
    this.epochMs = context.clock.nowMs() - context.clock.monotonicMs();
  }

  /** `highestUnsavedMs` is the highest timestamp of the records that came after the save. */
  load(saved: SavedClockSteps | undefined, highestUnsavedMs: number): void {
    const nowMs = this.context.clock.nowMs();
    // The time since the save may itself have been a step, which undid an earlier one.
    const downMs = Math.max(0, nowMs - (saved?.atMs ?? 0));
    this.ranges = (saved?.ranges ?? []).map(({ endOffset, shiftMs, latestMs }) => ({
      endOffset,
      shiftMs: shiftMs < 0 ? Math.min(0, shiftMs + downMs) : shiftMs,
      latestMs: latestMs === null ? null : latestMs + downMs,
    }));
    if (Math.max(saved?.atMs ?? 0, highestUnsavedMs) > nowMs + MIN_STEP_MS) this.capAllTimes();
  }

  toSaved(): SavedClockSteps {
    this.observe();
    return { atMs: this.seenMs, ranges: this.ranges.map((range) => ({ ...range })) };
  }

  /** Call it at a start and at each change of role. */
  takeRole(role: StoreRole): void {
    this.observe();
    this.ownFromOffset = role === "master" ? this.log.writtenOffset : Infinity;
    this.capFutureTimes();
  }

  /** Call it before each append. It does its work once a millisecond at most. */
  observe(nowMs = this.context.clock.nowMs()): void {
    if (nowMs === this.seenMs) return;
    this.seenMs = nowMs;
    const monotonicMs = this.context.clock.monotonicMs();
    if (this.generation !== this.log.generation) this.tidy();
    if (Math.abs(nowMs - monotonicMs - this.epochMs) >= MIN_STEP_MS) this.noteStep();
    else if (monotonicMs >= this.reviewAtMs) this.review(monotonicMs);
  }

  isCorrected(logOffset: number): boolean {
    const range = this.rangeAt(logOffset);
    return range !== undefined && !isPlain(range);
  }

  correctionMs(logOffset: number, timeMs: number): number {
    this.observe();
    const range = this.rangeAt(logOffset);
    return Number.isFinite(timeMs) ? correct(timeMs, range) - timeMs : (range?.shiftMs ?? 0);
  }

  /** When the segment's newest record was stored, by the present clock. */
  lastWriteMs({ baseOffset, endOffset, lastStoreTimestamp }: Segment): number {
    let lastMs = -Infinity;
    for (let at = baseOffset; at < endOffset;) {
      const range = this.rangeAt(at);
      lastMs = Math.max(lastMs, correct(lastStoreTimestamp, range));
      at = range?.endOffset ?? Infinity;
    }
    return lastMs;
  }

  private rangeAt(logOffset: number): TimeRange | undefined {
    return this.ranges.find(({ endOffset }) => logOffset < endOffset);
  }

  private noteStep(): void {
    const { clock, logger } = this.context;
    // Read again, because a pause between the two readings looks like a step.
    const epochMs = clock.nowMs() - clock.monotonicMs();
    const stepMs = Math.round(epochMs - this.epochMs);
    if (Math.abs(stepMs) < MIN_STEP_MS) return;
    this.epochMs = epochMs;
    for (const logOffset of [this.ownFromOffset, this.log.writtenOffset]) this.splitAt(logOffset);
    for (const range of this.ranges) {
      // A step back may only undo an error that came after another run or broker had stamped its records.
      const isExact = stepMs > 0 || range.endOffset > this.ownFromOffset;
      const shiftMs = isExact ? range.shiftMs + stepMs : Math.max(Math.min(range.shiftMs, 0), range.shiftMs + stepMs);
      if (range.latestMs !== null) range.latestMs += shiftMs - range.shiftMs;
      range.shiftMs = shiftMs;
    }
    // After a step forward too: records may have been stamped ahead of the clock, and their segment may not know yet.
    this.capAllTimes();
    this.stepCount++;
    const step = `${Math.round(Math.abs(stepMs) / 1000)} s ${stepMs > 0 ? "forward" : "back"}`;
    logger.warn(`The clock has stepped ${step}. Delays and retention go by the time that has really passed.`);
    this.onStep();
  }

  /** Timestamps stay ahead of the clock for up to a minute after it steps back, and a master's clock may be ahead. */
  private review(monotonicMs: number): void {
    this.reviewAtMs = monotonicMs + REVIEW_MS;
    const isOwnAhead = this.ownFromOffset < Infinity && this.newest.lastStoreTimestamp > this.seenMs + MIN_STEP_MS;
    const hasGrown = this.log.writtenOffset > (this.ranges.at(-1)?.endOffset ?? 0);
    if (!hasGrown || (!isOwnAhead && monotonicMs < this.segmentReviewAtMs)) return;
    this.segmentReviewAtMs = monotonicMs + SEGMENT_REVIEW_MS;
    this.capFutureTimes();
  }

  /** Whatever a record says, it was not stored later than now. */
  private capAllTimes(): void {
    const nowMs = this.context.clock.nowMs();
    this.splitAt(this.log.writtenOffset);
    for (const range of this.ranges) range.latestMs = Math.min(range.latestMs ?? Infinity, nowMs);
    this.tidy();
  }

  /** The same, for the ranges in which a segment ends with a time that has yet to come. */
  private capFutureTimes(): void {
    const nowMs = this.context.clock.nowMs();
    this.splitAt(this.log.writtenOffset);
    let from = this.log.minOffset;
    for (const range of this.ranges) {
      for (let segment; from < range.endOffset && (segment = this.log.segmentAt(from)); from = segment.endOffset) {
        if (correct(segment.lastStoreTimestamp, range) > nowMs + MIN_STEP_MS) range.latestMs = nowMs;
      }
      from = Math.max(this.log.minOffset, range.endOffset);
    }
    this.tidy();
  }

  private splitAt(logOffset: number): void {
    if (logOffset > this.log.writtenOffset || this.ranges.some(({ endOffset }) => endOffset === logOffset)) return;
    this.ranges.push({ shiftMs: 0, latestMs: null, ...this.rangeAt(logOffset), endOffset: logOffset });
    this.ranges.sort((a, b) => a.endOffset - b.endOffset);
  }

  /** Forgets what has been deleted or cut, and joins neighbours that are alike or too many. */
  private tidy(): void {
    const { minOffset, writtenOffset, generation } = this.log;
    this.generation = generation;
    const kept: TimeRange[] = [];
    for (const [index, range] of this.ranges.entries()) {
      const last = kept.at(-1);
      range.endOffset = Math.min(range.endOffset, writtenOffset);
      if (range.endOffset <= (last?.endOffset ?? minOffset)) continue;
      const isAlike = last?.shiftMs === range.shiftMs && last.latestMs === range.latestMs;
      if (!last || !(isAlike || this.ranges.length - index >= MAX_RANGES)) kept.push(range);
      else kept[kept.length - 1] = join(last, range);
    }
    while (kept.length > 0 && isPlain(kept.at(-1)!)) kept.pop();
    this.ranges = kept;
    this.revision++;
  }
}

function join(first: TimeRange, second: TimeRange): TimeRange {
  const latestMs =
    first.latestMs === null || second.latestMs === null ? null : Math.max(first.latestMs, second.latestMs);
  return { endOffset: second.endOffset, shiftMs: Math.max(first.shiftMs, second.shiftMs), latestMs };
}
