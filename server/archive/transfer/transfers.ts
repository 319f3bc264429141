import { crc32 } from "@node-rs/crc32";
import { readInt32 } from "@/server/message/bytes";
import type { Disk } from "@/server/store/disk/disk";
import { backupTransfers } from "../backup/backup-transfers";
import { objectBad, objectMissing } from "../errors";
import {
  type Manifest,
  manifestKey,
  MANIFESTS_FOLDER,
  manifestSchema,
  SEGMENTS_FOLDER,
  sequenceOfManifest,
  sequenceOfSegment,
} from "../format/manifest";
import { packJson, unpackJson } from "../format/packed-json";
import {
  BLOCK_BYTES,
  type BlockRange,
  blockRange,
  directoryKey,
  directorySchema,
  openDirectory,
  PART_BLOCKS,
  PART_BYTES,
  partKey,
  type SegmentDirectory,
  segmentFolder,
} from "../format/segment-format";
import { type ObjectStore, removeFolder } from "../objects/object-store";
import { type SegmentUpload, uploadSegment } from "./upload-segment";

/**
 * All the work on the archive's bytes. A broker runs it on a thread of its own, so calls take and give plain data,
 * and shared memory.
 */
export function createTransfers(objects: ObjectStore, disk: Disk) {
  async function required(key: string): Promise<Buffer> {
    const bytes = await objects.get(key);
    if (!bytes) throw objectMissing(key);
    return bytes;
  }

  /** Fills a target for each block, and returns the number of bytes. */
  async function readBlocks(
    { name, sizeBytes, firstBlock, checksums }: BlockRange,
    targets: Uint8Array[],
  ): Promise<number> {
    const key = partKey(name, Math.floor(firstBlock / PART_BLOCKS));
    const from = firstBlock * BLOCK_BYTES;
    const lengthBytes = Math.min((checksums.length / 4) * BLOCK_BYTES, sizeBytes - from);
    const blocks = targets
      .slice(0, checksums.length / 4)
      .map((target, index) => target.subarray(0, lengthBytes - index * BLOCK_BYTES));
    const count = await objects.read(key, from % PART_BYTES, blocks);
    if (count === null) throw objectMissing(key);
    const isSound = (block: Uint8Array, index: number) => crc32(block) === readInt32(checksums, index * 4) >>> 0;
    if (count !== lengthBytes || !blocks.every(isSound)) throw objectBad(key);
    return count;
  }

  async function readDirectory(name: string): Promise<SegmentDirectory> {
    const key = directoryKey(name);
    const file = unpackJson(key, await required(key), directorySchema);
    if (file.name !== name) throw objectBad(key);
    return openDirectory(file);
  }

  return {
    ...backupTransfers(objects, disk),
    uploadSegment: (upload: SegmentUpload) => uploadSegment(objects, disk, upload),
    readDirectory,
    readBlocks,

    /** Reads all of a segment, and throws unless it is sound. */
    async verifySegment(name: string): Promise<void> {
      const directory = await readDirectory(name);
      const length = Math.min(PART_BLOCKS, directory.checksums.length / 4);
      const targets = Array.from({ length }, () => Buffer.allocUnsafeSlow(BLOCK_BYTES));
      for (let block = 0; block * BLOCK_BYTES < directory.sizeBytes; block += PART_BLOCKS)
        await readBlocks(blockRange(directory, block, block + PART_BLOCKS), targets);
    },

    /** Throws unless its directory is sound and all its parts exist. */
    async checkSegment(name: string): Promise<void> {
      const { sizeBytes } = await readDirectory(name);
      const stored = new Set((await objects.list(segmentFolder(name))).map((it) => `${segmentFolder(name)}/${it}`));
      for (let part = 0; part * PART_BYTES < sizeBytes; part++)
        if (!stored.has(partKey(name, part))) throw objectMissing(partKey(name, part));
    },

    listSegments: async () => (await objects.list(SEGMENTS_FOLDER)).filter((name) => sequenceOfSegment(name) !== null),
    removeSegment: (name: string) => removeFolder(objects, segmentFolder(name)),

    /** Their sequences, lowest first. */
    listManifests: async () =>
      (await objects.list(MANIFESTS_FOLDER)).flatMap((name) => sequenceOfManifest(name) ?? []).sort((a, b) => a - b),
    async readManifest(sequence: number): Promise<Manifest> {
      const key = manifestKey(sequence);
      const manifest = unpackJson(key, await required(key), manifestSchema);
      if (manifest.sequence !== sequence) throw objectBad(key);
      return manifest;
    },
    /** False if its sequence is taken. */
    async createManifest(manifest: Manifest): Promise<boolean> {
      const [key, bytes] = [manifestKey(manifest.sequence), packJson(manifest)];
      if (!(await objects.create(key, bytes))) return false;
      if (!(await required(key)).equals(bytes)) throw objectBad(key);
      return true;
    },
    removeManifest: (sequence: number) => objects.remove(manifestKey(sequence)),
  };
}

export type Transfers = ReturnType<typeof createTransfers>;
