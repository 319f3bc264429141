import { firstIndexWhere } from "../catalog";
import { type Backup, lastRecordOf, type LogPart } from "../format/backup-format";
import type { ArchivedSegment, Manifest } from "../format/manifest";
import { BLOCK_BYTES, blockRange, PART_BLOCKS } from "../format/segment-format";
import type { Transfers } from "../transfer/transfers";
import { HEAD_BYTES, headOf } from "../write/continuity";

/** Whole records of one segment: all of an archived one, or a part of a backup's tail. */
export interface LogStretch {
  fromLogOffset: number;
  toLogOffset: number;
  firstStoreTimestamp: number;
  source: ArchivedSegment | LogPart;
}

/** One history of the log: the archived segments, and a backup's tail if that continues them. */
export class LogHistory {
  readonly stretches: LogStretch[];

  constructor(
    private readonly transfers: Transfers,
    manifest: Manifest | null,
    tail: LogPart[],
  ) {
    const { segments = [], segmentBytes = 0, endLogOffset = tail[0]?.fromLogOffset ?? 0 } = manifest ?? {};
    const later = tail.filter(({ fromLogOffset }) => fromLogOffset >= endLogOffset);
    const head = manifest?.nextHead ?? later[0]?.firstHead;
    const isNext = later[0]?.fromLogOffset === endLogOffset && later[0].firstHead === head;
    this.stretches = [
      ...segments.map((source) => {
        const { baseOffset, firstStoreTimestamp } = source;
        return { fromLogOffset: baseOffset, toLogOffset: baseOffset + segmentBytes, firstStoreTimestamp, source };
      }),
      ...(isNext ? later : []).map((source) => ({ ...source, source })),
    ];
  }

  /** As far as the log goes on from there without a gap. */
  from(logOffset: number): LogStretch[] {
    const run: LogStretch[] = [];
    for (const stretch of this.stretches.slice(this.indexAt(logOffset))) {
      if (stretch.fromLogOffset !== (run.at(-1)?.toLogOffset ?? logOffset)) break;
      run.push(stretch);
    }
    return run;
  }

  /** Whether all the log that the backup needs is here, and is the very one that it saw. */
  async holds(backup: Backup): Promise<boolean> {
    const { fromLogOffset, endLogOffset } = backup;
    if ((this.from(fromLogOffset).at(-1)?.toLogOffset ?? fromLogOffset) < endLogOffset) return false;
    const last = lastRecordOf(backup);
    if (!last) return true;
    const stretch = this.stretches[this.indexAt(last.logOffset)];
    if (!stretch || stretch.fromLogOffset > last.logOffset) return false;
    if ("last" in stretch.source && stretch.source.last?.logOffset === last.logOffset)
      return stretch.source.last.head === last.head;
    const chunks: Uint8Array[] = [];
    for await (const chunk of this.read(stretch, last.logOffset - stretch.fromLogOffset, HEAD_BYTES))
      chunks.push(chunk);
    return headOf(Buffer.concat(chunks)) === last.head;
  }

  /** Checked bytes, up to and with the end marker. It fetches one part of a segment ahead. */
  async *read({ source }: LogStretch, position = 0, lengthBytes = Infinity): AsyncGenerator<Uint8Array> {
    if ("last" in source) {
      yield (await this.transfers.readLogPart(source)).subarray(position, position + lengthBytes);
      return;
    }
    const directory = await this.transfers.readDirectory(source.name);
    const end = Math.min(directory.logBytes, position + lengthBytes);
    const fetch = (from: number) => {
      if (from >= end) return null;
      const block = Math.floor(from / BLOCK_BYTES);
      const endBlock = Math.min(block - (block % PART_BLOCKS) + PART_BLOCKS, Math.ceil(end / BLOCK_BYTES));
      const to = Math.min(end, endBlock * BLOCK_BYTES);
      const memory = Buffer.from(new SharedArrayBuffer((endBlock - block) * BLOCK_BYTES));
      const targets = Array.from({ length: endBlock - block }, (_, index) =>
        memory.subarray(index * BLOCK_BYTES, (index + 1) * BLOCK_BYTES),
      );
      const bytes = this.transfers
        .readBlocks(blockRange(directory, block, endBlock), targets)
        .then(() => memory.subarray(from - block * BLOCK_BYTES, to - block * BLOCK_BYTES));
      bytes.catch(() => {});
      return { to, bytes };
    };
    for (let part = fetch(position); part;) {
      const { to, bytes } = part;
      part = fetch(to);
      yield await bytes;
    }
  }

  private indexAt(logOffset: number): number {
    return firstIndexWhere(this.stretches, ({ toLogOffset }) => toLogOffset > logOffset);
  }
}
