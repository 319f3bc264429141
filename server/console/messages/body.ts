import { isUtf8 } from "node:buffer";
import type { FullMessage } from "@/lib/api/messages";
import { GantryError } from "@/server/base/errors";
import { decompressBody } from "@/server/message/compression";
import type { Located } from "./source";

/** The cap on decompression. Past it, only the stored bytes are given out. */
const MAX_BODY_BYTES = 64 * 1024 * 1024;
const MAX_UTF8_TAIL_BYTES = 3;

export function storedBodyOf(message: Located): Buffer {
  return Buffer.from(message.storedBody ?? "", "base64");
}

/** Throws a GantryError if it is too large, or not what its flag says. */
export function originalBodyOf(message: Located): Buffer {
  return decompressBody(storedBodyOf(message), message.sysFlag, MAX_BODY_BYTES);
}

function bodyOrCause(message: Located): { bytes: Buffer; error: string | null } {
  try {
    return { bytes: originalBodyOf(message), error: null };
  } catch (error) {
    if (!(error instanceof GantryError)) throw error;
    return { bytes: storedBodyOf(message), error: error.message };
  }
}

/** The body is never parsed, so that every digit and byte of it survives. */
export function toFullMessage(message: Located, maxShownBytes = Infinity): FullMessage {
  const { storedBody, dueAt, ...summary } = message;
  const { bytes, error } = bodyOrCause(message);
  const isText = isUtf8(bytes);
  let end = Math.min(bytes.length, maxShownBytes);
  for (let step = 0; isText && step < MAX_UTF8_TAIL_BYTES && ((bytes[end] ?? 0) & 0xc0) === 0x80; step++) end--;
  const bodyEncoding = isText ? "utf8" : "base64";
  const body = bytes.toString(bodyEncoding, 0, end);
  return {
    ...summary,
    body,
    bodyEncoding,
    bodyBytes: bytes.length,
    bodyTruncated: end < bytes.length,
    bodyError: error,
  };
}
