import { readFileSync } from "node:fs";
import { createHistogram } from "node:perf_hooks";

export interface Measurement {
  messages: number;
  seconds: number;
  messagesPerSecond: number;
  /** From writing a request to reading its answer. */
  latencyMs: Record<"p50" | "p90" | "p99" | "p99.9" | "max", number> | null;
  /** Requests that were not answered with success, by what the broker said. */
  failures: Record<string, number>;
  /** CPU time of the process named by --pid. */
  cpuMicrosPerMessage: number | null;
}

const MAX_FAILURE_KINDS = 20;
/** Linux reports CPU time in hundredths of a second, whatever its own tick. */
const MICROS_PER_TICK = 10_000;

export function cpuMicros(pid: number): number {
  const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return (Number(fields[11]) + Number(fields[12])) * MICROS_PER_TICK;
}

/** Counts what a load achieves, since the last `restart`. */
export class Meter {
  messages = 0;
  private readonly latencyMicros = createHistogram();
  private readonly failures = new Map<string, number>();
  private startMs = 0;
  private startCpuMicros = 0;

  constructor(private readonly pid?: number) {
    this.restart();
  }

  restart(): void {
    this.messages = 0;
    this.latencyMicros.reset();
    this.failures.clear();
    this.startMs = performance.now();
    this.startCpuMicros = this.pid ? cpuMicros(this.pid) : 0;
  }

  succeeded(latencyMs: number, messages = 1): void {
    this.messages += messages;
    this.latencyMicros.record(Math.max(1, Math.round(latencyMs * 1000)));
  }

  failed(code: number | string, remark = ""): void {
    const described = `code ${code} ${remark.slice(0, 100)}`.trim();
    const kind = this.failures.has(described) || this.failures.size < MAX_FAILURE_KINDS ? described : `code ${code}`;
    this.failures.set(kind, (this.failures.get(kind) ?? 0) + 1);
  }

  read(): Measurement {
    const { messages, latencyMicros, pid } = this;
    const seconds = (performance.now() - this.startMs) / 1000;
    const at = (percent: number) => latencyMicros.percentile(percent) / 1000;
    return {
      messages,
      seconds,
      messagesPerSecond: messages / seconds,
      latencyMs: messages > 0 ? { p50: at(50), p90: at(90), p99: at(99), "p99.9": at(99.9), max: at(100) } : null,
      failures: Object.fromEntries(this.failures),
      cpuMicrosPerMessage: pid && messages > 0 ? (cpuMicros(pid) - this.startCpuMicros) / messages : null,
    };
  }
}

export function describeMeasurement(result: Measurement): string {
  const whole = (value: number) => Math.round(value).toLocaleString("en-US");
  const latencies = Object.entries(result.latencyMs ?? {}).map(([name, ms]) => `${name} ${ms.toFixed(2)} ms`);
  return [
    `Rate      ${whole(result.messagesPerSecond)} messages/s (${whole(result.messages)} in ${result.seconds.toFixed(1)} s)`,
    `Latency   ${latencies.join("  ") || "-"}`,
    ...(result.cpuMicrosPerMessage === null ? [] : [`CPU       ${result.cpuMicrosPerMessage.toFixed(1)} µs a message`]),
    ...Object.entries(result.failures).map(([kind, count]) => `Failed    ${whole(count)} × ${kind}`),
  ].join("\n");
}
