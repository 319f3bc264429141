import { and, count, eq, gte, min } from "drizzle-orm";
import { METRIC_NAMES } from "@/lib/metrics";
import type { Database } from "../db/database";
import { metricMarks, metricPoints } from "../db/history";
import {
  histogramOf,
  histogramPoint,
  KEPT_MS,
  preparePointWriter,
  readMark,
  readSteps,
  streamOf,
  TIERS,
  within,
} from "./points";

/** About 150 MB. */
export const MAX_POINTS = 4_000_000;
/** Keeps one pass short after the console has been stopped for a while. */
const STEPS_A_PASS = 4;

const STREAMS = METRIC_NAMES.flatMap((metric) => [streamOf(metric, false), streamOf(metric, true)]);

/** Merges aged points into coarser steps and drops expired ones. Returns whether more is due. */
export function downsample(db: Database, nowMs: number): boolean {
  let isMoreDue = false;
  db.transaction(() => {
    for (const stream of STREAMS) {
      db.delete(metricPoints)
        .where(within(stream, 0, nowMs - KEPT_MS))
        .run();
      for (const { afterMs, stepMs } of TIERS) {
        let merged = 0;
        while (merged < STEPS_A_PASS && mergeNextStep(db, stream, stepMs, nowMs - afterMs)) merged++;
        isMoreDue ||= merged === STEPS_A_PASS;
      }
    }
  });
  return isMoreDue;
}

/** Shortens the history of the labelled metrics that take the most room. Totals keep their 30 days. */
export function limitSize(db: Database, maxPoints = MAX_POINTS): void {
  const { stream, at } = metricPoints;
  const sizes = db.select({ stream, points: count() }).from(metricPoints).groupBy(stream).all();
  let excess = sizes.reduce((all, { points }) => all + points, 0) - maxPoints;
  for (const largest of sizes.filter((size) => size.stream.endsWith("/")).sort((a, b) => b.points - a.points)) {
    if (excess <= 0) return;
    const dropped = Math.min(excess, Math.ceil(largest.points / 2));
    const oldestFirst = db.select({ at }).from(metricPoints).where(eq(stream, largest.stream)).orderBy(at);
    const until =
      (oldestFirst
        .limit(1)
        .offset(dropped - 1)
        .get()?.at ?? 0) + 1;
    excess -= db
      .delete(metricPoints)
      .where(within(largest.stream, 0, until))
      .run().changes;
    writeMark(db, largest.stream, 0, until);
  }
}

function mergeNextStep(db: Database, stream: string, stepMs: number, before: number): boolean {
  const unmerged = and(eq(metricPoints.stream, stream), gte(metricPoints.at, readMark(db, stream, stepMs)));
  const oldest = db
    .select({ at: min(metricPoints.at) })
    .from(metricPoints)
    .where(unmerged)
    .get()?.at;
  if (oldest === null || oldest === undefined) return false;
  const at = oldest - (oldest % stepMs);
  if (at + stepMs > before) return false;
  const merged = readSteps(db, stream, at, at + stepMs, stepMs);
  db.delete(metricPoints)
    .where(within(stream, at, at + stepMs))
    .run();
  const write = preparePointWriter(db);
  for (const point of merged) {
    write({ ...point, ...(point.buckets !== null && histogramPoint(histogramOf([point]))), stream, at });
  }
  writeMark(db, stream, stepMs, at + stepMs);
  return true;
}

function writeMark(db: Database, stream: string, stepMs: number, until: number): void {
  const target = [metricMarks.stream, metricMarks.stepMs];
  db.insert(metricMarks).values({ stream, stepMs, until }).onConflictDoUpdate({ target, set: { until } }).run();
}
