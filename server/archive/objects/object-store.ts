import { copyShared } from "@/server/base/shared-memory";

/** Everything the archive asks of its storage. Keys are paths with `/`, relative to `archiveUrl`. */
export interface ObjectStore {
  /** Whole or not at all, and durable once it resolves. */
  put(key: string, bytes: Buffer): Promise<void>;
  /** Like `put`, but false, with no change, if the key exists. Of two such calls, one wins. */
  create(key: string, bytes: Buffer): Promise<boolean>;
  /** Null if there is no such object. */
  get(key: string): Promise<Buffer | null>;
  /** Fills the targets in turn from a position on. The count is short only at the object's end, and null without one. */
  read(key: string, position: number, targets: Uint8Array[]): Promise<number | null>;
  /** The names of the objects and folders directly in a folder, in no order. Empty if it is missing. */
  list(folder: string): Promise<string[]>;
  /** A missing object is not an error. */
  remove(key: string): Promise<void>;
}

/** Removes a folder that has no folders in it. */
export async function removeFolder(objects: ObjectStore, folder: string): Promise<void> {
  for (const name of await objects.list(folder)) await objects.remove(`${folder}/${name}`);
  await objects.remove(`${folder}/`);
}

/** Returns the function that copies the next bytes into the targets, and says how many they have by then. */
export function fillerOf(targets: Uint8Array[]): (bytes: Buffer) => number {
  let [index, at, filled] = [0, 0, 0];
  return (bytes) => {
    for (let from = 0; from < bytes.length && index < targets.length;) {
      const { buffer, byteOffset, length } = targets[index]!;
      const count = Math.min(length - at, bytes.length - from);
      copyShared(bytes.subarray(from, from + count), Buffer.from(buffer, byteOffset, length), at);
      [from, at, filled] = [from + count, at + count, filled + count];
      if (at === length) [index, at] = [index + 1, 0];
    }
    return filled;
  };
}
