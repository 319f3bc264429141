// What a million pending timers cost in memory, beside a million plain messages, and how soon a start has them again.
import { once } from "node:events";
import { connect } from "node:net";
import { listDelayedCall, pendingSummaryCall } from "@/lib/broker-calls/pending";
import { encodeFrame, parseAddress } from "@/server/protocol";
import { sendRequest, TestClient } from "@/server/remoting/testing/test-client";
import { createTopic, resourcesOf, startBroker, timeMs } from "./support/broker";

const COUNT = 1_000_000;
const ROUND = 1000;
const ONEWAY = 2;

const ownMemoryMib = (product) => resourcesOf(product)["private MiB"];

/** Rounds of oneway sends, each ending in one that is answered. The delays are spread over a day. */
async function sendAll(address: string, property: string): Promise<void> {
  const frames = Array.from({ length: ROUND }, (_, index) => {
    const properties = { [property]: String(3600 + ((index * 7919) % 86_400)) };
    const flag = index < ROUND - 1 ? ONEWAY : 0;
    return encodeFrame(sendRequest("orders", "reminder", { properties }), { opaque: index, flag });
  });
  const round = Buffer.concat(frames);
  const socket = connect(parseAddress(address));
  for (let sent = 0; sent < COUNT; sent += ROUND) {
    socket.write(round);
    await once(socket, "data");
  }
  socket.destroy();
}

const rows = {};
for (const kind of process.argv[2] ? [process.argv[2]] : ["timers", "plain"]) {
  const product = await startBroker();
  await createTopic(product, "orders", 1);
  const idleMib = ownMemoryMib(product);
  await sendAll(product.brokerAddr, kind === "timers" ? "TIMER_DELAY_SEC" : "note");
  const loadedMib = ownMemoryMib(product);
  await product.restart();
  const client = await TestClient.connect(product.brokerAddr);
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
