import type { FoundRecord } from "@/lib/broker-calls/messages";
import { GantryError } from "@/server/base/errors";
import { compressionOf, decompressBody } from "./compression";
import { formatHost } from "./host";
import { Property, splitKeys } from "./properties";
import type { StoredMessage } from "./stored-message";

const PREVIEW_BYTES = 256;
/** A list shows many messages at once, so a larger compressed body goes without a preview. */
const MAX_PREVIEW_INFLATE_BYTES = 256 * 1024;
const CONTROL_CHARACTER = /[\x00\x03-\x08\x0e-\x1f]/;

/** The original body, or null if it is larger than the cap or not what its flag says. */
export function readableBody(body: Buffer, sysFlag: number, maxBytes: number): Buffer | null {
  try {
    return decompressBody(body, sysFlag, maxBytes);
  } catch (error) {
    if (error instanceof GantryError) return null;
    throw error;
  }
}

function previewOf(body: Buffer): string | null {
  for (const encoding of ["utf-8", "gbk"]) {
    try {
      // As a stream, so that a character cut in two at the end is held back and is not an error.
      const stream = body.length > PREVIEW_BYTES;
      const text = new TextDecoder(encoding, { fatal: true }).decode(body.subarray(0, PREVIEW_BYTES), { stream });
      return CONTROL_CHARACTER.test(text) ? null : text;
    } catch {
      continue;
    }
  }
  return null;
}

/** A message as the console lists it. */
export function summarise(message: StoredMessage, withBody = false): FoundRecord {
  const { properties, body, sysFlag } = message;
  const original = readableBody(body, sysFlag, MAX_PREVIEW_INFLATE_BYTES);
  return {
    topic: message.topic,
    queueId: message.queueId,
    queueOffset: message.queueOffset,
    logOffset: message.logOffset,
    offsetMsgId: message.offsetMessageId,
    uniqueKey: properties.get(Property.UNIQUE_KEY) ?? null,
    tag: properties.get(Property.TAGS) ?? null,
    keys: splitKeys(properties.get(Property.KEYS)),
    properties: Object.fromEntries(properties),
    storeTimestamp: message.storeTimestamp,
    bornTimestamp: message.bornTimestamp,
    bornHost: formatHost(message.bornHost),
    reconsumeTimes: message.reconsumeTimes,
    flag: message.flag,
    sysFlag,
    bodyCrc: message.bodyCrc,
    sizeBytes: message.sizeBytes,
    storedBodyBytes: body.length,
    compression: compressionOf(sysFlag),
    preview: original && previewOf(original),
    storedBody: withBody ? body.toString("base64") : undefined,
  };
}
