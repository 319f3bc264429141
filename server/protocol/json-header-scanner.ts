/**
 * Reads the JSON headers that clients really send, in one pass and without making strings.
 * It gives up on anything unusual (spaces, nesting, a remark with escapes), which the full parser then takes.
 * The two must agree on whatever this one accepts.
 */
import { EACH_BYTE, firstMarked, zeroBytes } from "@/server/message/bytes";
import { Command } from "./command";
import { Fields, NO_FIELDS } from "./fields";
import { internText } from "./intern";
import { escapeLength } from "./json-escapes";

const QUOTE = 0x22;
const COMMA = 0x2c;
const MINUS = 0x2d;
const ZERO = 0x30;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
const OPEN = 0x7b;
const CLOSE = 0x7d;
const GIVE_UP = -1;
const MAX_FIELDS = 64;
const MAX_DIGITS = 15;

const MAX_SCANNED_BYTES = 64 * 1024;
/** Longer than any word below. */
const PADDING_BYTES = 48;

/**
 * The header is scanned in this copy, since V8 reads an array that it knows at compile time three times as fast.
 * A zero and a bad escape follow it. They end every match, so that no loop needs to look for the end.
 */
const TEXT = new Uint8Array(MAX_SCANNED_BYTES + PADDING_BYTES);
const WORDS = new DataView(TEXT.buffer);
/** Where the header starts in the buffer that it came from. */
let origin = 0;

/** Text to compare four bytes at a time: its length, then its words, of which the last two may overlap. */
function word(text: string): number[] {
  const bytes = Buffer.from(text);
  const starts = Array.from({ length: Math.ceil(bytes.length / 4) }, (_, index) =>
    Math.min(index * 4, bytes.length - 4),
  );
  return [bytes.length, ...starts.map((start) => bytes.readInt32LE(start))];
}

const TRUE = word("true");
const FALSE = word("false");
const CODE = word('"code":');
const EXT_FIELDS = word('"extFields":{');
const FLAG = word('"flag":');
const JAVA = word('"language":"JAVA"');
const LANGUAGE = word('"language":"');
const OPAQUE = word('"opaque":');
const REMARK = word('"remark":"');
const SERIALIZE_TYPE = word('"serializeTypeCurrentRPC":"JSON"');
const VERSION = word('"version":');

/** Each `skip` returns the position after what it matched, or GIVE_UP. */
function skipWord(at: number, expected: number[]): number {
  const last = expected.length - 1;
  for (let index = 1; index < last; index++) {
    if (WORDS.getInt32(at + index * 4 - 4, true) !== expected[index]) return GIVE_UP;
  }
  const after = at + expected[0]!;
  return WORDS.getInt32(after - 4, true) === expected[last] ? after : GIVE_UP;
}

/** The position of the next quote or backslash. */
function findTextEnd(at: number): number {
  for (; ; at += 4) {
    const bytes = WORDS.getInt32(at, true);
    const found = zeroBytes(bytes ^ (QUOTE * EACH_BYTE)) | zeroBytes(bytes ^ (BACKSLASH * EACH_BYTE));
    if (found !== 0) return at + firstMarked(found);
  }
}

/** Only integers that read back as the same text, so no leading zero and no "-0". */
function skipInteger(start: number): number {
  const first = TEXT[start] === MINUS ? start + 1 : start;
  let at = first;
  while ((TEXT[at]! - ZERO) >>> 0 <= 9) at++;
  if (at === first || at - first > MAX_DIGITS) return GIVE_UP;
  return TEXT[first] === ZERO && at - start > 1 ? GIVE_UP : at;
}

function int32At(start: number, end: number): number {
  const negative = TEXT[start] === MINUS;
  let value = 0;
  for (let at = negative ? start + 1 : start; at < end; at++) value = (Math.imul(value, 10) + TEXT[at]! - ZERO) | 0;
  return negative ? -value | 0 : value;
}

/** Filled for each header and then copied once, which is quicker than growing a list. */
const SPANS = Array.from({ length: MAX_FIELDS * 4 }, () => 0);

