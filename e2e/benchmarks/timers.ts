// What a million pending timers cost in memory, beside a million plain messages, and how soon a start has them again.
import { listDelayedCall, pendingSummaryCall } from "@/lib/broker-calls/pending";
import { TestClient } from "@/server/remoting/testing/test-client";
import { createTopic, resourcesOf, startBroker, timeMs } from "./support/broker";

const COUNT = 1_000_000;
const IN_FLIGHT = 256;

const ownMemoryMib = (product) => resourcesOf(product)["private MiB"];

const rows = {};
for (const kind of ["plain", "timers"]) {
  const product = await startBroker();
  await createTopic(product, "orders", 1);
  const idleMib = ownMemoryMib(product);
  let client = await TestClient.connect(product.brokerAddr);
  let sent = 0;
  async function sendAll() {
    while (sent++ < COUNT) {
      const properties = { [kind === "timers" ? "TIMER_DELAY_SEC" : "note"]: String(3600 + ((sent * 7919) % 86_400)) };
      const { code, remark } = await client.send("orders", "reminder", { properties });
      if (code !== 0) throw new Error(remark);
    }
  }
  await Promise.all(Array.from({ length: IN_FLIGHT }, sendAll));
  const loadedMib = ownMemoryMib(product);
  await product.restart();
  client = await TestClient.connect(product.brokerAddr);
  let pending = 0;
  const resumeMs = await timeMs(async () => (pending = (await client.call(pendingSummaryCall)).timerCount));
  const pageMs = await timeMs(() => client.call(listDelayedCall, { limit: 50 }));
  rows[kind] = {
    pending,
    "idle, MiB": idleMib,
    "after sending, MiB": loadedMib,
    "after a restart, MiB": ownMemoryMib(product),
    "resume, ms": resumeMs,
    "first page, ms": pageMs,
  };
  client.close();
  await product.stop();
}
console.table(rows);
