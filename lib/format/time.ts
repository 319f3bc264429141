import type { Locale } from "../i18n/locale";

const DAY_MS = 86_400_000;
const wallClocks = new Map<string, Intl.DateTimeFormat>();

export function isTimeZone(timeZone: string): boolean {
  try {
    new Intl.DateTimeFormat("en-US", { timeZone });
    return true;
  } catch {
    return false;
  }
}

function zoneOffsetMs(timeMs: number, timeZone: string): number {
  let format = wallClocks.get(timeZone);
  if (!format) {
    format = new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
    wallClocks.set(timeZone, format);
  }
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(format.format(timeMs)) ?? [];
  return (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

/** What a clock in that zone reads, as `2026-01-31T14:00:00.000`. */
export function toWallTime(timeMs: number, timeZone: string): string {
  return new Date(timeMs + zoneOffsetMs(timeMs, timeZone)).toISOString().slice(0, -1);
}

/**
 * The instant at which a clock in that zone reads `wallTime`, or null if the text is no time.
 * A reading that occurs twice gives the earlier instant; one that is skipped gives the instant after the jump.
 */
export function fromWallTime(wallTime: string, timeZone: string): number | null {
  const asUtc = /^\d{4}-\d\d-\d\dT\d\d:\d\d/.test(wallTime) ? Date.parse(`${wallTime}Z`) : NaN;
  if (Number.isNaN(asUtc)) return null;
  const before = asUtc - zoneOffsetMs(asUtc - DAY_MS, timeZone);
  const after = asUtc - zoneOffsetMs(asUtc + DAY_MS, timeZone);
  return [before, after].find((timeMs) => timeMs + zoneOffsetMs(timeMs, timeZone) === asUtc) ?? before;
}

/** `UTC`, `UTC+8` or `UTC-3:30`. Abbreviations such as CST mean different zones to different readers. */
export function formatZone(timeMs: number, timeZone: string): string {
  const offset = zoneOffsetMs(timeMs, timeZone) / 60_000;
  if (offset === 0) return "UTC";
  const minutes = Math.abs(offset) % 60;
  return `UTC${offset < 0 ? "-" : "+"}${Math.floor(Math.abs(offset) / 60)}${minutes ? `:${minutes}` : ""}`;
}

export function formatTime(timeMs: number, timeZone: string, withMillis = false): string {
  // A client chooses a message's born time, so it can lie outside what Date can hold.
  if (!(Math.abs(timeMs) < Date.UTC(9999, 0))) return String(timeMs);
  const wall = toWallTime(timeMs, timeZone).replace("T", " ");
  return `${withMillis ? wall : wall.slice(0, -4)} ${formatZone(timeMs, timeZone)}`;
}

export function formatClock(timeMs: number, timeZone: string): string {
  return toWallTime(timeMs, timeZone).slice(-12, -4);
}

/** A page's clock and the broker's can differ by this much. */
const MOMENT_MS = 2000;
const relativeWords = {
  en: {
    now: "just now",
    soon: "in a moment",
    past: (span: string) => `${span} ago`,
    future: (span: string) => `in ${span}`,
  },
  zh: { now: "刚刚", soon: "片刻后", past: (span: string) => `${span}前`, future: (span: string) => `${span}后` },
};
const relativeUnits = [
  { sizeMs: 1000, belowMs: 90_000, en: "s", zh: "秒" },
  { sizeMs: 60_000, belowMs: 90 * 60_000, en: "min", zh: "分钟" },
  { sizeMs: 3_600_000, belowMs: 2 * DAY_MS, en: "h", zh: "小时" },
  { sizeMs: DAY_MS, belowMs: Infinity, en: "d", zh: "天" },
];

/** In the units that durations use, which `Intl.RelativeTimeFormat` writes differently. */
export function formatRelative(timeMs: number, nowMs: number, locale: Locale): string {
  const spanMs = Math.abs(timeMs - nowMs);
  const words = relativeWords[locale];
  const unit = relativeUnits.find(({ belowMs }) => spanMs < belowMs);
  if (!unit || spanMs < MOMENT_MS) return words.now;
  return words[timeMs < nowMs ? "past" : "future"](`${Math.round(spanMs / unit.sizeMs)} ${unit[locale]}`);
}

/** For what is forecast. It has not happened, even if its time has passed since the forecast was made. */
export function formatExpected(timeMs: number, nowMs: number, locale: Locale): string {
  return timeMs - nowMs < MOMENT_MS ? relativeWords[locale].soon : formatRelative(timeMs, nowMs, locale);
}
