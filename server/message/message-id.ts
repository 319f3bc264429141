import { readInt64, writeInt64 } from "./bytes";

/** An offset message id is the store host and the log offset, in upper-case hex: 32 digits, or 56 with IPv6. */
export function formatOffsetMessageId(storeHost: Buffer, logOffset: number): string {
  const id = Buffer.allocUnsafe(storeHost.length + 8);
  id.set(storeHost);
  writeInt64(id, storeHost.length, logOffset);
  return id.toString("hex").toUpperCase();
}

/** Null unless the text can be an offset id. A unique key can look like one, so check the record that it leads to. */
export function parseOffsetMessageId(id: string): { storeHost: Buffer; logOffset: number } | null {
  if (!/^(?:[\da-f]{32}|[\da-f]{56})$/i.test(id)) return null;
  const bytes = Buffer.from(id, "hex");
  const logOffset = readInt64(bytes, bytes.length - 8);
  return logOffset >= 0 && Number.isSafeInteger(logOffset) ? { storeHost: bytes.subarray(0, -8), logOffset } : null;
}
