import { GantryError } from "@/server/base/errors";

export type StoreErrorCode =
  /** The message cannot be stored as it is: its topic, queue id, size or properties. */
  | "bad-message"
  /** Usage is past the last watermark, or the disk is full. It clears by itself. */
  | "disk-full"
  /** The store is read-only, damaged or closed. */
  | "not-writable"
  /** A slave takes only its master's bytes, and a master takes none. */
  | "wrong-role"
  /** Replicated bytes do not continue this log. */
  | "bad-replica-data"
  /** A read met a bad record or entry. */
  | "damaged"
  | "store-locked"
  | "store-unusable";

export class StoreError extends GantryError<StoreErrorCode> {
  override readonly name = "StoreError";
}
