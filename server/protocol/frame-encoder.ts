/** Writes the layouts that frame-decoder.ts describes. */
import { LANGUAGES, PROTOCOL_VERSION } from "./codes";
import { bodyPieces, type Envelope, type OutgoingCommand } from "./command";
import type { FieldValues } from "./fields";
import { LENGTH_BYTES, PREFIX_BYTES } from "./frame-decoder";
import { OutputBuffer } from "./output-buffer";

const NUMBER_BYTES = 20;
const CODE = Buffer.from('{"code":');
const FLAG = Buffer.from(',"flag":');
const LANGUAGE = Buffer.from(',"language":');
const OPAQUE = Buffer.from(',"opaque":');
const REMARK = Buffer.from(',"remark":');
const VERSION = Buffer.from(',"serializeTypeCurrentRPC":"JSON","version":');
const FIELDS = Buffer.from(',"extFields":{');

export function writeFrame(out: OutputBuffer, command: OutgoingCommand, envelope: Envelope): void {
  const start = out.at;
  const sizeBefore = out.sizeBytes;
  const isBinary = envelope.format === "binary";
  out.reserve(PREFIX_BYTES);
  out.at += PREFIX_BYTES;
  if (isBinary) writeBinaryHeader(out, command, envelope);
  else writeJsonHeader(out, command, envelope);
  const headerLength = out.at - start - PREFIX_BYTES;
  out.block.writeInt32BE((isBinary ? 1 << 24 : 0) | headerLength, start + LENGTH_BYTES);
  const pieces = bodyPieces(command.body);
  let sizeBytes = out.sizeBytes - sizeBefore;
  for (const piece of pieces) sizeBytes += piece.length;
  out.block.writeInt32BE(sizeBytes - LENGTH_BYTES, start);
  out.body(pieces, command.release);
}

/** One whole frame in a buffer of its own. */
export function encodeFrame(command: OutgoingCommand, envelope: Partial<Envelope> = {}): Buffer {
  const out = new OutputBuffer();
  writeFrame(out, command, { opaque: 0, flag: 0, format: "json", ...envelope });
  const frame = Buffer.concat(out.pieces());
  out.clear();
  return frame;
}

function writeFragment(out: OutputBuffer, fragment: Buffer): void {
  out.reserve(fragment.length + NUMBER_BYTES);
  out.bytes(fragment);
}

function writeNumberMember(out: OutputBuffer, lead: Buffer, value: number): void {
  writeFragment(out, lead);
  out.decimal(value);
}

function writeJsonHeader(out: OutputBuffer, command: OutgoingCommand, envelope: Envelope): void {
  const { fields, remark } = command;
  writeNumberMember(out, CODE, command.code);
  if (fields) writeJsonFields(out, fields);
  writeNumberMember(out, FLAG, envelope.flag);
  writeFragment(out, LANGUAGE);
  out.jsonString(envelope.language ?? "JAVA");
  writeNumberMember(out, OPAQUE, envelope.opaque);
  if (remark !== undefined) {
    writeFragment(out, REMARK);
    out.jsonString(remark);
  }
  writeNumberMember(out, VERSION, envelope.version ?? PROTOCOL_VERSION);
  out.text("}");
}

function writeJsonFields(out: OutputBuffer, fields: FieldValues): void {
  writeFragment(out, FIELDS);
  let isFirst = true;
  for (const name in fields) {
    const value = fields[name];
    if (value === undefined) continue;
    if (!isFirst) out.text(",");
    isFirst = false;
    out.jsonString(name);
    out.text(":");
    out.jsonString(String(value));
  }
  out.text("}");
}

function writeSizedText(out: OutputBuffer, text: string, lengthBytes: number): void {
  out.reserve(lengthBytes);
  const start = (out.at += lengthBytes);
  out.text(text);
  out.block.writeUIntBE(out.at - start, start - lengthBytes, lengthBytes);
}

function writeBinaryHeader(out: OutputBuffer, command: OutgoingCommand, envelope: Envelope): void {
  const { fields } = command;
  out.reserve(13);
  out.at = out.block.writeUInt16BE(command.code & 0xffff, out.at);
  out.at = out.block.writeUInt8(Math.max(0, LANGUAGES.indexOf(envelope.language ?? "JAVA")), out.at);
  out.at = out.block.writeInt16BE(envelope.version ?? PROTOCOL_VERSION, out.at);
  out.at = out.block.writeInt32BE(envelope.opaque, out.at);
  out.at = out.block.writeInt32BE(envelope.flag, out.at);
  writeSizedText(out, command.remark ?? "", 4);
  out.reserve(4);
  const fieldsStart = (out.at += 4);
  for (const name in fields) {
    const value = fields[name];
    if (value === undefined) continue;
    writeSizedText(out, name, 2);
    writeSizedText(out, String(value), 4);
  }
  out.block.writeInt32BE(out.at - fieldsStart, fieldsStart - 4);
}
