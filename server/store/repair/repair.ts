import { basename, join } from "node:path";
import { parseRocketmqJson } from "@/server/base/rocketmq-json";
import type { StoreContext } from "../context";
import { StoreError } from "../errors";
import { removeFaults } from "../faults/fault-files";
import { isInLog } from "../faults/fault-list";
import { AsyncFileReader } from "../files/async-file-reader";
import { makeDurableDirectory, replaceFile, zeroFrom } from "../files/durable";
import { MetadataFiles } from "../files/metadata-files";
import { offsetFileName } from "../files/paths";
import { formatState } from "../files/state-file";
import { lockStore, withSettingsOfStore } from "../files/store-folder";
import { LogCursor } from "../log/log-cursor";
import { listSegmentFiles, setAside } from "../log/log-tail";
import { queueKey } from "../recovery/queue-files";
import { RecoveryReports } from "../recovery/recovery-reports";
import { releaseEngine, shutDown } from "../recovery/shutdown";
import { startEngine } from "../recovery/start-engine";
import type { AffectedRange, RepairSummary } from "../reports";
import { fetchCopy, type RemoteLog, removeFetchedCopy } from "./fetched-copy";
import { fillGap } from "./gap-filler";
import { LogCopy, type CopyRange } from "./restore-from-copy";
import { examineStore, verifyStore, type ToolOptions, type Verification } from "./verify";

/** Of its faults and files, the report of a repair keeps this many. */
const MAX_REPORTED = 50;

type LogRange = { from: number; to: number };
type ExaminedStore = Awaited<ReturnType<typeof examineStore>>;

export interface RepairOptions extends ToolOptions {
  /** A replica's store or a backup, from which damaged ranges of the log are restored. */
  copyDirectory?: string;
  /** Serves in place of `copyDirectory`. */
  remoteLog?: RemoteLog;
}

export interface RepairPlan {
  found: Verification;
  /** In order, one sentence each. */
  steps: string[];
  /** The messages that stay lost, as far as their places are known. */
  lost: AffectedRange[];
  /** The damaged ranges that no copy has. They are filled with rolled-back records. */
  unrestored: LogRange[];
  /** Some damage lies after the last checkpoint, so more may be lost than `lost` names, and those offsets used again. */
  mayLoseMore: boolean;
}

export interface RepairResult {
  outcome: "already-sound" | "declined" | "repaired";
  plan: RepairPlan;
  /** Copies of the damaged bytes, relative to the store's folder. */
  setAside: string[];
  /** A fresh verification, after a repair. */
  after: Verification | null;
}

function makePlan({ verification: found, gaps, state }: ExaminedStore, restorable: CopyRange[] = []): RepairPlan {
  const { faults } = found;
  const missingLog = faults.find(({ kind }) => kind === "missing-log");
  if (missingLog && restorable.length === 0) {
    const cure = "Put it back, name a copy of it with --from, or move the whole store away to start empty.";
    throw new StoreError("store-unusable", `${missingLog.detail} Nothing can be repaired without it. ${cure}`);
  }
  const name = ({ from, to }: LogRange) => `log offsets ${from} to ${to} (${to - from} bytes)`;
  const restoredTo = new Map(restorable.map(({ from, to }) => [from, to]));
  const left = gaps
    .map(({ from, to }) => ({ from: restoredTo.get(from) ?? from, to }))
    .filter(({ from, to }) => from < to);
  const steps = [
    ...restorable.map((range) => `Set aside ${name(range)}, and restore them from the copy.`),
    ...left.map((range) => `Set aside ${name(range)}, and fill them with rolled-back records.`),
  ];
  for (const { kind, file, lengthBytes } of faults) {
    if (kind === "segment-size" && lengthBytes === null) steps.push(`Cut ${file} to the length of a segment.`);
    if (kind === "metadata") steps.push(`Replace ${file} with its backup, if that can be read.`);
  }
  steps.push("Rebuild the queues and the key index from the log. Every sound record keeps its offsets.");
  const lost = faults.filter(isInLog).flatMap(({ logOffset, affected }) => {
    const restored = restorable.find(({ from }) => from === logOffset);
    // A damaged record may name another queue than its own, which the copy's records would not clear.
    if (restored && gaps.some(({ from, to }) => from === restored.from && to === restored.to)) return [];
    const ends = restored?.queueEnds;
    return affected
      .map((range) => ({ ...range, fromQueueOffset: Math.max(range.fromQueueOffset, ends?.get(queueKey(range)) ?? 0) }))
      .filter((range) => range.fromQueueOffset < range.toQueueOffset);
  });
  const mayLoseMore = left.some(({ to }) => to > (state?.dispatchedLogOffset ?? Infinity));
  return { found, steps, lost, unrestored: left, mayLoseMore };
}

/** If the repair is interrupted, the next start checks the whole log. */
async function markDamaged({ disk, paths }: StoreContext): Promise<void> {
  await makeDurableDirectory(disk, paths.gantry);
  disk.open(paths.damageMarker, "create").close();
  await disk.syncDirectory(paths.gantry);
}

/** Returns the copy's name, unless there were no bytes to keep. */
async function keepBytes(context: StoreContext, { from, to }: LogRange): Promise<string[]> {
  const name = await setAside(context, from, to, "damaged");
  const path = join(context.paths.root, name);
  if (context.disk.stat(path)?.sizeBytes) return [name];
  await context.disk.remove(path);
  return [];
}

