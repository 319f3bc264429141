/** Each power of two is split into this many buckets, so a percentile is off by at most 1/16 of its value. */
const SUB_BITS = 3;
const SUB_BUCKETS = 1 << SUB_BITS;
const MAX_VALUE = 0xffff_ffff;

export const HISTOGRAM_BUCKETS = (33 - SUB_BITS) * SUB_BUCKETS;

/** A histogram as JSON. `buckets` alternates index and count, and leaves out the empty ones. */
export interface HistogramData {
  count: number;
  sum: number;
  max: number;
  buckets: number[];
}

/** Values below 16 have a bucket each. These bounds are stored in the metric history, so they never change. */
export function bucketOf(value: number): number {
  if (value < SUB_BUCKETS) return value > 0 ? value | 0 : 0;
  const whole = value < MAX_VALUE ? value >>> 0 : MAX_VALUE;
  const shift = 31 - Math.clz32(whole) - SUB_BITS;
  return shift * SUB_BUCKETS + (whole >>> shift);
}

/** The smallest value in a bucket. */
export function bucketStart(bucket: number): number {
  if (bucket < SUB_BUCKETS) return bucket;
  return (SUB_BUCKETS + (bucket % SUB_BUCKETS)) * 2 ** ((bucket >> SUB_BITS) - 1);
}

/**
 * Counts whole numbers from 0 to 2^32 (microseconds, bytes, messages) in fixed logarithmic buckets.
 * All histograms share their buckets, so merging loses nothing. Recording allocates nothing.
 */
export class Histogram {
  readonly counts = new Float64Array(HISTOGRAM_BUCKETS);
  count = 0;
  sum = 0;
  max = 0;

  static from(data: HistogramData): Histogram {
    return new Histogram().merge(data);
  }

  /** Counts `value` as many as `times`, so that one call serves a batch. */
  record(value: number, times = 1): void {
    const bucket = bucketOf(value);
    this.counts[bucket] = (this.counts[bucket] ?? 0) + times;
    this.count += times;
    this.sum += value * times;
    if (value > this.max) this.max = value;
  }

  merge(data: HistogramData): this {
    for (let at = 0; at + 1 < data.buckets.length; at += 2) {
      const bucket = data.buckets[at] ?? 0;
      this.counts[bucket] = (this.counts[bucket] ?? 0) + (data.buckets[at + 1] ?? 0);
    }
    this.count += data.count;
    this.sum += data.sum;
    this.max = Math.max(this.max, data.max);
    return this;
  }

  /** The value that `fraction` (0 to 1) of the recorded values do not exceed. Null when empty. */
  percentile(fraction: number): number | null {
    if (this.count === 0) return null;
    const rank = Math.max(1, Math.ceil(fraction * this.count));
    if (rank >= this.count) return this.max;
    let seen = 0;
    for (let bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
      seen += this.counts[bucket] ?? 0;
      if (seen >= rank) return Math.min(this.max, (bucketStart(bucket) + bucketStart(bucket + 1) - 1) / 2);
    }
    return this.max;
  }

  /** What was recorded after `earlier`, a copy of this same histogram. Its `max` is exact only to the bucket. */
  since(earlier: Histogram): Histogram {
    const change = new Histogram();
    for (let bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
      const added = (this.counts[bucket] ?? 0) - (earlier.counts[bucket] ?? 0);
      if (added <= 0) continue;
      change.counts[bucket] = added;
      change.count += added;
      change.max = Math.min(this.max, bucketStart(bucket + 1) - 1);
    }
    change.sum = Math.max(0, this.sum - earlier.sum);
    return change;
  }

  toJSON(): HistogramData {
    const buckets: number[] = [];
    this.counts.forEach((count, bucket) => {
      if (count > 0) buckets.push(bucket, count);
    });
    return { count: this.count, sum: this.sum, max: this.max, buckets };
  }
}
