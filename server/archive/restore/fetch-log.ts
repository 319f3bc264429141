import { usingFile } from "@/server/store/disk/files";
import { makeDurableDirectory, zeroFrom } from "@/server/store/files/durable";
import { LogCursor } from "@/server/store/log/log-cursor";
import type { LogFiles } from "@/server/store/log/log-tail";
import type { LogHistory, LogStretch } from "./log-history";
import type { RestorePlan } from "./restore-plan";

/** Where the first record that was stored after the time lies, or null. A batch has one time, and so is never split. */
function firstAfter(target: LogFiles, from: number, { toLogOffset }: LogStretch, atMs: number): number | null {
  const cursor = new LogCursor(target);
  for (let at = from; at < toLogOffset && cursor.look(at) === "record"; at += cursor.view.sizeBytes) {
    if (cursor.view.storeTimestamp > atMs) return at;
  }
  return null;
}

/** Writes a stretch, or what it has between two log offsets, into its segment's file, and syncs that. */
export function fetchStretch(
  { disk, paths, geometry: { segmentBytes } }: LogFiles,
  history: LogHistory,
  stretch: LogStretch,
  { from = 0, to = Infinity, onWritten }: { from?: number; to?: number; onWritten?: (logOffset: number) => void },
): Promise<void> {
  const baseOffset = stretch.fromLogOffset - (stretch.fromLogOffset % segmentBytes);
  return usingFile(disk, paths.segment(baseOffset), "create", async (file) => {
    file.resize(segmentBytes);
    let at = Math.max(from, stretch.fromLogOffset);
    for await (const bytes of history.read(stretch, at - stretch.fromLogOffset, to - at)) {
      await file.write(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length), at - baseOffset);
      at += bytes.length;
      onWritten?.(at);
    }
    await file.sync();
  });
}

/** Writes and syncs the segment files, and returns where the log ends. */
export async function fetchLog(
  target: LogFiles,
  { history, stretches, fromLogOffset, backup }: RestorePlan,
  atMs: number,
  onProgress: (doneBytes: number, totalBytes: number) => void,
): Promise<number> {
  const { disk, paths, geometry } = target;
  const { segmentBytes } = geometry;
  const lastEnd = stretches.at(-1)?.toLogOffset ?? fromLogOffset;
  const backedUpTo = backup?.endLogOffset ?? Infinity;
  await makeDurableDirectory(disk, paths.log);
  let cut: number | null = null;
  for (const stretch of stretches) {
    const report = (logOffset: number) => onProgress(logOffset - fromLogOffset, lastEnd - fromLogOffset);
    await fetchStretch(target, history, stretch, { onWritten: report });
    if (atMs < Infinity) cut = firstAfter(target, Math.max(backedUpTo, stretch.fromLogOffset), stretch, atMs);
    if (cut === null) continue;
    const baseOffset = cut - (cut % segmentBytes);
    await zeroFrom(disk, paths.segment(baseOffset), cut - baseOffset, segmentBytes);
    break;
  }
  await disk.syncDirectory(paths.log);
  return cut ?? lastEnd;
}
