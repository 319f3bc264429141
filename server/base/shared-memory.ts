export const isInSharedMemory = (bytes: Uint8Array): boolean => bytes.buffer instanceof SharedArrayBuffer;

/** Returns where the copy ends. From or to shared memory, `set` and `copy` go byte by byte, and `fill` does not. */
export function copyShared(bytes: Uint8Array, target: Buffer, at: number): number {
  if (bytes.length > 0) target.fill(bytes, at, at + bytes.length);
  return at + bytes.length;
}
