import { expect, it } from "vitest";
import { checkHistory } from "./history";

const send = (value, queueOffset, broker, sentAtMs, queueId = 0) => ({
  ...{ value, queueId, queueOffset, broker, sentAtMs },
  logOffset: queueOffset * 100 + queueId,
  answeredAtMs: sentAtMs + 1,
});
const [first, second] = [send("first", 0, "a", 0), send("second", 1, "b", 10)];
const kinds = (history) => [...new Set(checkHistory({ read: [], ...history }).map((fault) => fault.split(":")[0]))];

it("passes a clean change of leader", () => {
  expect(kinds({ acknowledged: [first, second], read: [first], final: [[first, second]] })).toEqual([]);
});

it("finds an acknowledged message that one replica lacks", () => {
  expect(kinds({ acknowledged: [first, second], final: [[first, second], [first]] })).toEqual(["lost"]);
});

it("finds a message that was read and then rolled back", () => {
  const read = [{ ...second, value: "rolled back" }];
  expect(kinds({ acknowledged: [first, second], read, final: [[first, second]] })).toEqual(["lost", "two values"]);
});

it("finds a deposed leader that still acknowledged, even if nothing was lost", () => {
  const late = send("late", 0, "a", 20, 1);
  expect(kinds({ acknowledged: [first, second, late], final: [[first, second, late]] })).toEqual(["two leaders"]);
});
