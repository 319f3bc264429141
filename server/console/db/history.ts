import { integer, primaryKey, real, sqliteTable, text } from "drizzle-orm/sqlite-core";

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
];
