import { copyShared, isInSharedMemory } from "@/server/base/shared-memory";
import { NO_BYTES } from "./fields";

const INITIAL_BYTES = 8 * 1024;
/** Enough for a few connections that each take a full write of pulls. Growing a block afresh costs page faults. */
const MAX_SPARE_BYTES = 8 * 1024 * 1024;
const MAX_SPARES = 64;
/** Below this, copying a piece costs less than handing it to the socket on its own. */
const COPY_BELOW_BYTES = 4096;
const ZERO = 0x30;
const HEX_DIGITS = Uint8Array.from(Buffer.from("0123456789ABCDEF"));

/** Blocks between uses, so that an idle connection holds none and a busy one allocates none. */
const spares: Buffer[] = [];
let spareBytes = 0;

function takeBlock(): Buffer {
  const spare = spares.pop();
  spareBytes -= spare?.length ?? 0;
  return spare ?? Buffer.allocUnsafeSlow(INITIAL_BYTES);
}

function returnBlock(block: Buffer): void {
  if (spares.length >= MAX_SPARES || spareBytes + block.length > MAX_SPARE_BYTES) return;
  spares.push(block);
  spareBytes += block.length;
}

/**
 * The bytes for one write to a socket: a block that is written in place, and large pieces that are
 * only referred to. Call `reserve` before the methods that say they need room.
 */
export class OutputBuffer {
  block = NO_BYTES;
  at = 0;
  private readonly references: { position: number; bytes: Uint8Array }[] = [];
  private referencedBytes = 0;
  private releases: (() => void)[] = [];

  get sizeBytes(): number {
    return this.at + this.referencedBytes;
  }

  reserve(count: number): void {
    if (this.at + count <= this.block.length) return;
    if (this.block === NO_BYTES) this.block = takeBlock();
    if (this.at + count <= this.block.length) return;
    const grown = Buffer.allocUnsafeSlow(Math.max(this.at + count, this.block.length * 2));
    this.block.copy(grown, 0, 0, this.at);
    this.block = grown;
  }

  /** Needs room. */
  bytes(bytes: Uint8Array): void {
    this.block.set(bytes, this.at);
    this.at += bytes.length;
  }

  /** Needs room for 17 bytes. The value is a safe integer. */
  decimal(value: number): void {
    const { block } = this;
    if (value < 0) {
      block[this.at++] = 0x2d;
      value = -value;
    }
    for (let bound = 10; value >= bound; bound *= 10) this.at++;
    let at = this.at++;
    do {
      const rest = value <= 0x7fffffff ? ((value | 0) / 10) | 0 : Math.floor(value / 10);
      block[at--] = ZERO + (value - rest * 10);
      value = rest;
    } while (value > 0);
  }

  /** Needs room for the 8 digits. */
  hex32(value: number): void {
    const { block, at } = this;
    for (let digit = 0; digit < 8; digit++) {
      block[at + digit] = HEX_DIGITS[(value >>> (28 - digit * 4)) & 15] as number;
    }
    this.at += 8;
  }

  text(text: string): void {
    this.reserve(text.length * 3);
    if (!this.tryPlainText(text)) this.at += this.block.write(text, this.at);
  }

  /** Writes the text in quotes, escaped. */
  jsonString(text: string): void {
    this.reserve(text.length + 2);
    this.block[this.at++] = 0x22;
    if (this.tryPlainText(text)) {
      this.block[this.at++] = 0x22;
    } else {
      this.at--;
      this.text(JSON.stringify(text));
    }
  }

  /** Adds a body. `release` is called once none of it is referred to, which may be at once. */
  body(pieces: readonly Uint8Array[], release?: () => void): void {
    const referencesBefore = this.references.length;
    // The archive's cache is shared memory, but for the odd record that it had to join.
    const isShared = pieces.length > 1 && (isInSharedMemory(pieces[0]!) || isInSharedMemory(pieces[1]!));
    for (const bytes of pieces) {
      if (bytes.length < COPY_BELOW_BYTES) {
        this.reserve(bytes.length);
        if (isShared) this.at = copyShared(bytes, this.block, this.at);
        else this.bytes(bytes);
      } else {
        this.references.push({ position: this.at, bytes });
        this.referencedBytes += bytes.length;
      }
    }
    if (this.references.length === referencesBefore) release?.();
    else if (release) this.releases.push(release);
  }

  /** Everything from byte `from` of the block on, which must not lie past a large piece. Valid until `clear`. */
  pieces(from = 0): Uint8Array[] {
    const pieces: Uint8Array[] = [];
    for (const { position, bytes } of this.references) {
      if (position > from) pieces.push(this.block.subarray(from, position));
      pieces.push(bytes);
      from = position;
    }
    if (this.at > from) pieces.push(this.block.subarray(from, this.at));
    return pieces;
  }

  clear(): void {
    const { block, releases } = this;
    if (block !== NO_BYTES) returnBlock(block);
    this.block = NO_BYTES;
    this.at = 0;
    if (this.referencedBytes === 0) return;
    this.references.length = 0;
    this.referencedBytes = 0;
    this.releases = [];
    for (const release of releases) release();
  }

  /** Short ASCII that JSON need not escape is quicker to copy here than through the runtime. */
  private tryPlainText(text: string): boolean {
    const { block, at } = this;
    const { length } = text;
    if (length > 64) return false;
    for (let index = 0; index < length; index++) {
      const code = text.charCodeAt(index);
      if (code < 0x20 || code > 0x7e || code === 0x22 || code === 0x5c) return false;
      block[at + index] = code;
    }
    this.at += length;
    return true;
  }
}
