// Does a store of 10 million messages behave like one of 1 million? It needs 14 GB of disk.
import { orderKey } from "@/server/cli/bench/send-frames";
import { connect, RequestCode } from "@/server/protocol";
import { liveMemoryOf, resourcesOf, sendMessages, startBroker, summaryOf, timeMs } from "./support/broker";

const MEASURED = 500_000;
const TAIL = 100_000;
const SEARCHES = 50;
const product = await startBroker();

async function slowestSearchMs(stored: number): Promise<number> {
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
async function restartMs(): Promise<number> {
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

const rows = {};
let stored = 0;
for (const size of [1_000_000, 10_000_000]) {
  await sendMessages(product, stored, size - MEASURED - stored);
  const sends = summaryOf(await sendMessages(product, size - MEASURED, MEASURED));
  const resources = { ...resourcesOf(product), ...(await liveMemoryOf(product)) };
  // A kill in the midst of traffic leaves a tail to replay.
  await sendMessages(product, size, TAIL);
  stored = size + TAIL;
  rows[size] = {
    ...sends,
    ...resources,
    "restart after kill -9, ms": await restartMs(),
    "slowest search ms": await slowestSearchMs(size),
  };
  console.table(rows);
}
await product.stop();
