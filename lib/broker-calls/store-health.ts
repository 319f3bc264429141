import { z } from "zod";
import { defineCall } from "./define";
import { positionsSchema } from "./segments";

const nullableNumber = z.number().nullable();
const percentilesSchema = z.object({
  count: z.number(),
  p50: nullableNumber,
  p99: nullableNumber,
  max: nullableNumber,
});

const flushStatusSchema = z.object({
  writePath: z.enum(["mapped", "sync", "transient", "plain"]),
  isSyncFlush: z.boolean(),
  replication: z
    .enum(["none", "async", "sync", "behind", "slave"])
    .describe("`behind` is `sync` with no replica keeping up"),
  replicas: z.number(),
  flushIntervalMs: z.number(),
  positions: positionsSchema,
  unflushedAgeMs: z.number(),
  syncTimeMs: percentilesSchema.describe("Since the broker started"),
  atRiskBytes: z
    .object({ processDies: z.number(), powerFails: z.number(), diskDies: z.number() })
    .describe("Acknowledged bytes that this broker would lose"),
});
export type FlushStatus = z.infer<typeof flushStatusSchema>;

export const flushStatusCall = defineCall({
  code: 28210,
  name: "store.flush",
  access: "read",
  input: z.object({}),
  output: flushStatusSchema,
});

export const storeStateSchema = z.enum(["writable", "disk-full", "read-only", "damaged", "closed"]);

const faultSchema = z.object({
  kind: z.string(),
  file: z.string(),
  position: nullableNumber,
  logOffset: nullableNumber,
  lengthBytes: nullableNumber,
  detail: z.string(),
  affected: z.array(
    z.object({ topic: z.string(), queueId: z.number(), fromQueueOffset: z.number(), toQueueOffset: z.number() }),
  ),
});
export type StoreFault = z.infer<typeof faultSchema>;

const startReportSchema = z.object({
  startedAtMs: z.number(),
  durationMs: z.number(),
  previousStop: z.enum(["new", "clean", "crash"]),
  lastWriter: z.enum(["none", "gantry", "rocketmq"]),
  outcome: z.enum(["sound", "recovered", "damaged"]),
  minLogOffset: z.number(),
  maxLogOffset: z.number(),
  checkedBytes: z.number(),
  checkedRecords: z.number(),
  queueEntriesAdded: z.number(),
  queueEntriesRemoved: z.number(),
  indexEntriesAdded: z.number(),
  trimmed: z.object({ logOffset: z.number(), lengthBytes: z.number(), savedAs: z.string() }).nullable(),
  notes: z.array(z.object({ kind: z.string(), detail: z.string() })),
  faults: z.array(faultSchema),
});
export type StartReport = z.infer<typeof startReportSchema>;

const recoverySchema = z.object({
  directory: z.string(),
  state: storeStateSchema,
  cause: z.string().nullable(),
  faults: z.array(faultSchema),
  reports: z.array(startReportSchema).describe("Newest first"),
});
export type Recovery = z.infer<typeof recoverySchema>;

export const recoveryCall = defineCall({
  code: 28211,
  name: "store.recovery",
  access: "read",
  input: z.object({}),
  output: recoverySchema,
});
