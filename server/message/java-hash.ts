/** Java's `String.hashCode`. A `seed` continues the hash of a prefix. */
export function javaHash(text: string, seed = 0): number {
  let hash = seed;
  for (let i = 0; i < text.length; i++) hash = (Math.imul(hash, 31) + text.charCodeAt(i)) | 0;
  return hash;
}

/** The same hash for UTF-8 text, which makes no string while the text is ASCII. */
export function javaHashOfUtf8(bytes: Buffer, start: number, end: number, seed = 0): number {
  let hash = seed;
  for (let at = start; at < end; at++) {
    const byte = bytes[at]!;
    if (byte > 0x7f) return javaHash(bytes.toString("utf8", at, end), hash);
    hash = (Math.imul(hash, 31) + byte) | 0;
  }
  return hash;
}
