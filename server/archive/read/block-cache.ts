import { copyShared } from "@/server/base/shared-memory";
import type { ArchiveDependencies } from "../dependencies";
import type { ArchivedSegment } from "../format/manifest";
import { BLOCK_BYTES, blockRange, PART_BLOCKS, type SegmentDirectory } from "../format/segment-format";

const MAX_REQUESTS = 12;
/** Reading this many unwanted blocks costs less than another request. */
export const MAX_GAP_BLOCKS = 7;
const RUN_PLACE_BYTES = 80;

type Urgency = "wanted" | "ahead";
export type DataRange = [position: number, lengthBytes: number];

/** A block's key is a number, since making and hashing a text for each would cost a tenth of a pull. */
interface KeyedDirectory extends SegmentDirectory {
  firstBlockKey: number;
}

interface CacheEntry {
  sizeBytes: number;
  /** How many entries had been added when it was last moved to the end. */
  movedAt: number;
}

interface CachedDirectory extends CacheEntry {
  loading: Promise<KeyedDirectory>;
}

interface CachedBlock extends CacheEntry {
  loading: Promise<void>;
  isLoaded: boolean;
  /** Shared with the archive's thread, which fills it. */
  memory: SharedArrayBuffer;
  /** The cache, its request and each reader count. The last to leave gives the memory to another block. */
  users: number;
}

/** The buffers are the cache's own memory, until `release` is called, once. */
export interface BorrowedRanges {
  buffers: Uint8Array[];
  release(): void;
  /** Keeps them valid until the returned function is called too. */
  hold(): () => void;
}

export interface OpenSegment {
  segment: ArchivedSegment;
  directory: KeyedDirectory;
}

function weightOf({ checksums, keyPages, topics, contents }: SegmentDirectory): number {
  let sizeBytes = 1024 + checksums.length + keyPages.length * 8 + contents.length * RUN_PLACE_BYTES;
  for (const queues of topics.values()) sizeBytes += (1 + queues.length) * RUN_PLACE_BYTES;
  return sizeBytes;
}

/**
 * Directories and checked blocks, up to `archiveCacheBytes`. What was used longest ago goes first. Blocks' memory is
 * used again, because a backlog would otherwise make the broker collect its whole heap for every 64 MiB that it reads.
 */
export class BlockCache {
  sizeBytes = 0;
  /** Since the start. */
  fetchedBytes = 0;
  private readonly entries = new Map<string | number, CachedDirectory | CachedBlock>();
  private readonly spare: SharedArrayBuffer[] = [];
  private readonly waiting = { wanted: [] as (() => void)[], ahead: [] as (() => void)[] };
  private requests = 0;
  private added = 0;
  private nextBlockKey = 0;

  constructor(private readonly dependencies: Pick<ArchiveDependencies, "transfers" | "health" | "settings">) {}

  async open(segment: ArchivedSegment): Promise<OpenSegment> {
    const { name } = segment;
    let entry = this.use(name) as CachedDirectory | undefined;
    if (!entry) {
      const loading = this.request(segment, "wanted", () => this.readDirectory(name));
      const added = (entry = { loading, sizeBytes: 0, movedAt: ++this.added });
      this.entries.set(name, added);
      loading.then(
        (directory) => this.entries.get(name) === added && this.grow(added, weightOf(directory)),
        () => this.drop(name, added),
      );
    }
    return { segment, directory: await entry.loading };
  }

  /** Starts to fetch these blocks, which are in ascending order. */
  prefetch(open: OpenSegment, numbers: number[]): void {
    for (const block of this.take(open, numbers, "ahead")) this.release(block);
  }

  /** The ranges are in ascending order. */
  async borrow(open: OpenSegment, ranges: DataRange[]): Promise<BorrowedRanges> {
    const numbers = blocksUnder(ranges);
    const blocks = this.take(open, numbers, "wanted");
    const release = () => blocks.forEach((block) => this.release(block));
    try {
      for (const block of blocks) if (!block.isLoaded) await block.loading;
    } catch (error) {
      release();
      throw error;
    }
    let index = 0;
    const buffers = ranges.map(([position, lengthBytes]) => {
      if (lengthBytes === 0) return Buffer.alloc(0);
      while (numbers[index]! < Math.floor(position / BLOCK_BYTES)) index++;
      const at = position % BLOCK_BYTES;
      if (at + lengthBytes <= BLOCK_BYTES) return new Uint8Array(blocks[index]!.memory, at, lengthBytes);
      return joined(blocks, index, at, lengthBytes);
    });
    return { buffers, release, hold: () => (blocks.forEach((block) => block.users++), release) };
  }

  /** A copy of a range of the segment's data. */
  async read(open: OpenSegment, position: number, lengthBytes: number): Promise<Buffer> {
    const { buffers, release } = await this.borrow(open, [[position, lengthBytes]]);
    const copy = Buffer.from(buffers[0]!);
    release();
    return copy;
  }

  private async readDirectory(name: string): Promise<KeyedDirectory> {
    const directory = await this.dependencies.transfers.readDirectory(name);
    const firstBlockKey = this.nextBlockKey;
    this.nextBlockKey += Math.ceil(directory.sizeBytes / BLOCK_BYTES);
    // A spread would give each directory a shape of its own, and V8 would compile the pull again for each.
    return Object.assign(directory, { firstBlockKey });
  }

