/**
 * Reads the JSON headers that clients really send, in one pass and without making strings.
 * It gives up on anything unusual (spaces, nesting, a remark), which the full parser then takes.
 * The two must agree on whatever this one accepts.
 */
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

const ascii = (text: string) => Uint8Array.from(Buffer.from(text));
const TRUE = ascii("true");
const FALSE = ascii("false");
const CODE = ascii('"code":');
const EXT_FIELDS = ascii('"extFields":{');
const FLAG = ascii('"flag":');
const JAVA = ascii('"language":"JAVA"');
const LANGUAGE = ascii('"language":"');
const OPAQUE = ascii('"opaque":');
const SERIALIZE_TYPE = ascii('"serializeTypeCurrentRPC":"JSON"');
const VERSION = ascii('"version":');

/** Each `skip` returns the position after what it matched, or GIVE_UP. */
function skipWord(source: Buffer, at: number, end: number, word: Uint8Array): number {
  const { length } = word;
  if (at + length > end) return GIVE_UP;
  for (let index = 0; index < length; index++) {
    if (source[at + index] !== word[index]) return GIVE_UP;
  }
  return at + length;
}

/** Stops on the closing quote of a string that has no escapes. */
function skipPlainText(source: Buffer, at: number, end: number): number {
  for (; at < end; at++) {
    const byte = source[at];
    if (byte === QUOTE) return at;
    if (byte === BACKSLASH) break;
  }
  return GIVE_UP;
}

/** Only integers that read back as the same text, so no leading zero and no "-0". */
function skipInteger(source: Buffer, start: number, end: number): number {
  const first = source[start] === MINUS ? start + 1 : start;
  let at = first;
  while (at < end && ((source[at] as number) - ZERO) >>> 0 <= 9) at++;
  if (at === first || at - first > MAX_DIGITS) return GIVE_UP;
  return source[first] === ZERO && at - start > 1 ? GIVE_UP : at;
}

function int32At(source: Buffer, start: number, end: number): number {
  const negative = source[start] === MINUS;
  let value = 0;
  for (let at = negative ? start + 1 : start; at < end; at++) {
    value = (Math.imul(value, 10) + (source[at] as number) - ZERO) | 0;
  }
  return negative ? -value | 0 : value;
}

/** Filled for each header and then copied once, which is quicker than growing a list. */
const spans = Array.from({ length: MAX_FIELDS * 4 }, () => 0);

/** Puts the value's start and end in `spans` at `slot`, in the form that `Fields` reads. */
function scanValue(source: Buffer, start: number, end: number, slot: number): number {
  if (source[start] !== QUOTE) {
    let after = skipInteger(source, start, end);
    if (after < 0) after = skipWord(source, start, end, source[start] === TRUE[0] ? TRUE : FALSE);
    spans[slot] = start;
    spans[slot + 1] = after;
    return after;
  }
  let escaped = false;
  for (let at = start + 1; at < end;) {
    const byte = source[at];
    if (byte === QUOTE) {
      spans[slot] = start + 1;
      spans[slot + 1] = escaped ? ~at : at;
      return at + 1;
    }
    if (byte !== BACKSLASH) {
      at++;
      continue;
    }
    const length = escapeLength(source, at, end);
    if (length === 0) break;
    escaped = true;
    at += length;
  }
  return GIVE_UP;
}

function scanFields(source: Buffer, at: number, end: number, command: Command): number {
  command.fields = NO_FIELDS;
  if (source[at] === CLOSE) return at + 1;
  for (let slot = 0; slot < spans.length && source[at] === QUOTE; slot += 4) {
    const keyEnd = skipPlainText(source, at + 1, end);
    if (keyEnd < 0 || source[keyEnd + 1] !== COLON) break;
    spans[slot] = at + 1;
    spans[slot + 1] = keyEnd;
    at = scanValue(source, keyEnd + 2, end, slot + 2);
    if (at < 0) break;
    if (source[at] === CLOSE) {
      command.fields = new Fields(source, spans.slice(0, slot + 4));
      return at + 1;
    }
    if (source[at++] !== COMMA) break;
  }
  return GIVE_UP;
}

function scanLanguage(source: Buffer, at: number, end: number, command: Command): number {
  const afterJava = skipWord(source, at, end, JAVA);
  command.language = "JAVA";
  if (afterJava >= 0) return afterJava;
  const start = skipWord(source, at, end, LANGUAGE);
  const close = start < 0 ? GIVE_UP : skipPlainText(source, start, end);
  if (close < 0) return GIVE_UP;
  command.language = internText(source, start, close);
  return close + 1;
}

function scanNumber(source: Buffer, at: number, end: number, command: Command, key: Uint8Array): number {
  const start = skipWord(source, at, end, key);
  const after = start < 0 ? GIVE_UP : skipInteger(source, start, end);
  const value = int32At(source, start, after);
  if (key === CODE) command.code = value;
  else if (key === OPAQUE) command.opaque = value;
  else if (key === FLAG) command.flag = value;
  else command.version = value;
  return after;
}

function scanMember(source: Buffer, at: number, end: number, command: Command): number {
  switch (source[at + 1]) {
    case 0x63: // c
      return scanNumber(source, at, end, command, CODE);
    case 0x65: // e
      at = skipWord(source, at, end, EXT_FIELDS);
      return at < 0 ? GIVE_UP : scanFields(source, at, end, command);
    case 0x66: // f
      return scanNumber(source, at, end, command, FLAG);
    case 0x6c: // l
      return scanLanguage(source, at, end, command);
    case 0x6f: // o
      return scanNumber(source, at, end, command, OPAQUE);
    case 0x73: // s
      return skipWord(source, at, end, SERIALIZE_TYPE);
    case 0x76: // v
      return scanNumber(source, at, end, command, VERSION);
    default:
      return GIVE_UP;
  }
}

export function scanJsonHeader(source: Buffer, start: number, end: number): Command | undefined {
  if (source[start] !== OPEN) return undefined;
  const command = new Command("json");
  let hasCode = false;
  for (let at = start + 1; ; at++) {
    hasCode ||= source[at + 1] === CODE[1];
    at = scanMember(source, at, end, command);
    if (at < 0 || at >= end) return undefined;
    if (source[at] !== COMMA) {
      return hasCode && source[at] === CLOSE && at + 1 === end ? command : undefined;
    }
  }
}
