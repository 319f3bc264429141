import fc from "fast-check";
import { expect, test } from "vitest";
import { mergePages } from "./merge-pages";

test("paging through several brokers gives each match once, in time order, however little each call scans", async () => {
  const list = fc.array(fc.record({ time: fc.nat(20), isMatch: fc.boolean() }), { maxLength: 25 });
  const small = fc.integer({ min: 1, max: 6 });
  const property = fc.asyncProperty(
    fc.array(list, { maxLength: 3 }),
    small,
    small,
    async (lists, limit, maxScanned) => {
      const brokers = lists.map((rows, index) => ({
        brokerName: `broker-${index}`,
        rows: rows.toSorted((a, b) => a.time - b.time).map((row, at) => ({ ...row, at, id: `${index}/${at}` })),
      }));
      const admin = {
        fanOut: async (ask) => ({
          results: await Promise.all(brokers.map(async (broker) => ({ broker, value: await ask(broker) }))),
          unreachable: [],
        }),
      };
      async function ask({ rows }, { after = [0, -1] }) {
        const scanned = rows.slice(after[1] + 1).slice(0, Math.min(limit, maxScanned));
        const last = scanned.at(-1);
        return {
          entries: scanned.filter((row) => row.isMatch).map((item) => ({ item, position: [item.time, item.at] })),
          scannedTo: last === undefined || last === rows.at(-1) ? null : [last.time, last.at],
        };
      }

      const seen = [];
      for (let cursor; cursor !== null;) {
        const page = await mergePages(admin, { cursor, limit }, ask);
        expect(page.items.length).toBeLessThanOrEqual(limit);
        seen.push(...page.items);
        cursor = page.nextCursor;
      }
      const matches = brokers.flatMap(({ rows }) => rows.filter((row) => row.isMatch));
      expect(seen.map((row) => row.id).sort()).toEqual(matches.map((row) => row.id).sort());
      expect(seen.map((row) => row.time)).toEqual(matches.map((row) => row.time).sort((a, b) => a - b));
    },
  );
  await fc.assert(property, { seed: 7, numRuns: 200 });
});
