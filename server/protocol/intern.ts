const SLOTS = 4096;
const MAX_LENGTH = 96;
const recent = new Array<string>(SLOTS).fill("");

/**
 * Decodes UTF-8. Topic and group names repeat in every request, so short ASCII text comes from a
 * cache: that saves a call into the runtime, and a Map need not hash the same string again.
 */
export function internText(source: Buffer, start: number, end: number): string {
  const length = end - start;
  if (length > MAX_LENGTH) return source.toString("utf8", start, end);
  let hash = 0;
  let allBits = 0;
  for (let at = start; at < end; at++) {
    const byte = source[at] as number;
    hash = (Math.imul(hash, 31) + byte) | 0;
    allBits |= byte;
  }
  if (allBits > 0x7f) return source.toString("utf8", start, end);
  const slot = (hash ^ (hash >>> 12)) & (SLOTS - 1);
  const known = recent[slot] as string;
  if (known.length === length) {
    let matched = 0;
    while (matched < length && known.charCodeAt(matched) === source[start + matched]) matched++;
    if (matched === length) return known;
  }
  return (recent[slot] = source.toString("latin1", start, end));
}
