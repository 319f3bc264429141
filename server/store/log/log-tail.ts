import { join } from "node:path";
import type { CutReason } from "@/lib/broker-calls/cuts";
import type { StoreContext } from "../context";
import type { DiskFile } from "../disk/disk";
import { usingFile } from "../disk/files";
import { makeDurableDirectory, syncFile, zeroFrom } from "../files/durable";
import { offsetFileName, parseOffsetFileName } from "../files/paths";

const COPY_BYTES = 1024 * 1024;

/** Where a log's segments lie, and how large they are. */
export type LogFiles = Pick<StoreContext, "disk" | "paths" | "geometry">;

export interface SegmentFile {
  baseOffset: number;
  sizeBytes: number;
  allocatedBytes: number;
}

export function listSegmentFiles({ disk, paths }: Pick<StoreContext, "disk" | "paths">): SegmentFile[] {
  return disk.list(paths.log).flatMap(({ name, isDirectory }) => {
    const baseOffset = isDirectory ? null : parseOffsetFileName(name);
    const stat = baseOffset === null ? null : disk.stat(paths.segment(baseOffset));
    return baseOffset !== null && stat ? [{ baseOffset, ...stat }] : [];
  });
}

async function forEachPiece(
  { disk, paths, geometry, reads }: StoreContext,
  from: number,
  to: number,
  visit: (bytes: Buffer, logOffset: number) => Promise<void>,
): Promise<void> {
  for (let logOffset = from; logOffset < to;) {
    const position = logOffset % geometry.segmentBytes;
    const lengthBytes = Math.min(COPY_BYTES, to - logOffset, geometry.segmentBytes - position);
    const path = paths.segment(logOffset - position);
    if (disk.stat(path) !== null) await visit(await reads.read(path, position, lengthBytes), logOffset);
    logOffset += lengthBytes;
  }
}

/** Copies a range of the log into `gantry/set-aside/`, whole or not at all, and returns the copy's name within the store. */
export async function setAside(context: StoreContext, from: number, to: number, reason: CutReason): Promise<string> {
  const { disk, paths, clock } = context;
  await makeDurableDirectory(disk, paths.setAside);
  let path = join(paths.setAside, `${clock.nowMs()}-${reason}-${offsetFileName(from)}`);
  while (disk.stat(path) !== null) path += "+";
  const unfinished = join(paths.setAside, "unfinished");
  await disk.remove(unfinished);
  const file = disk.open(unfinished, "create");
  try {
    await forEachPiece(context, from, to, (bytes, logOffset) => file.write(bytes, logOffset - from));
    await syncFile(file);
  } catch (error) {
    await disk.remove(unfinished);
    throw error;
  } finally {
    file.close();
  }
  disk.rename(unfinished, path);
  await disk.syncDirectory(paths.setAside);
  return paths.relative(path);
}

/** Leaves nothing after an offset, so that no old record can come back behind new ones. */
export async function eraseFrom(context: StoreContext, logOffset: number): Promise<void> {
  const { disk, paths, geometry } = context;
  for (const { baseOffset } of listSegmentFiles(context).reverse()) {
    const path = paths.segment(baseOffset);
    if (baseOffset > logOffset) await disk.remove(path);
    else if (baseOffset + geometry.segmentBytes > logOffset) {
      await zeroFrom(disk, path, logOffset - baseOffset, geometry.segmentBytes);
    }
  }
  await disk.syncDirectory(paths.log);
}

/** Calls `write` for each segment's part of a range of the log, and syncs that segment. Missing files are made. */
export async function writeSegments(
  { disk, paths, geometry }: StoreContext,
  from: number,
  to: number,
  write: (file: DiskFile, baseOffset: number, start: number, end: number) => Promise<void>,
): Promise<void> {
  for (let base = from - (from % geometry.segmentBytes); base < to; base += geometry.segmentBytes) {
    await usingFile(disk, paths.segment(base), "create", async (file) => {
      await write(file, base, Math.max(from, base), Math.min(to, base + geometry.segmentBytes));
      await syncFile(file);
    });
  }
}

/** The kernel treats pages whose sync failed in an earlier run as saved. They must be written again to be synced. */
export function rewriteAndSync(context: StoreContext, from: number, to: number): Promise<void> {
  const { segmentBytes } = context.geometry;
  return writeSegments(context, from, to, (file, base, start, end) => {
    if (file.size() !== segmentBytes) file.resize(segmentBytes);
    return forEachPiece(context, start, end, (bytes, logOffset) => file.write(bytes, logOffset - base));
  });
}
