import type { SeriesSet } from "@/lib/api/metrics";
import type { Format } from "@/lib/format";
import { toWallTime } from "@/lib/format/time";

export type ChartUnit = Pick<SeriesSet, "unit" | "perSecond">;
export type TimeGrid = Pick<SeriesSet, "from" | "to" | "stepMs">;

const SECOND_MS = 1000;
const MINUTE_MS = 60 * SECOND_MS;
const HOUR_MS = 60 * MINUTE_MS;
const DAY_MS = 24 * HOUR_MS;
const ROUND_DURATIONS_MS = [
  ...[1, 2, 5, 10, 15, 30].map((count) => count * SECOND_MS),
  ...[1, 2, 5, 10, 15, 30].map((count) => count * MINUTE_MS),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR_MS),
  ...[1, 2, 5, 10, 30].map((count) => count * DAY_MS),
];
const VALUE_STEPS = 4;

export function formatValue(value: number, { unit, perSecond }: ChartUnit, format: Format): string {
  if (unit === "ms") return format.duration(value);
  if (unit === "ratio") return format.percent(value);
  if (unit === "bytes") return format.bytes(value) + (perSecond ? "/s" : "");
  return perSecond ? format.rate(value) : format.compact(value);
}

function roundDecimal(atLeast: number): number {
  const power = 10 ** Math.floor(Math.log10(atLeast));
  return power * ([1, 2, 2.5, 5].find((factor) => factor * power >= atLeast) ?? 10);
}

function roundStep(atLeast: number, { unit, perSecond }: ChartUnit): number {
  if (unit === "bytes") return 2 ** Math.max(0, Math.ceil(Math.log2(atLeast)));
  if (unit === "ms" && atLeast >= SECOND_MS) {
    return ROUND_DURATIONS_MS.find((ms) => ms >= atLeast) ?? roundDecimal(atLeast / DAY_MS) * DAY_MS;
  }
  return unit === "count" && !perSecond ? Math.ceil(roundDecimal(atLeast)) : roundDecimal(atLeast);
}

/** Ticks from zero to at least `top`, at values that are round in their unit. */
export function valueTicks(top: number, unit: ChartUnit): number[] {
  const step = top > 0 ? roundStep(top / VALUE_STEPS, unit) : 1;
  return Array.from({ length: Math.max(1, Math.ceil(top / step)) + 1 }, (_, index) => index * step);
}

/** At most `most` ticks, at times that are round on the reader's clock, and their labels. */
export function timeTicks({ from, to }: TimeGrid, most: number, timeZone: string) {
  const stepMs = ROUND_DURATIONS_MS.find((ms) => (to - from) / ms <= most) ?? (to - from) / most;
  const zoneMs = Date.parse(`${toWallTime(from, timeZone)}Z`) - from;
  const ticks: number[] = [];
  for (let at = Math.ceil((from + zoneMs) / stepMs) * stepMs - zoneMs; at <= to; at += stepMs) ticks.push(at);
  const label = (at: number) => {
    const wall = toWallTime(at, timeZone);
    if (stepMs < MINUTE_MS) return wall.slice(11, 19);
    return stepMs >= DAY_MS || wall.slice(11, 16) === "00:00" ? wall.slice(5, 10) : wall.slice(11, 16);
  };
  return { ticks, label };
}

export function stepCount({ from, to, stepMs }: TimeGrid): number {
  return Math.round((to - from) / stepMs) + 1;
}

/** The step that a time falls in. */
export function stepAt({ from, stepMs }: TimeGrid, at: number): number {
  return Math.floor((at - from) / stepMs);
}
