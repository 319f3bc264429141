import { afterAll, expect, onTestFinished, test } from "vitest";
import { RequestCode } from "@/server/protocol";
import { TestClient } from "@/server/remoting/testing/test-client";
import { startOnsConsumer } from "./support/ons";
import { cleanUp, startProduct } from "./support/product";

afterAll(cleanUp);

const BODIES = Array.from({ length: 50 }, (_, index) => `m${index}`);

const resetToStart = (client) =>
  client.invoke(RequestCode.INVOKE_BROKER_TO_RESET_OFFSET, {
    group: "billing",
    topic: "orders",
    timestamp: 0,
    isForce: true,
  });

async function productWithOrders() {
  const product = await startProduct({ console: false });
  onTestFinished(() => product.stop());
  const client = await TestClient.connect(product.brokerAddr);
  await client.createTopic("orders");
  await Promise.all(BODIES.map((body) => client.send("orders", body)));
  return { product, client };
}

test("a reset that was answered holds after the broker is killed", async () => {
  const { product, client } = await productWithOrders();
  await client.join("billing", { orders: "*" });
  await client.commit("billing", "orders", 50);
  await resetToStart(client);
  const consumer = await TestClient.connect((await product.restart("SIGKILL")).brokerAddr);
  expect(await consumer.pull("billing", "orders", 50, { commit: 50 })).toMatchObject({ code: 21, next: 0 });
  expect(await consumer.committed("billing", "orders")).toBe(0);
});

// Last, because ali-ons keeps a producer of its own that cannot be closed, and complains once the broker has gone.
test("ali-ons, which ignores the notice of a reset, still reads everything again", async () => {
  const { product, client } = await productWithOrders();
  const consumer = await startOnsConsumer(product.namesrvAddr, { group: "billing", topic: "orders" });
  await expect.poll(() => client.committed("billing", "orders")).toBe(50);
  await resetToStart(client);
  await expect.poll(() => consumer.bodies).toEqual([...BODIES, ...BODIES]);
  await expect.poll(() => client.committed("billing", "orders")).toBe(50);
  await consumer.close();
});
