import type { Locale } from "../i18n/locale";

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 3 });
const threeDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const compact: Record<Locale, Intl.NumberFormat> = {
  en: new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 }),
  zh: new Intl.NumberFormat("zh-CN", { notation: "compact", maximumSignificantDigits: 3 }),
};

export function formatCount(value: number): string {
  return grouped.format(value);
}

/** Three significant digits, but never fewer than the whole part. */
function formatRounded(value: number): string {
  return Math.abs(value) >= 100 ? grouped.format(Math.round(value)) : threeDigits.format(value);
}

export function formatCompact(value: number, locale: Locale): string {
  return Math.abs(value) < 10_000 ? formatRounded(value) : compact[locale].format(value);
}

export function formatRate(perSecond: number, locale: Locale): string {
  if (perSecond > 0 && perSecond < 0.01) return "<0.01/s";
  return `${formatCompact(Math.round(perSecond * 100) / 100, locale)}/s`;
}

export function formatPercent(ratio: number): string {
  if (ratio > 0 && ratio < 0.001) return "<0.1%";
  return `${grouped.format(Math.round(ratio * 1000) / 10)}%`;
}

const byteUnits = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];

export function formatBytes(sizeBytes: number): string {
  let value = sizeBytes;
  let unit = 0;
  while (Math.abs(value) >= 1023.5 && unit < byteUnits.length - 1) {
    value /= 1024;
    unit++;
  }
  return `${formatRounded(unit === 0 ? Math.round(value) : value)} ${byteUnits[unit] ?? ""}`;
}

const timeUnits = {
  en: { micro: "µs", milli: "ms", second: "s", minute: "min", hour: "h", day: "d" },
  zh: { micro: "µs", milli: "ms", second: "秒", minute: "分", hour: "小时", day: "天" },
};

/** One unit below a minute ("1.5 s"), and at most two above it ("3 h 20 min"). */
export function formatDuration(ms: number, locale: Locale): string {
  if (ms < 0) return `-${formatDuration(-ms, locale)}`;
  const units = timeUnits[locale];
  if (ms === 0) return `0 ${units.second}`;
  if (ms < 0.9995) return `${formatRounded(ms * 1000)} ${units.micro}`;
  if (ms < 999.5) return `${formatRounded(ms)} ${units.milli}`;
  if (ms < 9950) return `${Math.round(ms / 100) / 10} ${units.second}`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${seconds} ${units.second}`;
  if (seconds < 3600) return twoUnits(seconds, 60, units.minute, units.second);
  const minutes = Math.round(seconds / 60);
  if (minutes < 24 * 60) return twoUnits(minutes, 60, units.hour, units.minute);
  return twoUnits(Math.round(minutes / 60), 24, units.day, units.hour);
}

function twoUnits(total: number, perLarge: number, large: string, small: string): string {
  const whole = `${formatCount(Math.floor(total / perLarge))} ${large}`;
  return total % perLarge === 0 ? whole : `${whole} ${total % perLarge} ${small}`;
}
