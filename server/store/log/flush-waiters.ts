import type { Timer } from "@/server/base/clock";
import { Histogram } from "@/server/base/histogram";
import type { StoreContext } from "../context";
import type { FlushOutcome } from "../store";

type Callback = (outcome: FlushOutcome) => void;

/** Sends that wait for a sync, oldest first, in parallel arrays so that a wait allocates nothing. */
export class FlushWaiters {
  readonly waitTime = new Histogram();
  lastLogOffset = 0;
  private readonly logOffsets: number[] = [];
  private readonly sinceMs: number[] = [];
  private readonly callbacks: Callback[] = [];
  private head = 0;
  private timer: Timer | null = null;

  constructor(private readonly context: Pick<StoreContext, "clock" | "settings" | "logger">) {}

  get isEmpty(): boolean {
    return this.head === this.callbacks.length;
  }

  add(logOffset: number, callback: Callback): void {
    const { clock, settings } = this.context;
    this.lastLogOffset = this.isEmpty ? logOffset : Math.max(this.lastLogOffset, logOffset);
    this.logOffsets.push(logOffset);
    this.sinceMs.push(clock.monotonicMs());
    this.callbacks.push(callback);
    this.timer ??= clock.after(settings.syncFlushTimeout, this.expire);
  }

  answer(flushedOffset: number, hasFailed: boolean): void {
    if (this.isEmpty) return;
    const nowMs = this.context.clock.monotonicMs();
    while (!this.isEmpty && (hasFailed || this.logOffsets[this.head]! <= flushedOffset)) {
      this.answerOldest(this.logOffsets[this.head]! <= flushedOffset ? "ok" : "failed", nowMs);
    }
    this.compact();
  }

  stop(flushedOffset: number): void {
    this.answer(flushedOffset, true);
    this.timer?.cancel();
  }

  private readonly expire = () => {
    const { clock, settings } = this.context;
    const nowMs = clock.monotonicMs();
    const leftMs = () => this.sinceMs[this.head]! + settings.syncFlushTimeout - nowMs;
    while (!this.isEmpty && leftMs() <= 0) this.answerOldest("timeout", nowMs);
    this.timer = this.isEmpty ? null : clock.after(leftMs(), this.expire);
    this.compact();
  };

  private answerOldest(outcome: FlushOutcome, nowMs: number): void {
    const oldest = this.head++;
    this.waitTime.record(Math.round((nowMs - this.sinceMs[oldest]!) * 1000));
    try {
      this.callbacks[oldest]!(outcome);
    } catch (error) {
      this.context.logger.error({ err: error }, "The answer to a synced send failed.");
    }
  }

  private compact(): void {
    for (const list of [this.logOffsets, this.sinceMs, this.callbacks]) list.splice(0, this.head);
    this.head = 0;
    if (this.isEmpty) this.lastLogOffset = 0;
  }
}
