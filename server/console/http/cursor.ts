import { deflateRawSync, inflateRawSync } from "node:zlib";
import { z } from "zod";
import { badRequest } from "./problem";

const MAX_POSITION_BYTES = 1024 * 1024;

/** Compressed, because the offsets of thousands of queues must fit in a URL. */
export function encodeCursor(position: unknown): string {
  return deflateRawSync(JSON.stringify(position)).toString("base64url");
}

export function decodeCursor<Position>(cursor: string, schema: z.ZodType<Position>): Position {
  try {
    const json = inflateRawSync(Buffer.from(cursor, "base64url"), { maxOutputLength: MAX_POSITION_BYTES });
    return schema.parse(JSON.parse(json.toString()));
  } catch {
    throw badRequest("cursor: not one that this list gave out. Start again without it.");
  }
}

/** One page of a list held in memory, ordered by a unique key, so that changes repeat no item. */
export function pageByKey<Item>(
  all: Item[],
  keyOf: (item: Item) => string,
  { cursor, limit }: { cursor?: string; limit: number },
): { items: Item[]; nextCursor: string | null } {
  const after = cursor === undefined ? undefined : decodeCursor(cursor, z.string());
  const rest = all
    .filter((item) => after === undefined || keyOf(item) > after)
    .sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
  const last = rest.length > limit ? rest[limit - 1] : undefined;
  return { items: rest.slice(0, limit), nextCursor: last ? encodeCursor(keyOf(last)) : null };
}
