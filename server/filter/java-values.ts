/**
 * Java's readings of text as numbers. RocketMQ converts a property to the type of the literal beside it, so these
 * decide which messages a filter drops.
 */

export type JavaNumber = { type: "int" | "long"; value: bigint } | { type: "double"; value: number };

const WHOLE = /^[+-]?\p{Nd}+$/u;
const DIGIT = /\p{Nd}/u;
const DECIMAL = /^([+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?)[fFdD]?$/;
const HEXADECIMAL = /^([+-]?)0x(?=\.?[\da-f])([\da-f]*)(?:\.([\da-f]*))?p([+-]?\d+)[fd]?$/i;
const NOT_FINITE = /^[+-]?(?:NaN|Infinity)$/;
const LONG_DIGITS = 19;

/** Java trims control characters and the space, but no other Unicode space. */
export function javaTrim(text: string): string {
  let start = 0;
  let end = text.length;
  while (start < end && text.charCodeAt(start) <= 0x20) start++;
  while (end > start && text.charCodeAt(end - 1) <= 0x20) end--;
  return text.slice(start, end);
}

/** Unicode lays out each script's digits in a run from zero to nine. */
function asciiDigit(digit: string): string {
  const code = digit.charCodeAt(0);
  let zero = code;
  while (DIGIT.test(String.fromCharCode(zero - 1))) zero--;
  return DIGIT.test(digit.charAt(0)) ? String((code - zero) % 10) : "?";
}

/** `Integer.valueOf` and `Long.valueOf`: a sign and digits of any script, with no spaces. */
export function parseWhole(text: string, type: "int" | "long"): bigint | undefined {
  if (!WHOLE.test(text)) return undefined;
  const ascii = text.replace(/[^\d+-]/gu, asciiDigit).replace(/^([+-]?)0+(?=\d)/, "$1");
  if (ascii.length > LONG_DIGITS + 1 || ascii.includes("?")) return undefined;
  const value = BigInt(ascii);
  return BigInt.asIntN(type === "int" ? 32 : 64, value) === value ? value : undefined;
}

/** `Double.valueOf`, which also takes spaces around, a type suffix and hexadecimal floats. */
export function parseDouble(text: string): number | undefined {
  const trimmed = javaTrim(text);
  const decimal = DECIMAL.exec(trimmed);
  if (decimal) return Number(decimal[1]);
  if (NOT_FINITE.test(trimmed)) return Number(trimmed);
  const hexadecimal = HEXADECIMAL.exec(trimmed);
  if (!hexadecimal) return undefined;
  const [, sign, whole = "", fraction = "", exponent] = hexadecimal;
  const size = parseInt(whole + fraction, 16) * 2 ** (Number(exponent) - 4 * fraction.length);
  return sign === "-" ? -size : size;
}

/** `Double.compare`: NaN is the greatest value and equals itself, and -0 is below 0. */
export function compareDoubles(left: number, right: number): number {
  if (Object.is(left, right)) return 0;
  if (Number.isNaN(left) || Number.isNaN(right)) return Number.isNaN(left) ? 1 : -1;
  if (left === right) return Object.is(left, -0) ? -1 : 1;
  return left < right ? -1 : 1;
}

export function compareNumbers(left: JavaNumber, right: JavaNumber): number {
  if (left.type === "double" || right.type === "double") {
    return compareDoubles(Number(left.value), Number(right.value));
  }
  return left.value === right.value ? 0 : left.value < right.value ? -1 : 1;
}

export function parseAs(text: string, type: JavaNumber["type"]): JavaNumber | undefined {
  if (type === "double") {
    const value = parseDouble(text);
    return value === undefined ? undefined : { type, value };
  }
  const value = parseWhole(text, type);
  return value === undefined ? undefined : { type, value };
}
