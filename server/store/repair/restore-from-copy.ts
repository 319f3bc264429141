import { join } from "node:path";
import type { RecordView } from "@/server/message/record-view";
import { isQueued } from "@/server/message/sys-flag";
import type { StoreContext } from "../context";
import { StoreError } from "../errors";
import { makeDurableDirectory } from "../files/durable";
import { StorePaths } from "../files/paths";
import { LogCursor } from "../log/log-cursor";
import { listSegmentFiles, writeSegments } from "../log/log-tail";
import type { LogGap } from "../recovery/log-check";
import { entryOnDisk, queueKey } from "../recovery/queue-files";

const COPY_BYTES = 1024 * 1024;

/** Log offsets. `to` is short of the gap's end if the copy is older, or damaged there too. */
export interface CopyRange {
  from: number;
  to: number;
  /** By queue, the offset after its last message in the range. */
  queueEnds: Map<string, number>;
}

/** The log of a replica or a backup. It has the same bytes at the same offsets, and is only read. */
export class LogCopy {
  private readonly cursor: LogCursor;

  /** `directory` is a store, or a folder of segments. */
  constructor(
    private readonly context: StoreContext,
    directory: string,
    private readonly deletions: ReadonlyMap<string, number>,
    private readonly name = directory,
  ) {
    const { disk, geometry } = context;
    const isStore = disk.stat(join(directory, "commitlog")) !== null;
    const files = { disk, geometry, paths: new StorePaths(directory, isStore ? "" : directory) };
    if (!disk.stat(directory)?.isDirectory || listSegmentFiles(files).length === 0) {
      throw new StoreError("store-unusable", `${directory} holds no commit log to restore from. Nothing was changed.`);
    }
    this.cursor = new LogCursor(files);
  }

  /** How much of a gap the copy can fill. Throws if it is not a copy of this log. */
  find({ from, to, previousLogOffset }: LogGap): CopyRange | null {
    const { cursor } = this;
    const neighbours = [previousLogOffset, to].flatMap((at) => (at === null ? [] : (this.matchesAt(at) ?? [])));
    let isProven = neighbours.length === 0 || neighbours.includes(true);
    const queueEnds = new Map<string, number>();
    let at = from;
    while (at < to) {
      const stop = cursor.look(at);
      const isRecord = stop === "record" && cursor.view.checkContent() === null;
      if (!isRecord && stop !== "end-marker") break;
      const end = isRecord ? at + cursor.view.sizeBytes : cursor.segmentEnd(at);
      if (end > to) throw this.notThisLog(at);
      if (isRecord && this.isInItsQueue(cursor.view)) isProven = true;
      if (isRecord && isQueued(cursor.view.sysFlag)) queueEnds.set(queueKey(cursor.view), cursor.view.queueOffset + 1);
      at = end;
    }
    // No check has found a difference, and the copy's records end exactly where the store's records go on.
    if (at === to) isProven = true;
    return isProven && at > from ? { from, to: at, queueEnds } : null;
  }

  async restore({ from, to }: CopyRange): Promise<void> {
    const { disk, paths } = this.context;
    await makeDurableDirectory(disk, paths.log);
    await writeSegments(this.context, from, to, async (file, base, start, end) => {
      for (let at = start; at < end; at += COPY_BYTES) {
        await file.write(this.cursor.bytes(at, Math.min(COPY_BYTES, end - at)), at - base);
      }
    });
    await disk.syncDirectory(paths.log);
  }

  /** Null if the store has no sound record there, and false if the copy has none. */
  private matchesAt(logOffset: number): boolean | null {
    const [own, copied] = [new LogCursor(this.context), this.cursor].map((cursor) => {
      const isSound = cursor.look(logOffset) === "record" && cursor.view.checkContent() === null;
      return isSound ? cursor.bytes(logOffset, cursor.view.sizeBytes) : null;
    });
    if (own && copied && !own.equals(copied)) throw this.notThisLog(logOffset);
    return own ? Boolean(copied) : null;
  }

  /** False if the store's own queue has no entry for it. */
  private isInItsQueue(record: RecordView): boolean {
    if (!isQueued(record.sysFlag) || record.logOffset < (this.deletions.get(record.topic) ?? 0)) return false;
    const { logOffset, sizeBytes, isLost } = entryOnDisk(this.context, record, record.queueOffset);
    if (sizeBytes <= 0 || isLost) return false;
    if (logOffset !== record.logOffset || sizeBytes !== record.sizeBytes) throw this.notThisLog(record.logOffset);
    return true;
  }

  private notThisLog(logOffset: number): StoreError {
    const problem = `${this.name} is not a copy of this log: the two differ at log offset ${logOffset}.`;
    return new StoreError("store-unusable", `${problem} Nothing was changed.`);
  }
}
