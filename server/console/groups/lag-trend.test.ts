import { expect, it } from "vitest";
import { slopePerSecond } from "./lag-trend";

const falling = Array.from({ length: 20 }, (_, step) => 1000 - step * 40);

it("measures a steady fall, through gaps", () => {
  expect(slopePerSecond(falling.with(5, null), 4000)).toBe(-10);
});

it("does not take the jump of a reset for a trend", () => {
  expect(
    slopePerSecond(
      falling.map((lag, step) => (step < 12 ? lag : lag + 50_000)),
      4000,
    ),
  ).toBe(-10);
});

it("claims nothing from a few values", () => {
  expect(slopePerSecond([null, 30, 20, 10], 4000)).toBeNull();
});
