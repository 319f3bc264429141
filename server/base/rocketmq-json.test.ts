import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { keyedTableOf, parseRocketmqJson, RocketmqJsonError, stringifyRocketmqJson, tableOf } from "./rocketmq-json";

const runs = { seed: 20, numRuns: 500 };
const queue = z.object({ queueId: z.int(), topic: z.string() });

describe("RocketMQ's JSON dialect", () => {
  it("reads and writes plain JSON as JSON does", () => {
    fc.assert(
      fc.property(fc.json({ stringUnit: "binary", maxDepth: 6 }), fc.boolean(), (text, pretty) => {
        const value = JSON.parse(text);
        expect(JSON.stringify(parseRocketmqJson(text))).toBe(JSON.stringify(value));
        expect(JSON.stringify(JSON.parse(stringifyRocketmqJson(value, { pretty })))).toBe(JSON.stringify(value));
      }),
      runs,
    );
  });

  it("writes numbers bare and objects whole as map keys", () => {
    const table = new Map([
      [0, "a"],
      [{ queueId: 1 }, 7n],
      ["x", new Set([1])],
    ]);
    expect(stringifyRocketmqJson({ table, absent: undefined })).toBe('{"table":{0:"a",{"queueId":1}:7,"x":[1]}}');
  });

  it("round-trips tables keyed by objects", () => {
    const key = fc.record({ queueId: fc.nat(), topic: fc.string({ unit: "binary" }) }, { noNullPrototype: true });
    const entries = fc.uniqueArray(fc.tuple(key, fc.maxSafeNat()), { selector: ([{ queueId }]) => queueId });
    fc.assert(
      fc.property(entries, fc.boolean(), (pairs, pretty) => {
        const text = stringifyRocketmqJson(new Map(pairs), { pretty });
        expect([...keyedTableOf(queue, z.number()).parse(parseRocketmqJson(text))]).toEqual(pairs);
      }),
      runs,
    );
  });

  it("reads bare and quoted number keys alike, after a BOM and with CRLF", () => {
    const table = keyedTableOf(z.int(), z.int()).parse(parseRocketmqJson(Buffer.from('\uFEFF{\r\n\t0:5,"1":6\r\n}')));
    expect([...table]).toEqual([
      [0, 5],
      [1, 6],
    ]);
  });

  it("keeps __proto__ as an ordinary name", () => {
    const table = tableOf(z.int()).parse(parseRocketmqJson('{"__proto__":1,"constructor":2}'));
    expect([...table]).toEqual([
      ["__proto__", 1],
      ["constructor", 2],
    ]);
  });

  it.each(["", "{", '{"a":}', '{"a":1}x', '"\\x"', '"\\u12"', "[1,]", "\0\0\0", "[".repeat(100_000)])(
    "refuses broken text and says where (%#)",
    (text) => expect(() => parseRocketmqJson(text)).toThrow(/at character \d+/),
  );

  it("throws only its own error on junk", () => {
    const unit = fc.constantFrom(...'{}[]":,\\u019-.e ', "true", "null");
    fc.assert(
      fc.property(fc.string({ unit, maxLength: 30 }), (text) => {
        try {
          parseRocketmqJson(text);
        } catch (error) {
          expect(error).toBeInstanceOf(RocketmqJsonError);
        }
      }),
      { ...runs, numRuns: 5000 },
    );
  });
});
