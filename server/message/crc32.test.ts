import { crc32 } from "node:zlib";
import fc from "fast-check";
import { expect, it } from "vitest";
import { crc32Around } from "./crc32";

it("gives zlib's CRC, whatever the length of the known part", () => {
  const length = fc.oneof(fc.nat(600), fc.constantFrom(65_535, 65_536, 70_001, 2 ** 24 + 257));
  fc.assert(
    fc.property(fc.uint8Array({ maxLength: 40 }), length, fc.uint8Array({ maxLength: 40 }), (head, known, tail) => {
      const middle = Buffer.alloc(known, "some body");
      const all = Buffer.concat([Buffer.of(9), head, middle, tail, Buffer.of(9)]);
      const view = new DataView(all.buffer, all.byteOffset, all.length);
      const at = 1 + head.length;
      expect(crc32Around(view, 1, all.length - 1, at, at + known, crc32(middle))).toBe(crc32(all.subarray(1, -1)));
    }),
    { seed: 5, numRuns: 100 },
  );
});
