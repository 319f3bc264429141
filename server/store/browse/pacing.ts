import type { Clock } from "@/server/base/clock";

const STEPS_A_TURN = 64;
/** Background work goes on for this long after it was last asked for. */
const WANTED_FOR_MS = 10_000;
const FIRST_ANSWER_MS = 40;

export const nextTurn = (clock: Clock) => new Promise<void>((resolve) => clock.afterTurn(resolve));

/** An `await` of warm data never reaches the event loop. Await the result in each step of a long loop, and sends get their turn. */
export function pacer(clock: Clock): () => Promise<void> | undefined {
  let steps = 0;
  return () => (++steps % STEPS_A_TURN === 0 ? nextTurn(clock) : undefined);
}

/** A long count that advances one slice at a time, and only while somebody keeps asking for it. */
export class OnDemandWork {
  private running: Promise<void> | null = null;
  private wantedUntilMs = 0;

  /** `slice` resolves with false when nothing is left to do. */
  constructor(
    private readonly clock: Clock,
    private readonly slice: () => Promise<boolean>,
  ) {}

  /** Waits just long enough for a small job to finish. */
  async want(): Promise<void> {
    this.wantedUntilMs = this.clock.monotonicMs() + WANTED_FOR_MS;
    const running = (this.running ??= this.run().finally(() => (this.running = null)));
    await new Promise<void>((resolve, reject) => {
      const timer = this.clock.after(FIRST_ANSWER_MS, resolve);
      running.finally(() => timer.cancel()).then(resolve, reject);
    });
  }

  async stop(): Promise<void> {
    this.wantedUntilMs = 0;
    await Promise.allSettled([this.running]);
  }

  private async run(): Promise<void> {
    while (this.clock.monotonicMs() < this.wantedUntilMs && (await this.slice())) await nextTurn(this.clock);
  }
}
