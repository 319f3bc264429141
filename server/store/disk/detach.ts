import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

type Transfer = (this: ArrayBuffer, newLengthBytes: number) => ArrayBuffer;

let transfer: Transfer | undefined;

/** Node 20 has `ArrayBuffer.prototype.transfer` only in contexts that are made while a flag is set. */
function findTransfer(): Transfer {
  const own = (ArrayBuffer.prototype as { transfer?: Transfer }).transfer;
  if (own) return own;
  setFlagsFromString("--harmony-rab-gsab-transfer");
  return runInNewContext("ArrayBuffer.prototype.transfer") as Transfer;
}

/**
 * Empties every view of the memory, so that a stale one reads as nothing instead of killing the process.
 * Any other way hands the memory to a new buffer, which V8 counts as an allocation and answers with a full collection.
 */
export function detach(memory: ArrayBuffer): void {
  if (memory.byteLength > 0) (transfer ??= findTransfer()).call(memory, 0);
}
