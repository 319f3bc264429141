import { expect, it } from "vitest";
import { decodeSegment, localPath, paths } from "./paths";

it.each(["%DLQ%billing", "a|b", "%41"])("carries the name %s through a link", (name) => {
  expect(decodeSegment(paths.topic(name).slice("/topics/".length))).toBe(name);
});

it("returns to the page that asked for a sign-in", () => {
  expect(localPath("/groups/billing?tab=members")).toBe("/groups/billing?tab=members");
});

it.each([null, "https://other.test/", "//other.test", "/\\other.test", "/.//other.test", "javascript:void(0)"])(
  "goes to the overview in place of %s",
  (next) => {
    expect(localPath(next)).toBe("/");
  },
);
