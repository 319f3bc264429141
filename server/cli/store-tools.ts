import { SingleBar } from "cli-progress";
import { systemClock } from "@/server/base/clock";
import { silentLogger } from "@/server/base/log";
import { defaultSettings } from "@/server/config/table";
import { systemDisk } from "@/server/store/disk/system-disk";
import type { ToolOptions, Verification } from "@/server/store/forensics/verify";
import { describeFault } from "@/server/store/health";
import type { QueueRange } from "@/server/store/reports";

const PHASE_NAMES = { records: "Records", entries: "Queues and index" };
const MAX_LISTED_RANGES = 20;

/** Runs a tool on a store, with a progress bar on standard error. `endBar` clears it before a question. */
export async function withStoreTool<Result>(
  directory: string,
  logDirectory: string | undefined,
  run: (options: ToolOptions, endBar: () => void) => Promise<Result>,
): Promise<Result> {
  const format = "{phase} {bar} {percentage}%";
  const bar = new SingleBar({ format, stream: process.stderr, clearOnComplete: true, noTTYOutput: true });
  const onProgress: ToolOptions["onProgress"] = (phase, doneBytes, totalBytes) => {
    const payload = { phase: PHASE_NAMES[phase] };
    if (!bar.isActive) bar.start(totalBytes, doneBytes, payload);
    bar.setTotal(totalBytes);
    bar.update(doneBytes, payload);
  };
  const settings = { ...defaultSettings(), storePathCommitLog: logDirectory ?? "" };
  const options = { directory, settings, disk: systemDisk(), clock: systemClock, logger: silentLogger, onProgress };
  try {
    return await run(options, () => bar.stop());
  } finally {
    bar.stop();
  }
}

export function formatRanges(ranges: QueueRange[]): string {
  const listed = ranges.slice(0, MAX_LISTED_RANGES).map(({ topic, queueId, fromQueueOffset, toQueueOffset }) => {
    const isOne = toQueueOffset - fromQueueOffset === 1;
    return `${topic}/${queueId} ${isOne ? `offset ${fromQueueOffset}` : `offsets ${fromQueueOffset} to ${toQueueOffset - 1}`}`;
  });
  const more = ranges.length - listed.length;
  return listed.join(", ") + (more > 0 ? ` and ${more} more` : "");
}

export function formatVerification(found: Verification): string {
  const count = (value: number) => value.toLocaleString("en");
  const lines = [
    `${found.directory}: log offsets ${found.minLogOffset} to ${found.maxLogOffset}`,
    `Checked ${count(found.records)} records, ${count(found.queueEntries)} entries in ${count(found.queues)} queues, ` +
      `and ${count(found.indexEntries)} index entries.`,
    ...found.notes,
  ];
  for (const fault of found.faults) {
    lines.push(`  ${describeFault(fault)}`);
    if (fault.affected.length > 0) lines.push(`    Affects ${formatRanges(fault.affected)}.`);
  }
  const faults = found.faults.length === 1 ? "1 fault" : `${count(found.faults.length)} faults`;
  return [...lines, found.sound ? "The store is sound." : `The store is damaged: ${faults}.`].join("\n");
}
