import path from "node:path";
import { expect, type Page } from "@playwright/test";
import { TestClient } from "@/server/remoting/testing/test-client";
import { systemDisk } from "@/server/store/disk/system-disk";
import { flipBit } from "@/server/store/testing/files";
import { expectAccessible, test, visit } from "../support/browser";
import { cleanUp, type Product, runGantry, startProduct } from "../support/product";

const SEGMENT_BYTES = 16_384;
const settings = { mappedFileSizeCommitLog: SEGMENT_BYTES, storeCheckBytesPerSecond: 0, consoleSampleIntervalMs: 500 };
const SLOW = { timeout: 30_000 };
const logOffsets: number[] = [];
let product: Product;

function damage(logOffset: number) {
  const position = logOffset % SEGMENT_BYTES;
  const name = String(logOffset - position).padStart(20, "0");
  flipBit(systemDisk(), path.join(product.storeDir, "commitlog", name), position + 200);
}

const stateOf = (page: Page) => page.getByRole("group", { name: "Store", exact: true });
const goTo = (page: Page, name: string) =>
  page.getByRole("navigation").first().getByRole("link", { name, exact: true }).click();

test.describe.configure({ mode: "serial" });
test.beforeAll(async () => {
  product = await startProduct({ settings });
  const client = await TestClient.connect(product.brokerAddr);
  await client.createTopic("orders");
  for (let n = 0; n < 220; n++) {
    const { fields } = await client.send("orders", "x".repeat(5000), { properties: { KEYS: String(7000 + n) } });
    logOffsets.push(parseInt(fields.string("msgId").slice(16), 16));
  }
  client.close();
});
test.afterAll(cleanUp);

test("a store is called sound only once all of its log has been checked", async ({ page }) => {
  await visit(page, product, "/store/recovery");
  await expect(stateOf(page)).toContainText("No fault found");
  await page.getByRole("button", { name: "Check now" }).click();
  await expect(stateOf(page)).toContainText(/Healthy100% of the log checked/, SLOW);
});

test("a long log is mapped by pages, and a key of digits leads to its message", async ({ page }) => {
  await visit(page, product, "/store/segments");
  await expect(page.getByText("Segments 45–74 of 74")).toBeVisible();
  await page.getByRole("list", { name: "Whole log" }).getByRole("link").first().click();
  await expect(page.getByText("Segments 1–14 of 74")).toBeVisible();
  await expectAccessible(page);

  await page.getByLabel("Log offset, id or key").fill("7100");
  await page.getByRole("button", { name: "Jump" }).click();
  await expect(page.getByRole("button", { expanded: true })).toContainText(String(logOffsets[100]));
});

test("the Store pages keep the chosen replica, whose risks depend on its master", async ({ page }) => {
  await visit(page, product, "/replication");
  await expect(page.getByRole("group", { name: "replica.conf" })).toContainText(
    `mappedFileSizeCommitLog=${SEGMENT_BYTES}`,
  );
  const replica = await startProduct({
    command: ["start", "--no-namesrv"],
    console: false,
    settings: { ...settings, brokerRole: "SLAVE", brokerId: 1, namesrvAddr: product.namesrvAddr },
  });
  await goTo(page, "Disk and retention");
  await page.getByRole("combobox", { name: "Broker" }).selectOption(replica.brokerAddr, SLOW);
  await expect(page).toHaveURL(/brokerId=1/);
  for (const name of ["Recovery", "Settings", "Segments", "Flush"]) {
    await goTo(page, name);
    await expect(page.getByRole("heading", { name, level: 1 })).toBeVisible();
    await expect(page.getByRole("combobox", { name: "Broker" })).toHaveValue(replica.brokerAddr);
  }
  await expect(page.getByText("This replica follows its master")).toBeVisible(SLOW);
  await expect(page.getByRole("group", { name: "The master's disk dies" })).toContainText("0 B at risk", SLOW);
  await replica.stop();
});

test("what the browser and verify find is in Recovery, each fault once, until it is repaired", async ({ page }) => {
  damage(logOffsets[4]!);
  await visit(page, product, `/store/segments?tab=records&at=${logOffsets[4]}`);
  await expect(page.getByRole("button", { expanded: true })).toContainText("Damaged");
  await goTo(page, "Recovery");
  await expect(stateOf(page)).toContainText("DamagedOne fault");
  await expect(page.getByText(`The record at log offset ${logOffsets[4]} is bad`)).toHaveCount(1);
  await expect(page.getByText("In the segment browser")).toBeVisible();
  await expectAccessible(page);

  damage(logOffsets[90]!);
  expect((await runGantry(["verify", product.storeDir])).status).toBe(1);
  await expect(page.getByText('By "gantry verify"')).toBeVisible(SLOW);
  await goTo(page, "Overview");
  await expect(page.getByText(/It has 2 faults.*2 messages cannot be read/)).toBeVisible();

  await product.stop();
  expect((await runGantry(["repair", product.storeDir, "--yes"])).status).toBe(0);
  await visit(page, await product.start(), "/store/recovery");
  await expect(stateOf(page)).toContainText("Healthy");
  await expect(page.getByText("2 messages are lost, and consumers skip them")).toBeVisible();
  await expect(page.getByText("orders, queue 0, offset 90")).toBeVisible();

  await visit(page, product, "/topics/orders");
  await expect(page.getByText(/on this page/)).toBeVisible();
  await expect(page.getByText("Messages are missing from this list")).toBeHidden();
  await visit(page, product, "/topics/orders?from=oldest");
  await expect(page.getByText("Messages are missing from this list")).toBeVisible();
  await expectAccessible(page);
});
