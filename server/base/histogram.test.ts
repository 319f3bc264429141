import fc from "fast-check";
import { expect, test } from "vitest";
import { bucketOf, bucketStart, Histogram, HISTOGRAM_BUCKETS } from "./histogram";

const values = fc.array(fc.integer({ min: 0, max: 2 ** 32 - 1 }), { minLength: 1, maxLength: 200 });

function histogramOf(list) {
  const histogram = new Histogram();
  for (const value of list) histogram.record(value);
  return histogram;
}

test("buckets tile the whole range, and take what lies outside it", () => {
  for (let bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
    expect(bucketOf(bucketStart(bucket))).toBe(bucket);
    expect(bucketOf(bucketStart(bucket + 1) - 1)).toBe(bucket);
  }
  expect([bucketOf(-5), bucketOf(1e15)]).toEqual([0, HISTOGRAM_BUCKETS - 1]);
});

test("a percentile is within a sixteenth of the true one", () => {
  const property = fc.property(values, fc.constantFrom(0.5, 0.9, 0.99, 1), (list, fraction) => {
    const exact = list.toSorted((a, b) => a - b)[Math.ceil(fraction * list.length) - 1];
    expect(Math.abs(histogramOf(list).percentile(fraction) - exact)).toBeLessThanOrEqual(exact / 16);
  });
  fc.assert(property, { seed: 1 });
});

test("merging equals recording everything in one, and `since` undoes it", () => {
  const property = fc.property(values, values, (first, second) => {
    const merged = histogramOf(first).merge(histogramOf(second).toJSON());
    expect(merged.toJSON()).toEqual(histogramOf([...first, ...second]).toJSON());
    expect(merged.since(histogramOf(first)).toJSON().buckets).toEqual(histogramOf(second).toJSON().buckets);
  });
  fc.assert(property, { seed: 1 });
});

test("an empty histogram has no percentile", () => {
  expect(new Histogram().percentile(0.5)).toBeNull();
});
