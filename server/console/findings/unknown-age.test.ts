// The time of a group's oldest unread message is unknown while that message is in an archive that cannot be read.
import { expect, test } from "vitest";
import { ManualClock } from "@/server/base/testing/manual-clock";
import { groupFindings } from "@/lib/findings/group-findings";
import { groupBreaches } from "./thresholds";
import { findingWriter } from "./wording";

const clock = new ManualClock();
const groupWith = (lag, oldestUnreadAt) => ({
  ...{ group: "billing", brokers: ["broker-a"], state: "offline", lag, oldestUnreadAt },
  ...{ stuckQueues: [], unreadableTopics: [], disagreeingTopics: [], duplicateClientIds: [], filterMistakes: [] },
});

test("a finding gives the age of a backlog only if it is known", () => {
  const detail = (locale, oldestUnreadAt) =>
    findingWriter(locale)(groupFindings(groupWith(3, oldestUnreadAt), clock.nowMs())[0]).detail;
  expect(detail("en", clock.nowMs() - 45_000)).toMatch(/^The oldest has waited 45 s\. Start a consumer/);
  expect(detail("en", null)).toMatch(/^Start a consumer/);
  expect(detail("zh", null)).toMatch(/^请在消息过期前/);
});

test("a rule on that age is undecided while it is unknown, and holds for no group that has read everything", async () => {
  const rule = { name: "old", metric: "oldestUnreadSeconds", group: "*", threshold: 60, forSeconds: 0 };
  expect(await groupBreaches({ clock }, [rule], [groupWith(3, null)])).toMatchObject([{ isUndecided: true }]);
  expect(await groupBreaches({ clock }, [rule], [groupWith(0, null)])).toEqual([]);
});
