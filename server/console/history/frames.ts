// The points of labelled series. A row for each would make a chart of a thousand series read a million rows.
import { and, eq, gte, lt } from "drizzle-orm";
import { type MetricName, METRICS } from "@/lib/metrics";
import type { Database } from "../db/database";
import { FRAME_POINT_BYTES, metricFrames, packFrame, type PackedPoint } from "../db/history";
import type { StepPoint } from "./points";

/** Whether a metric's labelled series are kept in frames, which have no room for a histogram's buckets. */
export const isFramed = (metric: MetricName) => METRICS[metric].kind !== "histogram";

export function framesWithin(stream: string, from: number, until: number) {
  return and(eq(metricFrames.stream, stream), gte(metricFrames.at, from), lt(metricFrames.at, until));
}

/** `source` keeps apart the frames that several brokers give at one time. */
export type FrameWriter = (stream: string, at: number, source: number, points: readonly PackedPoint[]) => void;

export function prepareFrameWriter(db: Database): FrameWriter {
  const statement = db.$client.prepare("INSERT OR REPLACE INTO metric_frames VALUES (?, ?, ?, ?)");
  return (stream, at, source, points) => {
    if (points.length > 0) statement.run(stream, at, source, packFrame(points));
  };
}

/** Each series' points in a time range, merged into steps. */
export function readFrameSteps(
  db: Database,
  stream: string,
  from: number,
  until: number,
  stepMs: number,
  only?: number[],
): StepPoint[] {
  const frames = db.$client
    .prepare<[string, number, number], { at: number; points: Buffer }>(
      "SELECT at, points FROM metric_frames WHERE stream = ? AND at >= ? AND at < ? ORDER BY at",
    )
    .iterate(stream, from, until);
  const merged: StepPoint[] = [];
  /** Null for a wanted series that has no point yet. */
  const latest = new Map<number, StepPoint | null>(only?.map((series) => [series, null]));
  for (const { at, points } of frames) {
    const step = Math.floor((at - from) / stepMs);
    const view = new DataView(points.buffer, points.byteOffset, points.length);
    for (let position = 0; position < points.length; position += FRAME_POINT_BYTES) {
      const series = view.getUint32(position, true);
      let point = latest.get(series);
      if (point === undefined && only) continue;
      if (point?.step !== step) {
        point = { series, step, total: 0, weight: 0, peak: -Infinity, buckets: null };
        latest.set(series, point);
        merged.push(point);
      }
      point.total += view.getFloat64(position + 4, true);
      point.weight += view.getFloat64(position + 12, true);
      point.peak = Math.max(point.peak, view.getFloat64(position + 20, true));
    }
  }
  return merged;
}
