import type { CSSProperties } from "react";
import type { RecordField } from "@/lib/broker-calls/segments";

const PALETTE_SIZE = 7;

export function fieldColor({ name }: RecordField, index: number): string {
  if (name === "unreadable") return "var(--color-bad)";
  return `var(--color-chart-${name === "body" || name === "padding" ? PALETTE_SIZE + 1 : (index % PALETTE_SIZE) + 1})`;
}

export function tint(color: string, percent: number): CSSProperties {
  return { background: `color-mix(in srgb, ${color} ${percent}%, transparent)` };
}
