import { onTestFinished } from "vitest";
import { ManualClock } from "@/server/base/testing/manual-clock";
import { startTestBroker } from "@/server/remoting/testing/test-broker";
import { actAsApache, startTestConsole } from "./test-console";

/**
 * An embedded broker and one that answers only RocketMQ's requests, on one manual clock, stopped with the test. On each,
 * `orders` has ten messages in each of two queues, a second apart, and `billing` has read six and ten of them.
 */
export async function twoBrokers() {
  const clock = new ManualClock();
  const gantry = await startTestBroker({ clock, settings: { brokerName: "gantry" } });
  const apache = await startTestBroker({ clock, settings: { brokerName: "apache" } });
  actAsApache(apache);
  const clients = { gantry: await gantry.connect(), apache: await apache.connect() };
  const startMs = clock.nowMs();
  for (const client of Object.values(clients)) await client.createTopic("orders", 2);
  for (let index = 0; index < 10; index++) {
    for (const client of Object.values(clients)) {
      for (const queueId of [0, 1])
        await client.send("orders", `m${index}`, { queueId, properties: { KEYS: `ORD-${index}` } });
    }
    clock.advance(1000);
  }
  for (const client of Object.values(clients)) {
    await client.pull("billing", "orders", 6, { commit: 6 });
    await client.pull("billing", "orders", 10, { commit: 10, queueId: 1 });
  }
  const console = await startTestConsole({
    embedded: gantry,
    nameServers: [gantry.namesrvAddr, apache.namesrvAddr],
    clock,
  });
  onTestFinished(async () => {
    await console.stop();
    await Promise.all([gantry.stop(), apache.stop()]);
  });
  return { ...console, gantry, apache, clients, clock, startMs };
}
