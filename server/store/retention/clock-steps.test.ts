import { expect, onTestFinished, test } from "vitest";
import { ManualClock } from "@/server/base/testing/manual-clock";
import { testSettings } from "@/server/config/testing/settings";
import { openTestStore, testMessage } from "../testing/test-store";

test("a record that waits for its sync does not move into the future when the clock steps back and forward", async () => {
  const clock = new ManualClock();
  const store = await openTestStore({ settings: testSettings({ flushDiskType: "SYNC_FLUSH" }), clock });
  onTestFinished(() => store.close());
  const trueMs = clock.nowMs();
  store.append(testMessage());
  clock.setNowMs(trueMs - 30_000);
  const { logOffset } = store.append(testMessage());
  clock.setNowMs(trueMs);
  store.append(testMessage());
  await store.flush();
  // Timestamps do not go back with the clock, so this one was right all along.
  expect((await store.messageAt(logOffset)).storeTimestamp).toBe(trueMs);
  expect(store.clock.correctionMs(logOffset, trueMs)).toBe(0);
});
