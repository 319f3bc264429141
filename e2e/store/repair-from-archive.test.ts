import { readdirSync, rmSync } from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { afterEach, expect, it, onTestFinished } from "vitest";
import { archiveStatusCall } from "@/lib/broker-calls/archive";
import { systemDisk } from "@/server/store/disk/system-disk";
import { fingerprint, flipBit } from "@/server/store/testing/files";
import { cleanUp, runGantry, temporaryFolder } from "../support/product";
import { hasSeaweed, startSeaweed } from "../support/seaweed";
import { Orders, withClient } from "./orders";

afterEach(cleanUp);

const repair = ({ product }, flags, env?) => runGantry(["repair", product.storeDir, ...flags], { env });

/** A stopped broker with two sealed segments and an open one, all of which its archive has. */
async function archivedOrders(settings, env?) {
  const orders = await Orders.start({ ...settings, archiveBackupInterval: 1000 }, { env });
  await orders.send(100);
  const status = () => withClient(orders.product, (client) => client.call(archiveStatusCall));
  await expect.poll(status, { timeout: 60_000 }).toMatchObject({ archive: { unarchived: { bytes: 0 } } });
  await orders.product.stop();
  return orders;
}

async function ordersInFolder() {
  const folder = temporaryFolder();
  return { folder, orders: await archivedOrders({ archiveUrl: pathToFileURL(folder).href }) };
}

async function expectMissing(orders, queueOffsets) {
  expect(readdirSync(orders.product.storeDir)).not.toContain("fetched-for-repair");
  await orders.product.start();
  expect(await orders.send(1)).toEqual([]);
  expect(await orders.missing()).toEqual(queueOffsets);
}

it.skipIf(!hasSeaweed)("restores sealed segments and the open one from S3", { timeout: 120_000 }, async () => {
  const seaweed = await startSeaweed();
  onTestFinished(() => seaweed.stop());
  const settings = seaweed.settings("repair");
  const orders = await archivedOrders(settings, seaweed.env);
  for (const queueOffset of [0, 10, 11, 95]) orders.damage(queueOffset);
  rmSync(orders.segmentOf(50));
  const flags = ["--from", settings.archiveUrl, "--archive-endpoint", settings.archiveEndpoint, "--yes"];
  const { status, stderr } = await repair(orders, flags, seaweed.env);
  expect(status, stderr).toBe(0);
  await expectMissing(orders, []);
});

it("restores a log that is gone altogether from an archive's folder", async () => {
  const { folder, orders } = await ordersInFolder();
  rmSync(path.join(orders.product.storeDir, "commitlog"), { recursive: true });
  expect(await repair(orders, ["--from", folder, "--yes"])).toMatchObject({ status: 0 });
  await expectMissing(orders, []);
});

it("changes nothing for a dry run, another broker's archive or an empty one", async () => {
  const [{ folder, orders }, other] = [await ordersInFolder(), await ordersInFolder()];
  orders.damage(10);
  const { storeDir } = orders.product;
  const state = () => [readdirSync(storeDir), fingerprint(path.join(storeDir, "commitlog"))];
  const before = state();
  expect((await repair(orders, ["--from", folder, "--dry-run"])).stdout).toContain("restore them from the copy");
  expect((await repair(orders, ["--from", other.folder, "--yes"])).stderr).toContain(
    `${pathToFileURL(other.folder).href} is not a copy of this log`,
  );
  expect((await repair(orders, ["--from", pathToFileURL(temporaryFolder()).href, "--yes"])).stderr).toContain(
    "There is nothing to restore at that address",
  );
  expect(state()).toEqual(before);
});

it("names the messages whose archived copy is damaged too, and restores the others", async () => {
  const { folder, orders } = await ordersInFolder();
  for (const queueOffset of [10, 50]) orders.damage(queueOffset);
  const [first] = readdirSync(path.join(folder, "segments")).sort();
  flipBit(systemDisk(), path.join(folder, "segments", first, "0000"), 100);
  const { status, stdout, stderr } = await repair(orders, ["--from", folder, "--yes"]);
  expect(stderr).toContain(`segments/${first}/0000 fails its checksum`);
  expect([status, stdout]).toEqual([0, expect.stringMatching(/stay lost.*: orders\/0 offset 10\./)]);
  await expectMissing(orders, [10]);
});

it("restores from a one-off backup what it is old enough to have", async () => {
  const orders = await Orders.start();
  await orders.send(50);
  const copy = temporaryFolder();
  expect(await runGantry(["backup", "--data", orders.product.dataDir, "--to", copy])).toMatchObject({ status: 0 });
  await orders.send(50);
  await orders.product.stop();
  for (const queueOffset of [10, 80]) orders.damage(queueOffset);
  expect((await repair(orders, ["--from", copy, "--yes"])).stdout).toMatch(/stay lost.*: orders\/0 offset 80\./);
  await expectMissing(orders, [80]);
});
