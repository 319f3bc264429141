import type { Locale } from "../i18n/locale";
import { formatBytes, formatCompact, formatCount, formatDuration, formatPercent, formatRate } from "./numbers";
import { formatClock, formatExpected, formatRelative, formatTime } from "./time";

/** Every format, bound to one reader's language and time zone. */
export function createFormat(locale: Locale, timeZone: string) {
  return {
    timeZone,
    bytes: formatBytes,
    count: formatCount,
    percent: formatPercent,
    compact: (value: number) => formatCompact(value, locale),
    rate: (perSecond: number) => formatRate(perSecond, locale),
    duration: (ms: number) => formatDuration(ms, locale),
    time: (timeMs: number) => formatTime(timeMs, timeZone),
    exactTime: (timeMs: number) => formatTime(timeMs, timeZone, true),
    clock: (timeMs: number) => formatClock(timeMs, timeZone),
    relative: (timeMs: number, nowMs = Date.now()) => formatRelative(timeMs, nowMs, locale),
    expected: (timeMs: number, nowMs: number) => formatExpected(timeMs, nowMs, locale),
  };
}

export type Format = ReturnType<typeof createFormat>;
