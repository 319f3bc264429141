// 10,000 queues against 1,000. Run it under `ulimit -n 1024`.
import { combine, measure } from "@/server/cli/bench/load";
import { startSendLoad } from "@/server/cli/bench/send-load";
import { createTopic, meterOf, resourcesOf, SHAPE, startBroker, summaryOf, targetsOf, timeMs } from "./support/broker";

const TOPICS = 10;
const rows = {};
for (const queues of [1000, 10_000]) {
  const product = await startBroker();
  const topics = Array.from({ length: TOPICS }, (_, index) => `topic-${index}`);
  for (const topic of topics) await createTopic(product, topic, queues / TOPICS);
  const meter = meterOf(product);
  const send = (topic: string) =>
    startSendLoad(targetsOf(product, queues / TOPICS), { ...SHAPE, topic, connections: 1, inFlight: 6 }, meter);
  const sends = summaryOf(await measure(combine(topics.map(send)), meter, 10, 10));
  rows[queues] = {
    ...sends,
    ...resourcesOf(product),
    "stop ms": await timeMs(() => product.stop()),
    "start ms": await timeMs(() => product.start()),
  };
  await product.stop();
}
console.table(rows);
