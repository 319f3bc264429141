"use client";
import { useNow, useTranslations } from "next-intl";
import { useFormat } from "@/lib/hooks/format";

export type MaybeNumber = number | null | undefined;

export function Dash() {
  const t = useTranslations("common");
  return (
    <span className="text-muted font-normal" title={t("unknown")}>
      –
    </span>
  );
}

function Measure({
  value,
  short,
  exact,
}: {
  value: MaybeNumber;
  short: (value: number) => string;
  exact: (value: number) => string;
}) {
  if (value === null || value === undefined || !Number.isFinite(value)) return <Dash />;
  return (
    <span className="whitespace-nowrap tabular-nums" title={exact(value)}>
      {short(value)}
    </span>
  );
}

export function Bytes({ value, perSecond }: { value: MaybeNumber; perSecond?: boolean }) {
  const format = useFormat();
  const per = perSecond ? "/s" : "";
  return <Measure value={value} short={(n) => format.bytes(n) + per} exact={(n) => `${format.count(n)} B${per}`} />;
}

export function Duration({ ms }: { ms: MaybeNumber }) {
  const format = useFormat();
  return <Measure value={ms} short={format.duration} exact={(n) => `${format.count(n)} ms`} />;
}

/** Exact up to a million, and shortened beyond it. */
export function Count({ value }: { value: MaybeNumber }) {
  const format = useFormat();
  return (
    <Measure
      value={value}
      short={(n) => (Math.abs(n) < 1e6 ? format.count(n) : format.compact(n))}
      exact={format.count}
    />
  );
}

export function Rate({ value }: { value: MaybeNumber }) {
  const format = useFormat();
  return <Measure value={value} short={format.rate} exact={(n) => `${format.count(n)}/s`} />;
}

export function Percent({ value }: { value: MaybeNumber }) {
  const format = useFormat();
  return <Measure value={value} short={format.percent} exact={(n) => `${format.count(n * 100)}%`} />;
}

export function Time({ value, relative }: { value: MaybeNumber; relative?: boolean }) {
  const format = useFormat();
  return relative ? (
    <RelativeTime value={value} wording="relative" />
  ) : (
    <Measure value={value} short={format.time} exact={format.exactTime} />
  );
}

/** When something that is forecast will happen. */
export function ExpectedTime({ value }: { value: MaybeNumber }) {
  return <RelativeTime value={value} wording="expected" />;
}

function RelativeTime({ value, wording }: { value: MaybeNumber; wording: "relative" | "expected" }) {
  const format = useFormat();
  const now = useNow({ updateInterval: 1000 }).getTime();
  return <Measure value={value} short={(timeMs) => format[wording](timeMs, now)} exact={format.exactTime} />;
}