  /** The caller releases each. Those that are missing are fetched, with neighbours in one request. */
  private take(open: OpenSegment, numbers: number[], urgency: Urgency): CachedBlock[] {
    const blocks = numbers.map((number) => this.use(keyOf(open, number)) as CachedBlock | undefined);
    for (const block of blocks) if (block) block.users++;
    for (let index = 0; index < numbers.length; index++) {
      if (blocks[index]) continue;
      const [firstIndex, first] = [index, numbers[index]!];
      const joins = (next: number, last: number) =>
        next - last <= MAX_GAP_BLOCKS + 1 && Math.floor(next / PART_BLOCKS) === Math.floor(first / PART_BLOCKS);
      while (index + 1 < numbers.length && !blocks[index + 1] && joins(numbers[index + 1]!, numbers[index]!)) index++;
      const fetched = this.fetch(open, first, numbers[index]! + 1, urgency);
      for (let at = firstIndex; at <= index; at++) (blocks[at] = fetched[numbers[at]! - first]!).users++;
    }
    return blocks as CachedBlock[];
  }

  private fetch(open: OpenSegment, first: number, end: number, urgency: Urgency): CachedBlock[] {
    // Room is made first, so that its memory serves the new blocks.
    this.evict((end - first) * BLOCK_BYTES);
    const memories = Array.from({ length: end - first }, () => this.spare.pop() ?? new SharedArrayBuffer(BLOCK_BYTES));
    const targets = memories.map((memory) => new Uint8Array(memory));
    const read = () => this.dependencies.transfers.readBlocks(blockRange(open.directory, first, end), targets);
    const loading = this.request(open.segment, urgency, read).then((bytes) => void (this.fetchedBytes += bytes));
    const blocks = memories.map((memory) => ({
      loading,
      isLoaded: false,
      memory,
      sizeBytes: 0,
      movedAt: ++this.added,
      users: 1,
    }));
    blocks.forEach((block, index) => {
      if (this.entries.has(keyOf(open, first + index))) return;
      this.entries.set(keyOf(open, first + index), block);
      block.users++;
      this.grow(block, BLOCK_BYTES);
    });
    loading.then(
      () => blocks.forEach((block) => this.release(Object.assign(block, { isLoaded: true }))),
      // A request that has timed out may still write, so its memory is left to the collector.
      () => blocks.forEach((block, index) => this.drop(keyOf(open, first + index), block)),
    );
    return blocks;
  }

  private async request<Result>(segment: ArchivedSegment, urgency: Urgency, read: () => Promise<Result>) {
    if (this.requests < MAX_REQUESTS) this.requests++;
    else await new Promise<void>((resolve) => this.waiting[urgency].push(resolve));
    try {
      return await this.dependencies.health.reading(segment, read);
    } finally {
      const next = this.waiting.wanted.shift() ?? this.waiting.ahead.shift();
      if (next) next();
      else this.requests--;
    }
  }

  private use(key: string | number) {
    const entry = this.entries.get(key);
    // Moving an entry costs more than a pull's other work, and matters only once something is newer.
    if (entry && entry.movedAt < this.added && this.entries.delete(key)) {
      entry.movedAt = this.added;
      this.entries.set(key, entry);
    }
    return entry;
  }

  private grow(entry: CachedDirectory | CachedBlock, sizeBytes: number): void {
    entry.sizeBytes = sizeBytes;
    this.sizeBytes += sizeBytes;
    this.evict(0);
  }

  private evict(roomBytes: number): void {
    const limitBytes = this.dependencies.settings.archiveCacheBytes - roomBytes;
    if (this.sizeBytes <= limitBytes) return;
    for (const [key, entry] of this.entries) {
      this.drop(key, entry);
      if (this.sizeBytes <= limitBytes) return;
    }
  }

  private drop(key: string | number, entry: CachedDirectory | CachedBlock): void {
    if (this.entries.get(key) !== entry) return;
    this.entries.delete(key);
    this.sizeBytes -= entry.sizeBytes;
    if ("memory" in entry) this.release(entry);
  }

  private release(block: CachedBlock): void {
    if (--block.users === 0 && this.spare.length < PART_BLOCKS) this.spare.push(block.memory);
  }
}

const keyOf = ({ directory }: OpenSegment, block: number) => directory.firstBlockKey + block;

/** A copy of a range that begins in one block and goes on in the next. */
function joined(blocks: CachedBlock[], index: number, at: number, lengthBytes: number): Buffer {
  const copy = Buffer.allocUnsafe(lengthBytes);
  for (let to = 0; to < lengthBytes; at = 0) {
    const piece = new Uint8Array(blocks[index++]!.memory, at, Math.min(BLOCK_BYTES - at, lengthBytes - to));
    to = copyShared(piece, copy, to);
  }
  return copy;
}

/** The ranges are in ascending order. */
export function blocksUnder(ranges: DataRange[]): number[] {
  const numbers: number[] = [];
  for (const [position, lengthBytes] of ranges) {
    const first = Math.max(Math.floor(position / BLOCK_BYTES), (numbers.at(-1) ?? -1) + 1);
    for (let block = first; lengthBytes > 0 && block * BLOCK_BYTES < position + lengthBytes; block++)
      numbers.push(block);
  }
  return numbers;
}
