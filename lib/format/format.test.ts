import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { formatBytes, formatDuration, formatPercent, formatRate } from "./numbers";
import { formatExpected, formatRelative, formatTime, fromWallTime, toWallTime } from "./time";

describe("numbers", () => {
  it.each([
    [0, "0 B"],
    [1023, "1,023 B"],
    [1536, "1.5 KiB"],
    [1024 ** 2 - 1, "1 MiB"],
    [1024 ** 3, "1 GiB"],
  ])("shows %d bytes as %s", (bytes, text) => {
    expect(formatBytes(bytes)).toBe(text);
  });

  it.each([
    [0, "0 s"],
    [0.25, "250 µs"],
    [12.34, "12.3 ms"],
    [999.9, "1 s"],
    [59_900, "1 min"],
    [90_000, "1 min 30 s"],
    [3_599_900, "1 h"],
    [90_000_000, "1 d 1 h"],
  ])("shows %d ms as %s", (ms, text) => {
    expect(formatDuration(ms, "en")).toBe(text);
  });

  it("never rounds a small rate or share to zero", () => {
    expect([formatRate(0.001, "en"), formatRate(0, "en"), formatPercent(0.0001)]).toEqual(["<0.01/s", "0/s", "<0.1%"]);
  });

  it("shortens a large rate in the reader's own units", () => {
    expect([formatRate(123_456, "en"), formatRate(123_456, "zh")]).toEqual(["123K/s", "12.3万/s"]);
  });
});

describe("times", () => {
  const noon = Date.UTC(2026, 0, 15, 12);

  it.each([
    ["UTC", "2026-01-15 12:00:00 UTC"],
    ["Asia/Shanghai", "2026-01-15 20:00:00 UTC+8"],
    ["America/St_Johns", "2026-01-15 08:30:00 UTC-3:30"],
  ])("names the zone in %s", (zone, text) => {
    expect(formatTime(noon, zone)).toBe(text);
  });

  it("shows a time beyond the calendar as its number", () => {
    expect(formatTime(2 ** 62, "UTC")).toBe(String(2 ** 62));
  });

  it("reads back what it shows, in any zone", () => {
    const zones = fc.constantFrom("Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu");
    const property = fc.property(fc.integer({ min: noon, max: noon + 366 * 86_400_000 }), zones, (timeMs, zone) => {
      const wall = toWallTime(timeMs, zone);
      expect(toWallTime(fromWallTime(wall, zone), zone)).toBe(wall);
    });
    fc.assert(property, { seed: 1 });
  });

  it("takes the earlier of a repeated hour, so that a replay misses nothing", () => {
    expect(fromWallTime("2026-10-25T02:30", "Europe/Berlin")).toBe(Date.UTC(2026, 9, 25, 0, 30));
  });

  it("refuses text that is no time", () => {
    expect([fromWallTime("", "UTC"), fromWallTime("2026-13-01T00:00", "UTC")]).toEqual([null, null]);
  });

  it("tells the past from the future", () => {
    expect([-300_000, 500, 7_200_000].map((ms) => formatRelative(noon + ms, noon, "zh"))).toEqual([
      "5 分钟前",
      "刚刚",
      "2 小时后",
    ]);
  });

  it("never puts what is forecast in the past", () => {
    expect([-5000, 1500, 7000].map((ms) => formatExpected(noon + ms, noon, "en"))).toEqual([
      "in a moment",
      "in a moment",
      "in 7 s",
    ]);
  });
});
