import { GantryError } from "@/server/base/errors";

/*
 * The body of a batch send is its messages end to end:
 *   size, magic (unused), body CRC (unused), flag, body length, body, properties length (2), properties
 */
const FIXED_BYTES = 22;

export interface BatchItem {
  flag: number;
  body: Buffer;
  properties: string;
}

/** The bodies are slices of `bytes`. */
export function decodeBatch(bytes: Buffer): BatchItem[] {
  const items: BatchItem[] = [];
  const refuse = (reason: string) =>
    new GantryError("bad-batch", `Message ${items.length + 1} of the batch is malformed: ${reason}.`);
  for (let at = 0; at < bytes.length;) {
    if (bytes.length - at < FIXED_BYTES) throw refuse("it is cut short");
    const bodyLength = bytes.readInt32BE(at + 16);
    const bodyEnd = at + 20 + bodyLength;
    if (bodyLength < 0 || bodyEnd + 2 > bytes.length) throw refuse("its body runs past the end");
    const end = bodyEnd + 2 + bytes.readUInt16BE(bodyEnd);
    if (end > bytes.length) throw refuse("its properties run past the end");
    items.push({
      flag: bytes.readInt32BE(at + 12),
      body: bytes.subarray(at + 20, bodyEnd),
      properties: bytes.toString("utf8", bodyEnd + 2, end),
    });
    at = end;
  }
  if (items.length === 0) throw new GantryError("bad-batch", "The batch holds no message.");
  return items;
}

export function encodeBatch(items: readonly BatchItem[]): Buffer {
  const encoded = items.map(({ flag, body, properties }) => {
    const propertiesLength = Buffer.byteLength(properties);
    const item = Buffer.alloc(FIXED_BYTES + body.length + propertiesLength);
    item.writeInt32BE(item.length, 0);
    item.writeInt32BE(flag, 12);
    item.writeInt32BE(body.length, 16);
    body.copy(item, 20);
    item.writeUInt16BE(propertiesLength, 20 + body.length);
    item.write(properties, FIXED_BYTES + body.length);
    return item;
  });
  return Buffer.concat(encoded);
}
