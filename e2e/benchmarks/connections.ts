// 5,000 connections with a parked pull each against 500: what they cost sends, and how soon one message wakes them all.
import { pullRequest } from "@/server/cli/bench/pull-load";
import { connect, RequestCode, ResponseCode, type Connection } from "@/server/protocol";
import { createTopic, resourcesOf, sendMessages, SHAPE, startBroker, summaryOf, timeMs } from "./support/broker";

const PARKED_MS = 60_000;
const GROUPS = 100;
const rows = {};
for (const count of [500, 5000]) {
  const product = await startBroker();
  await createTopic(product, "quiet", 1);
  await sendMessages(product, 0, 200_000);
  const connections: Connection[] = [];
  while (connections.length < count) connections.push(await connect(product.brokerAddr));
  const pulls = connections.map((connection, index) =>
    connection.request(pullRequest(`group-${index % GROUPS}`, "quiet", 0, 0, PARKED_MS), 2 * PARKED_MS),
  );
  const sends = summaryOf(await sendMessages(product, 200_000, 500_000));
  const resources = resourcesOf(product);
  const wakeMs = await timeMs(async () => {
    const fields = { a: "bench", b: "quiet", c: "TBW102", d: 1, e: 0, f: 0, g: Date.now(), h: 0, i: "" };
    await connections[0].invoke({ code: RequestCode.SEND_MESSAGE_V2, fields, body: Buffer.alloc(SHAPE.bodyBytes) });
    if ((await Promise.all(pulls)).some(({ code }) => code !== ResponseCode.SUCCESS))
      throw new Error("A pull got no message");
  });
  rows[count] = { ...sends, ...resources, "wake all, ms": wakeMs };
  for (const connection of connections) connection.close();
  await product.stop();
}
console.table(rows);
