import { expect } from "@playwright/test";
import { Producer, SimpleConsumer } from "rocketmq-client-nodejs";
import { test, visit } from "../support/browser";
import { cleanUp, startProduct } from "../support/product";

test.afterAll(cleanUp);

test("a gRPC group shows its messages in flight, and can be reset and redriven", async ({ page }) => {
  const product = await startProduct();
  await product.api("/topics", { body: { topic: "orders", writeQueueNums: 1 } });
  await product.api("/groups", { body: { group: "billing", retryMaxTimes: 0 } });
  const logger = { debug() {}, info() {}, warn() {}, error() {} };
  const options = { endpoints: product.grpcAddr, namespace: "", logger, requestTimeout: 20_000 };
  const subscriptions = new Map([["orders", "*"]]);
  const producer = new Producer({ ...options, topic: "orders" });
  const consumer = new SimpleConsumer({ ...options, consumerGroup: "billing", subscriptions, awaitDuration: 20_000 });
  await Promise.all([producer.startup(), consumer.startup()]);
  const receive = async () => (await consumer.receive(1, 600_000))[0];
  for (const key of ["first", "second"]) await producer.send({ topic: "orders", keys: [key], body: Buffer.from(key) });
  const first = await receive();

  await visit(page, product, "/groups/billing");
  await expect(page.getByText("1 in flight, attempt 1")).toBeVisible();
  await page.getByRole("tab", { name: "Members" }).click();
  await expect(page.getByText(/NODE_JS.*gRPC/)).toBeVisible();

  await consumer.changeInvisibleDuration(first, 0);
  await consumer.ack(await receive());
  await expect.poll(async () => (await product.api("/groups/billing")).deadLetters).toBe(1);
  await (await product.fetch("/dead-letters/billing/redrive", { body: { all: {} } })).text();
  const redriven = await receive();
  expect(redriven).toMatchObject({ topic: "orders", keys: ["first"], deliveryAttempt: 1 });
  await consumer.ack(redriven);

  await product.api("/groups/billing/resets", { body: { to: "offset", offset: 1, topic: "orders" } });
  expect(await receive()).toMatchObject({ keys: ["second"], deliveryAttempt: 1 });
  await product.api("/groups/billing", { method: "PATCH", body: { orderly: true } });
  expect((await product.api("/groups/billing")).settings).toMatchObject([{ orderly: true }]);
  await Promise.all([producer.shutdown(), consumer.shutdown()]);
  await product.stop();
});
