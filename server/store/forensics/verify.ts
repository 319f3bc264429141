import { errorMessage } from "@/server/base/errors";
import { parseRocketmqJson } from "@/server/base/rocketmq-json";
import type { StoreContext } from "../context";
import { readWholeFile } from "../disk/files";
import type { Progress } from "../recovery/examine";
import { startEngine, type Started } from "../recovery/start-engine";
import type { Fault, RecoveryReport } from "../reports";
import { releaseEngine } from "../shutdown";
import type { StoreGeometry, StoreOptions } from "../store";
import { withSettingsOfStore } from "../store-folder";

export interface ToolOptions extends Omit<StoreOptions, "role" | "readOnly"> {
  onProgress?: Progress;
}

export interface Verification {
  directory: string;
  /** What a crash leaves behind, and the next start cures, is sound. It is listed under `notes`. */
  sound: boolean;
  previousStop: RecoveryReport["previousStop"];
  lastWriter: RecoveryReport["lastWriter"];
  geometry: StoreGeometry;
  minLogOffset: number;
  maxLogOffset: number;
  records: number;
  queues: number;
  queueEntries: number;
  indexEntries: number;
  faults: Fault[];
  notes: string[];
}

function metadataFault(file: string, detail: string): Fault {
  return { kind: "metadata", file, position: null, logOffset: null, lengthBytes: null, detail, affected: [] };
}

function checkConfigFiles({ disk, paths }: StoreContext): Fault[] {
  return disk.list(`${paths.root}/config`).flatMap(({ name, isDirectory }) => {
    if (isDirectory || !name.endsWith(".json")) return [];
    try {
      parseRocketmqJson(readWholeFile(disk, `${paths.root}/config/${name}`) ?? "");
      return [];
    } catch (error) {
      return metadataFault(`config/${name}`, `It cannot be read: ${errorMessage(error)}`);
    }
  });
}

function describeRecovery({ report, curedFaults }: Started): string[] {
  const torn = report.notes.flatMap(({ kind, detail }) => (kind === "tail-trimmed" ? detail : []));
  if (report.previousStop !== "crash") return torn;
  const notes = ["The broker was not stopped cleanly, or is still running. Its next start will recover."];
  if (report.queueEntriesAdded > 0 && curedFaults.length === 0 && report.faults.length === 0) {
    notes.push(`${report.queueEntriesAdded} records are in the log and not yet in their queues.`);
  }
  return [...notes, ...torn];
}

/** Recovers the whole store in memory. Whatever that has to change, and no crash explains, is a fault. */
export async function examineStore(options: ToolOptions) {
  const started = await startEngine({ ...withSettingsOfStore(options), readOnly: true, isThorough: true });
  const { engine, report, survey, plan, curedFaults } = started;
  const { context, table, index } = engine;
  const stateFaults = survey.isStateBad ? [metadataFault("gantry/state.json", "It does not match its checksum.")] : [];
  const faults = [...report.faults, ...curedFaults, ...stateFaults, ...checkConfigFiles(context)];
  table.recount();
  const verification: Verification = {
    directory: context.paths.root,
    sound: faults.length === 0,
    previousStop: report.previousStop,
    lastWriter: report.lastWriter,
    geometry: context.geometry,
    minLogOffset: report.minLogOffset,
    maxLogOffset: report.maxLogOffset,
    records: report.checkedRecords,
    queues: [...table.all()].length,
    queueEntries: table.entryCount,
    indexEntries: index.files.reduce((sum, file) => sum + file.entries, 0),
    faults,
    notes: describeRecovery(started),
  };
  await releaseEngine(engine);
  return { verification, gaps: plan.log.gaps, context };
}

/** Checks every record, queue entry and index entry. It takes no lock and changes no byte. */
export async function verifyStore(options: ToolOptions): Promise<Verification> {
  return (await examineStore(options)).verification;
}