async function repairLog(context: StoreContext, { gaps, state, queues }: ExaminedStore): Promise<string[]> {
  const { disk, paths, clock } = context;
  const { segmentBytes } = context.geometry;
  const saved: string[] = [];
  // The damaged bytes may be the only sign that an offset was given out.
  if (state && gaps.length > 0) await replaceFile(disk, paths.state, formatState({ ...state, queues }));
  for (const { from, to, previousTimestamp } of gaps) {
    saved.push(...(await keepBytes(context, { from, to })));
    const cursor = new LogCursor(context);
    const timestamp = previousTimestamp || (cursor.look(to) === "record" ? cursor.view.storeTimestamp : clock.nowMs());
    await fillGap(context, from, to, timestamp);
  }
  for (const { baseOffset, sizeBytes } of listSegmentFiles(context)) {
    if (sizeBytes <= segmentBytes) continue;
    const excess = await context.reads.read(paths.segment(baseOffset), segmentBytes, sizeBytes - segmentBytes);
    const path = join(paths.setAside, `${clock.nowMs()}-excess-${offsetFileName(baseOffset)}`);
    await replaceFile(disk, path, excess);
    saved.push(paths.relative(path));
    await zeroFrom(disk, paths.segment(baseOffset), segmentBytes, segmentBytes);
  }
  return saved;
}

async function repairConfigFile(context: StoreContext, name: string): Promise<void> {
  const { disk, paths, clock } = context;
  const files = new MetadataFiles(context, () => {});
  const { value } = files.load(name, (text) => ({ text, parsed: parseRocketmqJson(text) }));
  if (value) return files.save(name, value.text);
  await makeDurableDirectory(disk, paths.setAside);
  disk.rename(join(paths.root, name), join(paths.setAside, `${clock.nowMs()}-${basename(name)}`));
}

function summarize(
  { faults }: Verification,
  left: ExaminedStore,
  restored: CopyRange[],
  saved: string[],
): RepairSummary {
  const { gaps } = left;
  const { lost, mayLoseMore } = makePlan(left);
  const bytesIn = (ranges: LogRange[]) => ranges.reduce((sum, { from, to }) => sum + to - from, 0);
  return {
    faultCount: faults.length,
    faults: faults
      .slice(0, MAX_REPORTED)
      .map((fault) => ({ ...fault, affected: fault.affected.slice(0, MAX_REPORTED) })),
    lostMessages: lost.reduce((sum, range) => sum + range.toQueueOffset - range.fromQueueOffset, 0),
    lost: lost.slice(0, MAX_REPORTED),
    mayLoseMore,
    restoredBytes: bytesIn(restored),
    filledRanges: gaps.length,
    filledBytes: bytesIn(gaps),
    setAside: saved.slice(0, MAX_REPORTED),
  };
}

async function rebuild(options: ToolOptions, found: Verification, repair: RepairSummary): Promise<void> {
  const repairedBeforeLogOffset = found.faults.some(isInLog) ? found.maxLogOffset : 0;
  const { engine, checkpointer, report } = await startEngine({ ...options, isThorough: true, repairedBeforeLogOffset });
  if (report.outcome === "damaged") return releaseEngine(engine);
  for (const writer of ["broker", "verify"] as const) await removeFaults(engine.context, writer);
  const reports = new RecoveryReports(engine.context, { ...report, repair });
  reports.addNote({
    kind: "repaired",
    detail: `"gantry repair" ran. Faults: ${repair.faultCount}. Messages lost: ${repair.mayLoseMore ? "at least " : ""}${repair.lostMessages}.`,
  });
  await shutDown(engine, checkpointer, reports.metadata);
}

/** Holds the store's lock throughout, and changes nothing until `confirm` has agreed to the plan. */
export async function repairStore(
  { copyDirectory, remoteLog, ...given }: RepairOptions,
  confirm: (plan: RepairPlan) => Promise<boolean> | boolean,
): Promise<RepairResult> {
  const options = withSettingsOfStore(given);
  const { disk } = options;
  const lock = await lockStore(disk, options.directory);
  try {
    const examined = await examineStore(options);
    const { verification, gaps, deletions } = examined;
    const context = { ...examined.context, disk, reads: new AsyncFileReader(disk) };
    const local = copyDirectory === undefined ? null : new LogCopy(context, copyDirectory, deletions);
    const copy = remoteLog ? await fetchCopy(context, remoteLog, gaps, deletions) : local;
    const restorable = gaps.flatMap((gap) => copy?.find(gap) ?? []);
    const plan = makePlan(examined, restorable);
    if (verification.sound)
      return { outcome: "already-sound", plan: { ...plan, steps: [] }, setAside: [], after: null };
    if (!(await confirm(plan))) return { outcome: "declined", plan, setAside: [], after: null };
    await markDamaged(context);
    const saved: string[] = [];
    for (const range of restorable) {
      saved.push(...(await keepBytes(context, range)));
      await copy?.restore(range);
    }
    const left = restorable.length > 0 ? await examineStore(options) : examined;
    saved.push(...(await repairLog(context, left)));
    for (const { file } of verification.faults) if (file.startsWith("config/")) await repairConfigFile(context, file);
    await rebuild(options, left.verification, summarize(verification, left, restorable, saved));
    return { outcome: "repaired", plan, setAside: saved, after: await verifyStore(options) };
  } finally {
    if (remoteLog) await removeFetchedCopy(disk, options.directory).finally(() => lock.release());
    else lock.release();
  }
}
