import { rmSync, statfsSync, writeFileSync } from "node:fs";
import path from "node:path";
import { afterAll, expect, test, vi } from "vitest";
import { diskStatusCall } from "@/lib/broker-calls/retention";
import { TestClient } from "@/server/remoting/testing/test-client";
import { smallFileSystem } from "../support/disks";
import { cleanUp, runGantry, startProduct } from "../support/product";

const MIB = 1024 * 1024;
const BODY = "x".repeat(32 * 1024);

afterAll(cleanUp);

function fillUp(folder: string) {
  const filler = path.join(folder, "filler");
  expect(() => writeFileSync(filler, Buffer.alloc(64 * MIB, 1))).toThrow(/ENOSPC/);
  expect(statfsSync(folder).bavail).toBe(0);
  return () => rmSync(filler);
}

async function bodiesStored(client: TestClient) {
  let count = 0;
  for (
    let page = await client.pull("readers", "orders", 0);
    page.code === 0;
    page = await client.pull("readers", "orders", page.next)
  ) {
    count += page.bodies.filter((body) => body === BODY).length;
  }
  return count;
}

test.for(["ASYNC_FLUSH", "SYNC_FLUSH"])(
  "a broker with %s outlives a file system with no block left",
  async (flushDiskType, { skip, onTestFinished }) => {
    const small = await smallFileSystem(48 * MIB);
    if (!small) return skip("This machine does not allow a mount.");
    onTestFinished(() => small.unmount());
    const storePathRootDir = path.join(small.folder, "store");
    const settings = {
      storePathRootDir,
      flushDiskType,
      storeCapacityBytes: 0,
      mappedFileSizeCommitLog: 4 * MIB,
      cleanFileForciblyEnable: false,
    };
    const product = await startProduct({ console: false, settings });
    const client = await TestClient.connect(product.brokerAddr);
    await client.createTopic("orders");
    let acknowledged = 0;
    async function send() {
      const answer = await client.send("orders", BODY, { properties: { KEYS: `key-${acknowledged}` } });
      if (answer.code === 0) acknowledged++;
      return answer;
    }
    while (acknowledged < 20) await send();

    const makeRoom = fillUp(small.folder);
    let answer = await send();
    while (answer.code === 0) answer = await send();
    expect(answer).toMatchObject({ code: 14, remark: expect.stringMatching(/full/) });
    await client.commit("readers", "orders", 3);
    await client.request(17, { topic: "made-while-full", readQueueNums: 1, writeQueueNums: 1, perm: 6 });
    await vi.waitFor(
      async () =>
        expect(await client.call(diskStatusCall)).toMatchObject({
          state: "disk-full",
          usage: { capacityBytes: 48 * MIB },
        }),
      20_000,
    );
    expect(await bodiesStored(client)).toBe(acknowledged);

    makeRoom();
    await vi.waitFor(async () => expect((await send()).code).toBe(0), { timeout: 30_000, interval: 100 });
    expect(await bodiesStored(client)).toBe(acknowledged);
    client.close();
    expect(await product.stop()).toBe(0);
    expect(await runGantry(["verify", storePathRootDir])).toMatchObject({ status: 0 });
  },
);
