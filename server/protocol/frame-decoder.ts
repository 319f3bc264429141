/**
 * A frame, big-endian:
 *   4 length of all that follows | 1 header format (0 JSON, 1 binary) | 3 header length | header | body
 * A binary header:
 *   2 code | 1 language | 2 version | 4 opaque | 4 flag | 4 length, remark | 4 length, fields
 *   and each field: 2 length, name | 4 length, value
 */
import { parseRocketmqJson, RocketmqJsonError } from "@/server/base/rocketmq-json";
import { LANGUAGES, RequestCode } from "./codes";
import { Command } from "./command";
import { FrameError } from "./errors";
import { Fields } from "./fields";
import { scanJsonHeader } from "./json-header-scanner";

export const MAX_FRAME_BYTES = 16 * 1024 * 1024;
/** Room for the largest properties, fully escaped. A header is parsed on the broker's thread. */
export const MAX_HEADER_BYTES = 1024 * 1024;
export const LENGTH_BYTES = 4;
export const PREFIX_BYTES = 8;
const BINARY_FIXED_BYTES = 21;
/** POP's request codes do not fit a binary header, which carries their low 16 bits. No other code has those values. */
const WIDE_CODES = new Map<number, number>(
  Object.values(RequestCode)
    .filter((code) => code > 0xffff)
    .map((code) => [code & 0xffff, code]),
);

/** The size of the frame that starts here, judged before any more of it has to arrive. */
export function frameSizeAt(source: Buffer, at: number, maxFrameBytes: number): number {
  const sizeBytes = source.readUInt32BE(at) + LENGTH_BYTES;
  if (sizeBytes > maxFrameBytes) {
    throw new FrameError(`A frame of ${sizeBytes} bytes is over the limit of ${maxFrameBytes}`);
  }
  if (sizeBytes <= PREFIX_BYTES) throw new FrameError("A frame has no header");
  return sizeBytes;
}

/** The header's length, which the first eight bytes of a frame give. */
export function headerLengthAt(source: Buffer, at: number, frameBytes: number): number {
  const word = source.readInt32BE(at + LENGTH_BYTES);
  const length = word & 0xffffff;
  if (word >>> 24 > 1) throw new FrameError(`Header format ${word >>> 24} is unknown`);
  if (length > frameBytes - PREFIX_BYTES) throw new FrameError("A header is longer than its frame");
  if (length > MAX_HEADER_BYTES) {
    throw new FrameError(`A header of ${length} bytes is over the limit of ${MAX_HEADER_BYTES}`);
  }
  return length;
}

/** Decodes one whole frame, length included. */
export function decodeFrame(source: Buffer, start = 0, end = source.length): Command {
  if (end - start <= PREFIX_BYTES) throw new FrameError("A frame has no header");
  const headerStart = start + PREFIX_BYTES;
  const headerEnd = headerStart + headerLengthAt(source, start, end - start);
  const command =
    source[start + LENGTH_BYTES] === 1
      ? decodeBinaryHeader(source, headerStart, headerEnd)
      : (scanJsonHeader(source, headerStart, headerEnd) ?? parseJsonHeader(source.subarray(headerStart, headerEnd)));
  if (headerEnd < end) command.body = source.subarray(headerEnd, end);
  return command;
}

function within(position: number, end: number): number {
  if (position > end) throw new FrameError("A binary header is cut short");
  return position;
}

function decodeBinaryHeader(source: Buffer, start: number, end: number): Command {
  within(start + BINARY_FIXED_BYTES, end);
  const command = new Command("binary");
  const code = source.readInt16BE(start);
  command.code = WIDE_CODES.get(code) ?? code;
  command.language = LANGUAGES[source[start + 2] as number] ?? "OTHER";
  command.version = source.readInt16BE(start + 3);
  command.opaque = source.readInt32BE(start + 5);
  command.flag = source.readInt32BE(start + 9);
  const remarkStart = start + 17;
  const remarkEnd = within(remarkStart + source.readUInt32BE(start + 13), end - 4);
  if (remarkEnd > remarkStart) command.remark = source.toString("utf8", remarkStart, remarkEnd);
  const fieldsEnd = within(remarkEnd + 4 + source.readUInt32BE(remarkEnd), end);
  const spans: number[] = [];
  for (let at = remarkEnd + 4; at < fieldsEnd;) {
    const keyStart = within(at + 2, fieldsEnd);
    const keyEnd = within(keyStart + source.readUInt16BE(at), fieldsEnd - 4);
    at = within(keyEnd + 4 + source.readUInt32BE(keyEnd), fieldsEnd);
    spans.push(keyStart, keyEnd, keyEnd + 4, at);
  }
  command.fields = new Fields(source, spans);
  return command;
}

function members(value: unknown): Record<string, unknown> {
  return typeof value === "object" && value !== null ? (value as Record<string, unknown>) : {};
}

const int32 = (value: unknown) => (typeof value === "object" ? 0 : Number(value) | 0);

function fieldText(value: unknown): string | undefined {
  if (value === null) return undefined;
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** Takes any JSON header: spaces, unknown members, nulls, and a language given by its number. */
export function parseJsonHeader(bytes: Buffer): Command {
  let header: Record<string, unknown>;
  try {
    header = members(parseRocketmqJson(bytes));
  } catch (error) {
    throw error instanceof RocketmqJsonError ? new FrameError(error.message) : error;
  }
  if (header.code === undefined) throw new FrameError("A header has no code");
  const command = new Command("json");
  command.code = int32(header.code);
  command.opaque = int32(header.opaque);
  command.flag = int32(header.flag);
  command.version = int32(header.version);
  if (typeof header.language === "string") command.language = header.language;
  if (typeof header.language === "number") command.language = LANGUAGES[header.language] ?? "OTHER";
  if (typeof header.remark === "string") command.remark = header.remark;
  const fields = Object.entries(members(header.extFields));
  command.fields = Fields.from(Object.fromEntries(fields.map(([name, value]) => [name, fieldText(value)])));
  return command;
}
