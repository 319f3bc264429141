/*
 * An archived segment is a folder. Its data is cut into parts, named by their number:
 *
 *   the segment's bytes, up to and with its end marker
 *   zeros up to the next block, so that entries can be read without the log's last part. Some segments have none.
 *   each queue's entries: position in the segment (4), size (4; 0 if lost), tag code (4), store time (8)
 *   the keys, sorted: Java hash of the key (4, unsigned), position in the segment (4)
 *
 * Its directory says where these lie, and has a CRC-32 for each block of the data.
 */
import { z } from "zod";
import { readInt32, readInt64, writeInt32, writeInt64 } from "@/server/message/bytes";
import type { QueueEntry } from "@/server/store/queries";
import { SEGMENTS_FOLDER } from "./manifest";
import { FORMAT_VERSION } from "./packed-json";

export const BLOCK_BYTES = 64 * 1024;
export const PART_BLOCKS = 128;
export const PART_BYTES = PART_BLOCKS * BLOCK_BYTES;
export const KEY_BYTES = 8;
export const KEYS_A_PAGE = 4096;

export const segmentFolder = (name: string) => `${SEGMENTS_FOLDER}/${name}`;
export const partKey = (name: string, part: number) => `${segmentFolder(name)}/${String(part).padStart(4, "0")}`;
export const directoryKey = (name: string) => `${segmentFolder(name)}/directory.json.gz`;

/** One queue's messages in one segment. */
export interface QueueRun {
  topic: string;
  queueId: number;
  from: number;
  to: number;
  lastLogEnd: number;
}

const count = z.number().min(0);
/** Queue id, first offset, end offset, where its entries start in the data. */
const runPlaceSchema = z.tuple([count, count, count, count]);
export type RunPlace = z.infer<typeof runPlaceSchema>;

export const directorySchema = z.object({
  version: z.literal(FORMAT_VERSION),
  name: z.string(),
  logBytes: count,
  sizeBytes: count,
  /** A queue without a message here is listed too, with an empty range, so that a search knows which way to go on. */
  topics: z.array(z.tuple([z.string(), z.array(runPlaceSchema)])),
  /** Topic, records, bytes. It counts every record, also those that are in no queue. */
  contents: z.array(z.tuple([z.string(), count, count])),
  keysAt: count,
  /** The first hash of each page of keys. */
  keyPages: z.array(count),
  /** Four bytes for each block, in base64. */
  checksums: z.string(),
});
export type DirectoryFile = z.infer<typeof directorySchema>;

export interface SegmentDirectory extends Omit<DirectoryFile, "topics" | "checksums"> {
  topics: Map<string, RunPlace[]>;
  checksums: Uint8Array;
}

export function openDirectory(file: DirectoryFile): SegmentDirectory {
  return { ...file, topics: new Map(file.topics), checksums: new Uint8Array(Buffer.from(file.checksums, "base64")) };
}

/** Blocks within one part. */
export interface BlockRange {
  name: string;
  /** Of the segment's whole data. */
  sizeBytes: number;
  firstBlock: number;
  /** Four bytes for each block that is wanted. */
  checksums: Uint8Array;
}

export function blockRange(directory: SegmentDirectory, firstBlock: number, endBlock: number): BlockRange {
  const { name, sizeBytes, checksums } = directory;
  return { name, sizeBytes, firstBlock, checksums: checksums.slice(firstBlock * 4, endBlock * 4) };
}

export function placeOfQueue({ topics }: SegmentDirectory, topic: string, queueId: number): RunPlace | undefined {
  return topics.get(topic)?.find((place) => place[0] === queueId);
}

export interface ArchivedEntry extends QueueEntry {
  storeTimestamp: number;
}

export function writeArchivedEntry(bytes: Buffer, at: number, baseOffset: number, entry: QueueEntry, timeMs: number) {
  writeInt32(bytes, at, entry.logOffset - baseOffset);
  writeInt32(bytes, at + 4, entry.isLost ? 0 : entry.sizeBytes);
  writeInt32(bytes, at + 8, entry.tagCode);
  writeInt64(bytes, at + 12, timeMs);
}

export function readArchivedEntry(
  bytes: Uint8Array,
  at: number,
  baseOffset: number,
  queueOffset: number,
): ArchivedEntry {
  const sizeBytes = readInt32(bytes, at + 4);
  return {
    queueOffset,
    logOffset: baseOffset + readInt32(bytes, at),
    sizeBytes,
    tagCode: readInt32(bytes, at + 8),
    isLost: sizeBytes === 0,
    storeTimestamp: readInt64(bytes, at + 12),
  };
}
