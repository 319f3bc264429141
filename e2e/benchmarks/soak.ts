// Twenty minutes of sends and pulls, with retention deleting all the while. Every column should stay flat.
import { setTimeout as sleep } from "node:timers/promises";
import { pullRequest } from "@/server/cli/bench/pull-load";
import { connect, RequestCode, ResponseCode } from "@/server/protocol";
import { QUEUES, resourcesOf, SHAPE, startBroker } from "./support/broker";
import { startSteadySends } from "./support/steady-sends";

const MINUTES = 20;
const MIB = 1024 * 1024;
const product = await startBroker({
  storeCapacityBytes: 1024 * MIB,
  mappedFileSizeCommitLog: 32 * MIB,
  mappedFileSizeConsumeQueue: 200_000,
  maxHashSlotNum: 100_000,
  maxIndexNum: 400_000,
  cleanResourceInterval: 1000,
});
const steady = await startSteadySends(product, SHAPE.topic, 3000);
const consumer = await connect(product.brokerAddr);
let consumed = 0;

async function consume(queueId: number): Promise<void> {
  for (let offset = 0; ; await sleep(50)) {
    const answer = await consumer.request(pullRequest("soak", SHAPE.topic, queueId, offset, 15_000), 30_000);
    const next = answer.fields.integer("nextBeginOffset");
    if (answer.code === ResponseCode.SUCCESS) consumed += next - offset;
    const fields = { consumerGroup: "soak", topic: SHAPE.topic, queueId, commitOffset: (offset = next) };
    consumer.oneway({ code: RequestCode.UPDATE_CONSUMER_OFFSET, fields });
  }
}
const consumers = Promise.allSettled(Array.from({ length: QUEUES }, (_, queueId) => consume(queueId)));

for (let minute = 1; minute <= MINUTES; minute++) {
  await sleep(60_000);
  const { messages: sent, failures } = steady.meter.read();
  const cleanups = (await product.api("/store/cleanups?limit=1000")).items.length;
  console.log(JSON.stringify({ minute, sent, consumed, cleanups, failures, ...resourcesOf(product) }));
}
steady.stop();
consumer.close();
await consumers;
await product.stop();
