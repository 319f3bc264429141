import { expect, test } from "vitest";
import { timeTicks, valueTicks } from "./scales";

const HOUR = 3_600_000;

test.each([
  ["bytes", 170_000, [0, 65_536, 131_072, 196_608]],
  ["ms", 83, [0, 25, 50, 75, 100]],
  ["ms", 3.5 * HOUR, [0, HOUR, 2 * HOUR, 3 * HOUR, 4 * HOUR]],
  ["count", 1, [0, 1]],
  ["count", 0, [0, 1]],
])("an axis of %s that reaches %d has round ticks", (unit, top, ticks) => {
  expect(valueTicks(top, { unit, perSecond: false })).toEqual(ticks);
});

test("time ticks fall on the reader's own hours, and midnight shows the date", () => {
  const from = Date.UTC(2026, 0, 15, 16, 10);
  const { ticks, label } = timeTicks({ from, to: from + 4 * HOUR, stepMs: 60_000 }, 6, "Asia/Kolkata");
  expect(ticks.map(label)).toEqual(["22:00", "23:00", "01-16", "01:00"]);
});
