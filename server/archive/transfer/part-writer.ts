import { crc32 } from "@node-rs/crc32";
import { ArchiveError } from "../errors";
import { BLOCK_BYTES, PART_BYTES, partKey } from "../format/segment-format";
import type { ObjectStore } from "../objects/object-store";

const PARTS_IN_FLIGHT = 3;

/** Writes an object, reads it back and compares the two. */
export async function putVerified(objects: ObjectStore, key: string, bytes: Buffer, scratch?: Buffer): Promise<void> {
  await objects.put(key, bytes);
  const copy = scratch?.subarray(0, bytes.length) ?? Buffer.allocUnsafe(bytes.length);
  const isSame = (await objects.read(key, 0, [copy])) === bytes.length && copy.equals(bytes);
  if (!isSame) throw new ArchiveError("damaged", `The archive did not give ${key} back as it was written.`);
}

/** The parts' memory serves the next segment too, unless the collector has taken it in the meantime. */
let lastSpare: WeakRef<Buffer[]> | undefined;

function spareParts(): Buffer[] {
  const spare = lastSpare?.deref() ?? [];
  lastSpare = new WeakRef(spare);
  return spare;
}

/** Cuts a segment's data into parts, and uploads each as it fills. */
export class PartWriter {
  sizeBytes = 0;
  private readonly checksums: number[] = [];
  private readonly uploads: Promise<void>[] = [];
  private readonly spare = spareParts();
  private part = this.takePart();

  constructor(
    private readonly objects: ObjectStore,
    private readonly name: string,
  ) {}

  /** Await what it returns, if anything, before the next call. */
  write(bytes: Buffer, from = 0, to = bytes.length): Promise<void> | undefined {
    const copied = bytes.copy(this.part, this.sizeBytes % PART_BYTES, from, to);
    this.sizeBytes += copied;
    if (copied === 0 || this.sizeBytes % PART_BYTES > 0) return undefined;
    return this.upload(PART_BYTES).then(() => this.write(bytes, from + copied, to));
  }

  /** Fills the block with zeros. */
  async endBlock(): Promise<void> {
    await this.write(Buffer.alloc((BLOCK_BYTES - (this.sizeBytes % BLOCK_BYTES)) % BLOCK_BYTES));
  }

  /** Starts the last part's upload, and resolves with the blocks' checksums. */
  async end(): Promise<Buffer> {
    if (this.sizeBytes % PART_BYTES > 0) await this.upload(this.sizeBytes % PART_BYTES);
    const checksums = Buffer.alloc(this.checksums.length * 4);
    this.checksums.forEach((checksum, block) => checksums.writeUInt32BE(checksum, block * 4));
    return checksums;
  }

  async verified(): Promise<void> {
    await Promise.all(this.uploads);
  }

  async settle(): Promise<void> {
    await Promise.allSettled(this.uploads);
  }

  private async upload(lengthBytes: number): Promise<void> {
    const { part } = this;
    const bytes = part.subarray(0, lengthBytes);
    for (let at = 0; at < lengthBytes; at += BLOCK_BYTES)
      this.checksums.push(crc32(bytes.subarray(at, at + BLOCK_BYTES)));
    const key = partKey(this.name, Math.floor((this.sizeBytes - 1) / PART_BYTES));
    const scratch = this.takePart();
    const upload = putVerified(this.objects, key, bytes, scratch).then(() => void this.spare.push(part, scratch));
    upload.catch(() => {});
    if (this.uploads.push(upload) >= PARTS_IN_FLIGHT) await this.uploads.shift();
    if (lengthBytes === PART_BYTES) this.part = this.takePart();
  }

  private takePart(): Buffer {
    return this.spare.pop() ?? Buffer.allocUnsafeSlow(PART_BYTES);
  }
}
