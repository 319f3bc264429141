import { expect, type Page } from "@playwright/test";
import { expectAccessible, test, visit } from "../support/browser";
import { cleanUp, runGantry } from "../support/product";
import { Orders } from "./orders";

const NEVER_MS = 3_600_000;
const stateOf = (page: Page) => page.getByRole("group", { name: "Store", exact: true });
let orders: Orders;

test.describe.configure({ mode: "serial" });
test.beforeAll(async () => {
  const pool = { transientStorePoolEnable: true, commitIntervalCommitLog: NEVER_MS, flushIntervalCommitLog: NEVER_MS };
  orders = await Orders.start({ ...pool, flushConsumerOffsetInterval: NEVER_MS }, { console: true });
});
test.afterAll(cleanUp);

test("after a kill with the transient pool, the store is not called sound, and the page says what may be lost", async ({
  page,
}) => {
  await orders.send(50);
  await orders.product.restart("SIGKILL");
  const missing = await orders.missing();
  expect(missing).toContain(49);
  for (const queueOffset of missing) orders.acknowledged.delete(queueOffset);

  await visit(page, orders.product, "/store/recovery");
  await expect(stateOf(page)).toContainText("Possible loss");
  await expect(page.getByRole("status").filter({ hasText: "Acknowledged messages may be lost" })).toContainText(
    /transientStorePoolEnable.*Messages sent at or after .* may be lost/,
  );
  await expectAccessible(page);
});

test("the command that the page offers restores a damaged message from a backup", async ({ page }) => {
  const { product } = orders;
  await product.stop();
  const backup = orders.backUp();
  orders.damage(10);
  await visit(page, await product.start(), "/store/recovery");
  const command = page.getByRole("group", { name: "Restore from a replica, the archive or a backup" });
  const [, ...args] = (await command.innerText()).trim().replace("COPY", backup).split(/\s+/);
  await product.stop();
  expect((await runGantry(args, { input: "y\n" })).status).toBe(0);

  await visit(page, await product.start(), "/store/recovery");
  await expect(stateOf(page)).toContainText("Healthy");
  await expect(page.getByText(/Restored .* of the log from a copy/)).toBeVisible();
  await expect(page.getByText("No queued message was lost")).toBeVisible();
  expect(await orders.missing()).toEqual([]);
});
