import { ReadableStream } from "node:stream/web";

/** Counts the uses of mapped memory, and gives it up after the last. */
export abstract class CountedMapping {
  private uses = 1;

  protected abstract unmap(): void;

  protected get isMapped(): boolean {
    return this.uses > 0;
  }

  retain(): void {
    if (this.uses === 0) throw new Error("A mapping was used after its last release");
    this.uses++;
  }

  release(): void {
    if (this.uses === 0) throw new Error("A mapping was released more often than it was retained");
    if (--this.uses === 0) this.unmap();
  }
}

/**
 * Empties every view of the memory, so that a stale one reads as nothing instead of killing the process.
 * Node 20 has no `ArrayBuffer.transfer`, and `structuredClone` copies foreign memory; a byte stream takes it over.
 */
export function detach(memory: ArrayBuffer): void {
  if (memory.byteLength === 0) return;
  new ReadableStream({ type: "bytes", start: (controller) => controller.enqueue(new Uint8Array(memory)) });
}
