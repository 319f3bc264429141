import { expect } from "@playwright/test";
import { TestClient } from "@/server/remoting/testing/test-client";
import { expectAccessible, test, visit } from "../support/browser";
import { startEtcd } from "../support/etcd";
import { cleanUp, startProduct } from "../support/product";
import { ReplicaGroup } from "./replica-group";

const SLOW = { timeout: 60_000 };
const BROKER_ONLY = { command: ["start", "--no-namesrv"], console: false };
let master;

test.beforeAll(async () => {
  master = await startProduct();
});
test.afterAll(cleanUp);

async function send(product, count) {
  const client = await TestClient.connect(product.brokerAddr);
  for (let sent = 0; sent < count; sent++) await client.send("orders", product.brokerAddr);
  client.close();
}

test("an operator resyncs a replica whose log differs, sees what it lacks once it is gone, and forgets it", async ({
  page,
}) => {
  await send(master, 2);
  await visit(page, master, "/replication");
  await expect(page.getByText("This broker has no replica")).toBeVisible();

  const slave = await startProduct(BROKER_ONLY);
  await send(slave, 1);
  await slave.stop();
  await slave.start({ brokerRole: "SLAVE", brokerId: 1, namesrvAddr: master.namesrvAddr });
  const replica = page.getByRole("listitem").filter({ hasText: slave.brokerAddr }).first();
  await expect(replica).toContainText("Log differs", SLOW);
  await expect(replica).toContainText("Replica 1");
  await replica.getByRole("button", { name: "Resync" }).click();
  await page.getByRole("dialog").getByRole("textbox").fill(slave.brokerAddr);
  await page.getByRole("button", { name: "Delete its log and copy again" }).click();
  await expect(replica).toContainText("Following", SLOW);
  await expect(page.getByRole("heading", { name: "Acknowledgement latency" })).toBeVisible();
  await expectAccessible(page);

  await slave.stop();
  await send(master, 3);
  await expect(replica).toContainText(/Missing.*3 messages/, SLOW);
  const titles = async () => (await master.api("/findings")).items.map(({ title }) => title);
  await expect.poll(titles, SLOW).toContain(`The replica ${slave.brokerAddr} of broker-a is missing`);
  await replica.getByRole("button", { name: "Forget" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Forget" }).click();
  await expect(page.getByText("This broker has no replica")).toBeVisible(SLOW);
});

test("an admin hands over leadership, and the audit log has it", async ({ page }) => {
  const etcd = await startEtcd();
  const settings = { brokerName: "elected", leaderLeaseSeconds: 20 };
  const group = await ReplicaGroup.start({
    etcdAddr: etcd.address,
    namesrvAddr: master.namesrvAddr,
    size: 2,
    settings,
  });
  try {
    const { leader, followers } = await group.settled();
    await visit(page, master, "/replication");
    const replica = page.getByRole("list", { name: "Replicas of elected" });
    await expect(replica).toContainText(new RegExp(`${followers[0].address}.*In-sync set`), SLOW);
    await replica.getByRole("button", { name: "Make leader" }).click();
    await page.getByRole("button", { name: "Hand over", exact: true }).click();
    await expect(replica).toContainText(leader.address, SLOW);
    expect((await group.settled()).leader).toBe(followers[0]);
    expect(JSON.stringify(await master.api("/audit"))).toContain("replication.handOver");
  } finally {
    await group.close();
    etcd.stop();
  }
});
