import { readInt32, readInt64 } from "@/server/message/bytes";
import { At, isRecordMagic, MAX_RECORD_BYTES, MIN_RECORD_BYTES } from "@/server/message/record-layout";
import { RecordView } from "@/server/message/record-view";
import { decodeMessage, type StoredMessage } from "@/server/message/stored-message";
import type { PullRequest, PullResult } from "@/server/store/queries";
import type { ArchiveDependencies } from "../dependencies";
import { objectBad } from "../errors";
import { type ArchivedEntry, BLOCK_BYTES, segmentFolder } from "../format/segment-format";
import type { ArchivedQueues } from "./archived-queues";
import type { BlockCache } from "./block-cache";
import { ReadAhead } from "./read-ahead";

/** As on the disk, a filtered pull looks at no more entries than this. */
const MAX_SCANNED_ENTRIES = 800;
/** Bounds what one pull fetches when its messages lie far apart. */
const MAX_SPREAD_BLOCKS = 64;

export type ArchivedPull = Pick<
  PullResult,
  "nextQueueOffset" | "messageCount" | "sizeBytes" | "endLogOffset" | "slices" | "hold"
>;

/** The entries whose records a pull must read, and where it ends if it takes them all. */
function choose({ filter, maxMessages, maxBytes }: PullRequest, entries: ArchivedEntry[]) {
  const chosen: ArchivedEntry[] = [];
  let [sizeBytes, blocks, lastBlock] = [0, 0, -1];
  for (const entry of entries) {
    if (entry.isLost || filter?.acceptsTagCode?.(entry.tagCode) === false) continue;
    const isFull = filter?.acceptsRecord
      ? false
      : chosen.length >= maxMessages || sizeBytes + entry.sizeBytes > maxBytes;
    if (chosen.length > 0 && (isFull || blocks >= MAX_SPREAD_BLOCKS)) return { chosen, endOffset: entry.queueOffset };
    const endBlock = Math.floor((entry.logOffset + entry.sizeBytes) / BLOCK_BYTES);
    blocks += endBlock - Math.max(lastBlock, Math.floor(entry.logOffset / BLOCK_BYTES) - 1);
    lastBlock = endBlock;
    sizeBytes += entry.sizeBytes;
    chosen.push(entry);
  }
  return { chosen, endOffset: entries.at(-1)!.queueOffset + 1 };
}

/** Reads records from the segments that have left the disk. Their blocks' checksums have been checked. */
export class ArchivedMessages {
  private readonly view = new RecordView();
  private readonly readAhead: ReadAhead;

  constructor(
    private readonly dependencies: ArchiveDependencies,
    private readonly queues: ArchivedQueues,
    private readonly cache: BlockCache,
  ) {
    this.readAhead = new ReadAhead(dependencies, queues, cache);
  }

  /** Null if the archive has nothing from the offset on. A pull ends with its segment. */
  async pull(request: PullRequest): Promise<ArchivedPull | null> {
    const { topic, queueId, queueOffset, filter, maxBytes } = request;
    const maxMessages = Math.max(1, request.maxMessages);
    const scanned = filter ? Math.max(MAX_SCANNED_ENTRIES, maxMessages) : maxMessages;
    const window = await this.queues.window(topic, queueId, queueOffset, scanned);
    if (!window) return null;
    const { baseOffset, name } = window.segment;
    const { chosen, endOffset } = choose(request, window.entries);
    const { buffers, release, hold } = await this.cache.borrow(
      window,
      chosen.map(({ logOffset, sizeBytes }) => [logOffset - baseOffset, sizeBytes]),
    );
    // As on the disk, the slices last until the caller yields, unless it holds them.
    this.dependencies.clock.afterTurn(release);
    const result: ArchivedPull = {
      hold,
      nextQueueOffset: endOffset,
      messageCount: 0,
      sizeBytes: 0,
      endLogOffset: 0,
      slices: [],
    };
    for (let index = 0; index < chosen.length; index++) {
      const [{ queueOffset: next, logOffset, sizeBytes }, record] = [chosen[index]!, buffers[index]!];
      if (result.messageCount >= maxMessages || (result.messageCount > 0 && result.sizeBytes + sizeBytes > maxBytes)) {
        result.nextQueueOffset = next;
        break;
      }
      if (readInt64(record, At.LOG_OFFSET) !== logOffset) throw objectBad(segmentFolder(name));
      result.endLogOffset = logOffset + sizeBytes;
      if (filter?.acceptsRecord && !(this.look(record) && filter.acceptsRecord(this.view))) continue;
      result.slices.push(record);
      result.messageCount++;
      result.sizeBytes += sizeBytes;
    }
    this.readAhead.notePull(request, result.nextQueueOffset);
    return result;
  }

  /** A body can contain bytes that look like a record. So a record counts only if its queue entry points at it. */
  async messageAt(logOffset: number): Promise<StoredMessage | null> {
    const segment = Number.isSafeInteger(logOffset) ? this.dependencies.catalog.segmentAt(logOffset) : undefined;
    if (!segment) return null;
    const open = await this.cache.open(segment);
    const position = logOffset - segment.baseOffset;
    const leftBytes = open.directory.logBytes - position;
    if (leftBytes < MIN_RECORD_BYTES) return null;
    const head = await this.cache.read(open, position, MIN_RECORD_BYTES);
    const sizeBytes = readInt32(head, At.SIZE);
    const isRecord = isRecordMagic(readInt32(head, At.MAGIC)) && readInt64(head, At.LOG_OFFSET) === logOffset;
    if (!isRecord || sizeBytes < MIN_RECORD_BYTES || sizeBytes > Math.min(MAX_RECORD_BYTES, leftBytes)) return null;
    const view = new RecordView();
    if (view.moveTo(await this.cache.read(open, position, sizeBytes))) return null;
    const entry = await this.queues.entryIn(open, view.topic, view.queueId, view.queueOffset);
    return entry?.logOffset === logOffset && !entry.isLost ? decodeMessage(view) : null;
  }

  async readLog(logOffset: number, lengthBytes: number): Promise<Buffer> {
    const segment = this.dependencies.catalog.segmentAt(logOffset);
    if (!segment) return Buffer.alloc(0);
    const open = await this.cache.open(segment);
    const position = logOffset - segment.baseOffset;
    return this.cache.read(open, position, Math.max(0, Math.min(lengthBytes, open.directory.logBytes - position)));
  }

  private look({ buffer, byteOffset, length }: Uint8Array): boolean {
    return this.view.moveTo(Buffer.from(buffer, byteOffset, length)) === null;
  }
}
