import { ensure, newMap } from "@/server/base/maps";
import { freeNow } from "@/server/base/node-internals";
import { END_MARKER_BYTES } from "@/server/message/record-layout";
import type { Disk } from "@/server/store/disk/disk";
import { StorePaths } from "@/server/store/files/paths";
import { LogCursor } from "@/server/store/log/log-cursor";
import type { LocalStore, StoreGeometry } from "@/server/store/store";
import { ArchiveError } from "../errors";
import { FORMAT_VERSION, packJson } from "../format/packed-json";
import {
  type DirectoryFile,
  directoryKey,
  KEY_BYTES,
  KEYS_A_PAGE,
  type RunPlace,
  type QueueRun,
} from "../format/segment-format";
import type { ObjectStore } from "../objects/object-store";
import { HEAD_BYTES, headOf } from "../write/continuity";
import { PartWriter, putVerified } from "./part-writer";
import { SegmentEntries } from "./segment-entries";

export interface SegmentUpload {
  name: string;
  baseOffset: number;
  logDirectory: string;
  geometry: StoreGeometry;
  isIndexing: boolean;
  /** Of the queues that are archived. */
  queueStarts: ReturnType<LocalStore["queueStarts"]>;
  /** Where the archived queues end before this segment. */
  queueEnds: [topic: string, queueId: number, endOffset: number][];
}

export interface UploadedSegment {
  sizeBytes: number;
  firstStoreTimestamp: number;
  lastStoreTimestamp: number;
  nextHead: number;
  runs: QueueRun[];
}

const cursorOn = (disk: Disk, { logDirectory, geometry }: SegmentUpload) =>
  new LogCursor({ disk, geometry, paths: new StorePaths(logDirectory, logDirectory) });

/** For a record, the cursor's view is then on it. */
function requireSound(cursor: LogCursor, logOffset: number): "record" | "end-marker" {
  const found = cursor.look(logOffset);
  if (found === "end-marker" || (found === "record" && !cursor.view.checkContent())) return found;
  const cause = `The log is damaged at offset ${logOffset}, so its segment cannot be archived. Run "gantry repair".`;
  throw new ArchiveError("bad-segment", cause, logOffset);
}

/** The record after the segment identifies the log. With a damaged one's head, the repaired log would count as another. */
function readNextHead(disk: Disk, upload: SegmentUpload): number {
  const cursor = cursorOn(disk, upload);
  const logOffset = cursor.segmentEnd(upload.baseOffset);
  requireSound(cursor, logOffset);
  return headOf(cursor.bytes(logOffset, HEAD_BYTES));
}

/** What is uploaded is the very bytes whose checksums were checked, so damage never enters the archive. */
async function copyRecords(disk: Disk, upload: SegmentUpload, parts: PartWriter, entries: SegmentEntries) {
  const cursor = cursorOn(disk, upload);
  const { view } = cursor;
  let [firstStoreTimestamp, lastStoreTimestamp] = [0, 0];
  let chunk: Buffer | undefined;
  for (let at = upload.baseOffset; ; at += view.sizeBytes) {
    if (requireSound(cursor, at) === "end-marker") {
      await parts.write(cursor.bytes(at, END_MARKER_BYTES));
      return { firstStoreTimestamp, lastStoreTimestamp };
    }
    // The cursor has read on, and nothing refers to the bytes that it has left.
    if (chunk && chunk !== view.bytes) freeNow(chunk);
    chunk = view.bytes;
    firstStoreTimestamp ||= view.storeTimestamp;
    lastStoreTimestamp = Math.max(lastStoreTimestamp, view.storeTimestamp);
    entries.add(view);
    const writing = parts.write(view.bytes, view.start, view.end);
    if (writing) await writing;
  }
}

async function copyQueues({ queueEnds }: SegmentUpload, parts: PartWriter, entries: SegmentEntries) {
  const places = new Map<string, Map<number, RunPlace>>();
  const place = (topic: string, queue: RunPlace) =>
    ensure(places, topic, newMap<number, RunPlace>).set(queue[0], queue);
  for (const [topic, queueId, endOffset] of queueEnds) place(topic, [queueId, endOffset, endOffset, 0]);
  const runs: QueueRun[] = [];
  for (const { topic, queueId, minOffset: from, endOffset: to, lastLogEnd, tail } of entries.queues()) {
    place(topic, [queueId, from, to, parts.sizeBytes]);
    runs.push({ topic, queueId, from, to, lastLogEnd });
    await parts.write(tail.slice(from, to));
  }
  const topics: DirectoryFile["topics"] = Array.from(places, ([topic, queues]) => [topic, [...queues.values()]]);
  return { runs, topics };
}

/** Resolves once every object has been read back. The segment is archived only when a manifest names it. */
export async function uploadSegment(objects: ObjectStore, disk: Disk, upload: SegmentUpload): Promise<UploadedSegment> {
  const { name } = upload;
  const nextHead = readNextHead(disk, upload);
  const parts = new PartWriter(objects, name);
  const entries = new SegmentEntries(upload.baseOffset, upload.queueStarts, upload.isIndexing);
  try {
    const times = await copyRecords(disk, upload, parts, entries);
    const logBytes = parts.sizeBytes;
    await parts.endBlock();
    const { runs, topics } = await copyQueues(upload, parts, entries);
    const [keysAt, keys] = [parts.sizeBytes, entries.sortedKeys()];
    const keyPages: number[] = [];
    for (let at = 0; at < keys.length; at += KEYS_A_PAGE * KEY_BYTES) keyPages.push(keys.readUInt32BE(at));
    await parts.write(keys);
    const checksums = (await parts.end()).toString("base64");
    const { sizeBytes } = parts;
    const contents = [...entries.contents.values()];
    const places = { logBytes, sizeBytes, topics, keysAt, keyPages };
    const directory: DirectoryFile = { version: FORMAT_VERSION, name, ...places, contents, checksums };
    await putVerified(objects, directoryKey(name), packJson(directory));
    await parts.verified();
    return { ...times, sizeBytes, nextHead, runs };
  } finally {
    await parts.settle();
  }
}
