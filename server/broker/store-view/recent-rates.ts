import type { Timer } from "@/server/base/clock";
import type { QueueRange } from "@/server/store/reports";
import type { Broker } from "../broker";
import { subscriptions, unreadByQueue } from "./unread";

const SAMPLE_INTERVAL_MS = 10_000;
const WINDOW_SAMPLES = 30;
export const RATE_WINDOW_MS = WINDOW_SAMPLES * SAMPLE_INTERVAL_MS;
const LEAST_WRITE_SPAN_MS = 1000;
/** Consumers commit every few seconds, so a shorter span says nothing about their pace. */
const LEAST_READ_SPAN_MS = 15_000;

type Parts = Pick<Broker, "store" | "offsets" | "clock">;

interface Sample {
  atMs: number;
  total: number;
}

const keyOf = (group: string, topic: string) => `${group} ${topic}`;

/** How fast the log has grown, and each group has advanced, over the last five minutes. */
export class RecentRates {
  private written: Sample[] = [];
  private read = new Map<string, Sample[]>();
  private readonly timer: Timer;
  private readonly stopListening;

  constructor(private readonly parts: Parts) {
    this.sample();
    this.timer = parts.clock.every(SAMPLE_INTERVAL_MS, () => this.sample());
    this.stopListening = parts.store.onCleanup(({ queues }) => this.discountLost(queues));
  }

  /** Null until there is a span to measure. */
  logBytesPerMs(): number | null {
    return this.rate(this.written, this.parts.store.positions().written, LEAST_WRITE_SPAN_MS);
  }

  messagesPerMs(group: string, topic: string): number | null {
    return this.rate(this.read.get(keyOf(group, topic)), this.progressOf(group, topic), LEAST_READ_SPAN_MS);
  }

  stop(): void {
    this.timer.cancel();
    this.stopListening();
  }

  private progressOf(group: string, topic: string): number {
    const { store, offsets } = this.parts;
    let total = 0;
    for (const [queueId, { offset }] of offsets.ofGroup(group).get(topic) ?? []) {
      total += Math.max(offset, store.minOffset(topic, queueId));
    }
    return total;
  }

  /** A cleanup pushes a slow group forward, which is not reading. */
  private discountLost(deleted: QueueRange[]): void {
    for (const { group, topic, messages } of unreadByQueue(this.parts, deleted)) {
      for (const sample of this.read.get(keyOf(group, topic)) ?? []) sample.total += messages;
    }
  }

  private rate(samples: Sample[] | undefined, total: number, leastSpanMs: number): number | null {
    const [first] = samples ?? [];
    const spanMs = first ? this.parts.clock.monotonicMs() - first.atMs : 0;
    return first && spanMs >= leastSpanMs && total >= first.total ? (total - first.total) / spanMs : null;
  }

  /** A total that went back, by a reset or a cut log, starts a new window. */
  private sample(): void {
    const atMs = this.parts.clock.monotonicMs();
    const extend = (samples: Sample[] = [], total: number) =>
      total < (samples.at(-1)?.total ?? 0)
        ? [{ atMs, total }]
        : [...samples.slice(1 - WINDOW_SAMPLES), { atMs, total }];
    this.written = extend(this.written, this.parts.store.positions().written);
    const read = new Map<string, Sample[]>();
    for (const { group, topic } of subscriptions(this.parts)) {
      read.set(keyOf(group, topic), extend(this.read.get(keyOf(group, topic)), this.progressOf(group, topic)));
    }
    this.read = read;
  }
}
