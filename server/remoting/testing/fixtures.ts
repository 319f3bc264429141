import { onTestFinished } from "vitest";
import { ManualClock } from "@/server/base/testing/manual-clock";
import type { Settings } from "@/server/config/settings";
import { startTestBroker } from "./test-broker";

/** A broker on a manual clock, stopped with the test, whose topic `orders` has these messages in its one queue. */
export async function brokerWithOrders(messageCount = 0, settings: Partial<Settings> = {}) {
  const clock = new ManualClock();
  const gantry = await startTestBroker({ clock, settings: { grpcEnable: false, ...settings } });
  onTestFinished(() => gantry.stop());
  const client = await gantry.connect();
  await client.createTopic("orders");
  for (let index = 0; index < messageCount; index++) {
    await client.send("orders", `m${index}`);
    clock.advance(10);
  }
  return { gantry, clock, client };
}
