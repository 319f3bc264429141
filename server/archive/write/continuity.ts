import { crc32 } from "node:zlib";
import type { Store } from "@/server/store/store";
import type { Manifest } from "../format/manifest";

/** Size, body checksum, offsets, born time and host, and store time. Two logs that share this share all before it. */
export const HEAD_BYTES = 64;

export const headOf = (record: Uint8Array) => crc32(record.subarray(0, HEAD_BYTES));

/** Null unless the log has a record there. */
export async function headAt(store: Pick<Store, "readLog">, logOffset: number): Promise<number | null> {
  const head = await store.readLog(logOffset, HEAD_BYTES);
  return head?.length === HEAD_BYTES ? headOf(head) : null;
}

/** The end of the manifest's last segment that this log continues, as far as the log on the disk can show. */
export async function commonLogEnd(store: Store, { segments, segmentBytes }: Manifest): Promise<number | null> {
  for (const { baseOffset, nextHead } of segments.toReversed()) {
    const end = baseOffset + segmentBytes;
    if (end < store.local.minLogOffset()) break;
    if (nextHead !== null && (await headAt(store, end)) === nextHead) return end;
  }
  return null;
}

/** Whether the manifest is of this log, in the last of its segments that the log goes past. It may have later ones. */
export async function isOfThisLog(store: Store, { segments, segmentBytes }: Manifest): Promise<boolean> {
  const last = segments.findLast(({ baseOffset }) => baseOffset + segmentBytes < store.positions().committed);
  if (!last || last.nextHead === null || segmentBytes !== store.geometry.segmentBytes) return false;
  return last.nextHead === (await headAt(store, last.baseOffset + segmentBytes));
}
