import type Sqlite from "better-sqlite3";
import { blob, integer, primaryKey, real, sqliteTable, text } from "drizzle-orm/sqlite-core";

/** A series with no labels is its broker's total, and tells when the metric was sampled at all. */
export const metricSeries = sqliteTable("metric_series", {
  id: integer("id").primaryKey({ autoIncrement: true }),
  metric: text("metric").notNull(),
  brokerName: text("broker_name").notNull(),
  brokerId: integer("broker_id").notNull(),
  labels: text("labels", { mode: "json" }).$type<string[]>().notNull(),
  firstAt: integer("first_at").notNull(),
  /** Updated once an hour. */
  lastAt: integer("last_at").notNull(),
});

/**
 * The points of histograms, and of series without labels.
 * `total / weight` is a point's value, and two points merge by adding both. A counter's weight is seconds, a gauge's is
 * samples, and a histogram's is its count. Keyed by stream and time first, so that each sample only appends.
 */
export const metricPoints = sqliteTable(
  "metric_points",
  {
    stream: text("stream").notNull(),
    at: integer("at").notNull(),
    series: integer("series").notNull(),
    total: real("total").notNull(),
    weight: real("weight").notNull(),
    peak: real("peak").notNull(),
    /** A histogram's buckets, as JSON. */
    buckets: text("buckets"),
  },
  (table) => [primaryKey({ columns: [table.stream, table.at, table.series] })],
);

/** The points that a counter's or gauge's labelled series have at one time, packed into one row. */
export const metricFrames = sqliteTable(
  "metric_frames",
  {
    stream: text("stream").notNull(),
    at: integer("at").notNull(),
    /** The series of the broker's total, or 0 for a frame that holds every broker's points. */
    source: integer("source").notNull(),
    points: blob("points", { mode: "buffer" }).notNull(),
  },
  (table) => [primaryKey({ columns: [table.stream, table.at, table.source] })],
);

export type PackedPoint = Pick<typeof metricPoints.$inferSelect, "series" | "total" | "weight" | "peak">;

/** Little-endian: series (4), then total, weight and peak as doubles. */
export const FRAME_POINT_BYTES = 28;

export function packFrame(points: readonly PackedPoint[]): Buffer {
  const frame = Buffer.allocUnsafe(points.length * FRAME_POINT_BYTES);
  let at = 0;
  for (const { series, total, weight, peak } of points) {
    at = frame.writeUInt32LE(series, at);
    for (const value of [total, weight, peak]) at = frame.writeDoubleLE(value, at);
  }
  return frame;
}

/** Points before `until` have been merged into steps of `stepMs`. A step of 0 means that they were dropped for room. */
export const metricMarks = sqliteTable(
  "metric_marks",
  {
    stream: text("stream").notNull(),
    stepMs: integer("step_ms").notNull(),
    until: integer("until").notNull(),
  },
  (table) => [primaryKey({ columns: [table.stream, table.stepMs] })],
);

/** The one labelled histogram of the first format stays where it is. */
function moveLabelledPointsToFrames(client: Sqlite.Database): void {
  client.exec(`CREATE TABLE metric_frames (
     stream TEXT NOT NULL, at INTEGER NOT NULL, source INTEGER NOT NULL, points BLOB NOT NULL,
     PRIMARY KEY (stream, at, source))`);
  const moved = "stream LIKE '%/' AND stream != 'replicaAckTime/'";
  const times = client.prepare(`SELECT DISTINCT stream, at FROM metric_points WHERE ${moved}`).raw();
  const read = client.prepare<unknown[], PackedPoint>(
    "SELECT series, total, weight, peak FROM metric_points WHERE stream = ? AND at = ?",
  );
  const write = client.prepare("INSERT INTO metric_frames VALUES (?, ?, 0, ?)");
  for (const time of times.all()) write.run(time, packFrame(read.all(time)));
  client.exec(`DELETE FROM metric_points WHERE ${moved}`);
}

export const historyMigrations = [
  `CREATE TABLE metric_series (
     id INTEGER PRIMARY KEY AUTOINCREMENT, metric TEXT NOT NULL, broker_name TEXT NOT NULL,
     broker_id INTEGER NOT NULL, labels TEXT NOT NULL, first_at INTEGER NOT NULL, last_at INTEGER NOT NULL);
   CREATE INDEX metric_series_by_metric ON metric_series (metric);
   CREATE TABLE metric_points (
     stream TEXT NOT NULL, at INTEGER NOT NULL, series INTEGER NOT NULL,
     total REAL NOT NULL, weight REAL NOT NULL, peak REAL NOT NULL, buckets TEXT,
     PRIMARY KEY (stream, at, series)) WITHOUT ROWID;
   CREATE TABLE metric_marks (
     stream TEXT NOT NULL, step_ms INTEGER NOT NULL, until INTEGER NOT NULL, PRIMARY KEY (stream, step_ms));`,
  moveLabelledPointsToFrames,
];