/** Puts the value's start and end in `SPANS` at `slot`, in the form that `Fields` reads. */
function scanValue(start: number, slot: number): number {
  if (TEXT[start] !== QUOTE) {
    let after = skipInteger(start);
    if (after < 0) after = skipWord(start, TEXT[start] === 0x74 ? TRUE : FALSE);
    SPANS[slot] = origin + start;
    SPANS[slot + 1] = origin + after;
    return after;
  }
  let at = findTextEnd(start + 1);
  const isEscaped = TEXT[at] === BACKSLASH;
  while (TEXT[at] === BACKSLASH) {
    const length = escapeLength(TEXT, at);
    if (length === 0) return GIVE_UP;
    at = findTextEnd(at + length);
  }
  SPANS[slot] = origin + start + 1;
  SPANS[slot + 1] = isEscaped ? ~(origin + at) : origin + at;
  return at + 1;
}

function scanFields(source: Buffer, at: number, command: Command): number {
  command.fields = NO_FIELDS;
  if (TEXT[at] === CLOSE) return at + 1;
  for (let slot = 0; slot < MAX_FIELDS * 4 && TEXT[at] === QUOTE; slot += 4) {
    const keyEnd = findTextEnd(at + 1);
    if (TEXT[keyEnd] !== QUOTE || TEXT[keyEnd + 1] !== COLON) break;
    SPANS[slot] = origin + at + 1;
    SPANS[slot + 1] = origin + keyEnd;
    at = scanValue(keyEnd + 2, slot + 2);
    if (at < 0) break;
    if (TEXT[at] === CLOSE) {
      command.fields = new Fields(source, SPANS.slice(0, slot + 4));
      return at + 1;
    }
    if (TEXT[at++] !== COMMA) break;
  }
  return GIVE_UP;
}

function scanText(source: Buffer, at: number, command: Command, key: number[]): number {
  const start = skipWord(at, key);
  const close = start < 0 ? GIVE_UP : findTextEnd(start);
  if (close < 0 || TEXT[close] !== QUOTE) return GIVE_UP;
  command[key === REMARK ? "remark" : "language"] = internText(source, origin + start, origin + close);
  return close + 1;
}

function scanLanguage(source: Buffer, at: number, command: Command): number {
  const afterJava = skipWord(at, JAVA);
  command.language = "JAVA";
  return afterJava >= 0 ? afterJava : scanText(source, at, command, LANGUAGE);
}

function scanNumber(at: number, command: Command, key: number[]): number {
  const start = skipWord(at, key);
  const after = start < 0 ? GIVE_UP : skipInteger(start);
  if (after < 0) return GIVE_UP;
  const value = int32At(start, after);
  if (key === CODE) command.code = value;
  else if (key === OPAQUE) command.opaque = value;
  else if (key === FLAG) command.flag = value;
  else command.version = value;
  return after;
}

function scanMember(source: Buffer, at: number, command: Command): number {
  switch (TEXT[at + 1]) {
    case 0x63: // c
      return scanNumber(at, command, CODE);
    case 0x65: // e
      at = skipWord(at, EXT_FIELDS);
      return at < 0 ? GIVE_UP : scanFields(source, at, command);
    case 0x66: // f
      return scanNumber(at, command, FLAG);
    case 0x6c: // l
      return scanLanguage(source, at, command);
    case 0x6f: // o
      return scanNumber(at, command, OPAQUE);
    case 0x72: // r
      return scanText(source, at, command, REMARK);
    case 0x73: // s
      return skipWord(at, SERIALIZE_TYPE);
    case 0x76: // v
      return scanNumber(at, command, VERSION);
    default:
      return GIVE_UP;
  }
}

export function scanJsonHeader(source: Buffer, start: number, end: number): Command | undefined {
  const length = end - start;
  if (source[start] !== OPEN || length > MAX_SCANNED_BYTES) return undefined;
  source.copy(TEXT, 0, start, end);
  WORDS.setInt32(length, BACKSLASH << 8, true);
  origin = start;
  const command = new Command("json");
  let hasCode = false;
  for (let at = 1; ; at++) {
    hasCode ||= TEXT[at + 1] === 0x63;
    at = scanMember(source, at, command);
    if (at < 0 || at >= length) return undefined;
    if (TEXT[at] !== COMMA) return hasCode && TEXT[at] === CLOSE && at + 1 === length ? command : undefined;
  }
}
