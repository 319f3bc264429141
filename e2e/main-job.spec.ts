import { expect } from "@playwright/test";
import { test } from "./support/browser";
import { startOnsConsumer, startOnsProducer } from "./support/ons";
import { ADMIN, cleanUp, startProduct } from "./support/product";

test.afterAll(cleanUp);

test("a real client's message is found by its key, and so is its group's offset, across a restart", async ({
  page,
}) => {
  const product = await startProduct();
  await page.goto(`${product.consoleUrl}/topics`);
  await page.getByLabel("Username").fill(ADMIN.username);
  await page.getByLabel("Password").fill(ADMIN.password);
  await page.getByRole("button", { name: "Sign in" }).click();

  await page.getByRole("button", { name: "Create topic" }).click();
  await page.getByRole("dialog").getByLabel("Name").fill("orders");
  await page.getByLabel("Write queues").fill("1");
  await page.getByLabel("Read queues").fill("1");
  await page.keyboard.press("Enter");
  await expect(page.getByText("No messages in this topic")).toBeVisible();

  const producer = await startOnsProducer(product.namesrvAddr);
  for (const id of [121, 122, 123])
    await producer.send("orders", { body: `{"order":${id}}`, tag: "paid", keys: [`ORD-${id}`] });
  await producer.close();
  const consumer = await startOnsConsumer(product.namesrvAddr, { group: "billing", topic: "orders" });
  await expect.poll(() => consumer.bodies).toEqual(['{"order":121}', '{"order":122}', '{"order":123}']);
  const committed = async () => (await product.api("/timeline?q=ORD-123")).journeys[0].deliveries;
  await expect.poll(committed).toEqual([{ group: "billing", state: "passed" }]);
  await consumer.close();

  async function findTheOrder() {
    await page
      .getByRole("button", { name: /Ctrl K|Search|key/i })
      .first()
      .waitFor();
    await page.keyboard.press("Control+k");
    await page.getByRole("dialog").getByRole("combobox").fill("ORD-123");
    await expect(page.getByRole("option", { name: /"order":123/ })).toBeVisible();
    await page.keyboard.press("Enter");
    const found = page.getByRole("article", { name: "Message in orders" });
    await expect(found).toContainText("orders / 0 / 2");
    await expect(found.getByRole("list", { name: "Groups" })).toContainText("billingPassed");
    await found.getByRole("link", { name: '{"order":123}' }).click();
    await expect(page.getByRole("group", { name: "Body", exact: true })).toContainText("order: 123");
  }
  await findTheOrder();

  expect(await product.stop()).toBe(0);
  await product.start();
  await page.goto(`${product.consoleUrl}/topics`);
  await findTheOrder();
  await page.getByRole("link", { name: "billing" }).click();
  const table = page.getByRole("table", { name: "Queues" });
  const cells = table.getByRole("row", { name: /orders/ }).getByRole("cell");
  await expect(cells.first()).toBeVisible();
  const headings = await table.getByRole("columnheader").allTextContents();
  await expect(cells.nth(headings.indexOf("Committed"))).toHaveText("3");

  // The group goes on where it stopped.
  await product.api("/topics/orders/messages", { body: { body: "after the restart" } });
  const returned = await startOnsConsumer(product.namesrvAddr, { group: "billing", topic: "orders" });
  await expect.poll(() => returned.bodies).toEqual(["after the restart"]);
  await returned.close();
});
