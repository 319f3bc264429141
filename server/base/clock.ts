import { performance } from "node:perf_hooks";

export interface Timer {
  cancel(): void;
}

/** The only way in which the store and the broker learn the time, so that tests can drive it. */
export interface Clock {
  /** Whole milliseconds since the Unix epoch. It can jump, so it is for timestamps only. */
  nowMs(): number;
  /** Fractional milliseconds that never go back, for deadlines and latencies. */
  monotonicMs(): number;
  after(delayMs: number, action: () => void): Timer;
  every(intervalMs: number, action: () => void): Timer;
  /** Runs the action once the input of this turn of the event loop has been handled. */
  afterTurn(action: () => void): void;
}

/** Node fires a longer timer at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  nowMs: () => Date.now(),
  monotonicMs: () => performance.now(),
  after(delayMs, action) {
    let handle: NodeJS.Timeout;
    const wait = (leftMs: number) => {
      handle =
        leftMs > MAX_TIMER_MS
          ? setTimeout(() => wait(leftMs - MAX_TIMER_MS), MAX_TIMER_MS)
          : setTimeout(action, Math.max(0, leftMs));
    };
    wait(delayMs);
    return { cancel: () => clearTimeout(handle) };
  },
  every(intervalMs, action) {
    const handle = setInterval(action, Math.min(intervalMs, MAX_TIMER_MS));
    return { cancel: () => clearInterval(handle) };
  },
  afterTurn: (action) => void setImmediate(action),
};
