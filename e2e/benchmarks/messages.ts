// Does a store of 10 million messages behave like one of 1 million? It needs 15 GB of disk.
import { orderKey } from "@/server/cli/bench/send-frames";
import { connect, RequestCode } from "@/server/protocol";
import type { Product } from "../support/product";
import { liveMemoryOf, resourcesOf, sendMessages, startBroker, summaryOf, timeMs } from "./support/broker";

const SIZES = [10_000_000, 1_000_000];
const [TURNS, MESSAGES_A_TURN] = [7, 100_000];
const TAIL = 100_000;
const SEARCHES = 50;

async function slowestSearchMs(product: Product, stored: number): Promise<number> {
  const keys = Array.from({ length: SEARCHES }, (_, index) => orderKey(Math.floor((index * stored) / SEARCHES)));
  async function search(key: string) {
    if ((await product.api(`/search?q=${key}`)).items.length !== 1) throw new Error(`${key} was not found once`);
  }
  for (const key of keys) await search(key);
  const times = [];
  for (const key of keys) times.push(await timeMs(() => search(key)));
  return Math.max(...times);
}

/** From the new process's start until the broker answers. */
async function restartMs(product: Product): Promise<number> {
  await product.stop("SIGKILL");
  const starting = product.start();
  const elapsedMs = await timeMs(async () => {
    let connection;
    while (!(connection = await connect(product.brokerAddr).catch(() => undefined)))
      await new Promise((go) => setTimeout(go, 10));
    await connection.invoke({ code: RequestCode.GET_MAX_OFFSET, fields: { topic: "orders", queueId: 0 } });
    connection.close();
  });
  await starting;
  return elapsedMs;
}

const brokers = [];
for (const size of SIZES) {
  const product = await startBroker();
  await sendMessages(product, 0, size - TURNS * MESSAGES_A_TURN);
  brokers.push({ size, product, turns: [] });
}
// The two take turns, so that the machine's noise falls on both.
for (let left = TURNS; left > 0; left--) {
  for (const { size, product, turns } of brokers) {
    turns.push(summaryOf(await sendMessages(product, size - left * MESSAGES_A_TURN, MESSAGES_A_TURN)));
  }
}
const rows = {};
for (const { size, product, turns } of brokers) {
  const median = turns.sort((a, b) => a["a second"] - b["a second"])[TURNS >> 1];
  const memory = { ...(await liveMemoryOf(product)), ...resourcesOf(product) };
  // A kill in the midst of traffic leaves a tail to replay.
  await sendMessages(product, size, TAIL);
  rows[size] = {
    ...median,
    ...memory,
    "restart after kill -9, ms": await restartMs(product),
    "slowest search ms": await slowestSearchMs(product, size),
  };
  await product.stop();
}
console.table(rows);
