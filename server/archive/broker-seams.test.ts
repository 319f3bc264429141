// The archive under a whole broker, where it meets timers, POP and changes to topics.
import { expect, onTestFinished, test } from "vitest";
import { silentLogger } from "@/server/base/log";
import { ManualClock } from "@/server/base/testing/manual-clock";
import { popRequest, readPopped } from "@/server/remoting/testing/pop-requests";
import { startTestBroker } from "@/server/remoting/testing/test-broker";
import { MemoryObjects } from "./testing/memory-objects";
import { restoredDisk } from "./testing/restored-disk";

const HOUR_MS = 3_600_000;
const settings = {
  archiveUrl: "s3://bucket",
  mappedFileSizeCommitLog: 8192,
  fileReservedTime: 0,
  deleteWhen: "",
  archiveBackupInterval: 10 * HOUR_MS,
};
const isDown = () => Promise.reject(new Error("It is down"));

async function started({ objects = new MemoryObjects(), clock = new ManualClock(), ...options } = {}) {
  const gantry = await startTestBroker({ settings, objects, clock, ...options });
  onTestFinished(() => gantry.stop());
  let client = await gantry.connect();
  const until = (read) => expect.poll(() => (clock.advance(250), read()), { interval: 2 });
  const status = () => gantry.store.archive.status();
  const archived = () => until(status).toMatchObject({ problem: null, waiting: { segments: 0 } });
  const node = {
    ...{ gantry, objects, clock, client, until, status, archived },
    async fill(segments = 2) {
      for (let count = 0; count < 3 * segments; count++) await client.send("filler", "x".repeat(2400));
    },
    async evict() {
      await node.fill();
      await archived();
      await gantry.store.cleanNow();
    },
    async restart(changes = {}) {
      await gantry.restart(changes);
      client = node.client = await gantry.connect();
    },
    async pop(group = "billing") {
      const answer = await client.connection.request(popRequest(group, "orders"), 60_000);
      return answer.code === 0 ? readPopped(answer).map(({ message }) => String(message.body)) : answer.remark;
    },
  };
  return node;
}

test("after a restore, groups miss nothing of a topic that was made again since the backup", async () => {
  const old = await started();
  await old.client.createTopic("orders", 1);
  for (const body of ["old0", "old1"]) await old.client.send("orders", body);
  await old.client.commit("billing", "orders", 2);
  await old.restart();
  await old.until(old.status).toMatchObject({ unarchived: { bytes: 0 } });
  await old.gantry.broker.admin.deleteTopic("orders");
  await old.client.createTopic("orders", 2);
  for (const body of ["new0", "new1", "new2"]) await old.client.send("orders", body);
  await old.client.send("orders", "new3", { queueId: 1 });
  await old.fill();
  await old.archived();

  const objects = new MemoryObjects(new Map(old.objects.objects));
  const next = await started({ objects, clock: old.clock, disk: (await restoredDisk(objects)).disk });
  expect(await next.pop()).toEqual(["new0", "new1", "new2", "new3"]);
});

test("a restore keeps each queue of a topic that was made again, though the deletion itself is forgotten", async () => {
  const old = await started();
  await old.client.createTopic("orders", 3);
  for (const queueId of [2, 0, 1]) await old.client.send("orders", `old${queueId}`, { queueId });
  await old.restart();
  await old.until(old.status).toMatchObject({ unarchived: { bytes: 0 } });
  await old.gantry.broker.admin.deleteTopic("orders");
  await old.evict();
  expect(old.gantry.store.topicDeletions().size).toBe(0);
  await old.client.createTopic("orders", 4);
  for (const queueId of [3, 0, 1]) await old.client.send("orders", `new${queueId}`, { queueId });
  await old.fill();
  await old.archived();

  const objects = new MemoryObjects(new Map(old.objects.objects));
  const next = await started({ objects, clock: old.clock, disk: (await restoredDisk(objects)).disk });
  expect((await next.pop()).sort()).toEqual(["new0", "new1", "new3"]);
});

test("a timer outlives its segment in a store that is over its capacity, while the archive lags", async () => {
  const node = await started();
  await node.client.createTopic("orders", 1);
  await node.client.send("orders", "due", { properties: { TIMER_DELIVER_MS: String(node.clock.nowMs() + HOUR_MS) } });
  await node.fill();
  await node.archived();
  node.objects.around = isDown;
  await node.fill(10);
  await node.restart({ storeCapacityBytes: 4 * 8192 });
  await node.until(() => node.gantry.store.positions().min).toBeGreaterThan(0);
  node.clock.skip(HOUR_MS);
  await node.until(() => node.gantry.store.maxOffset("orders", 0)).toBe(1);
});

test("a queue that the archive cannot serve holds up no other queue of a POP group, and loses nothing", async () => {
  const node = await started();
  await node.client.createTopic("orders", 2);
  await node.client.send("orders", "archived");
  await node.evict();
  await node.client.send("orders", "local", { queueId: 1 });
  const works = node.objects.around;
  node.objects.around = isDown;
  expect(await node.pop()).toEqual(["local"]);
  expect(await node.pop()).toMatch("It is down");
  node.objects.around = works;
  await node.archived();
  expect(await node.pop()).toEqual(["archived"]);
});

test("a start without the archive says what it cannot serve, and a topic deleted meanwhile stays deleted", async () => {
  const warnings = [];
  const log = Object.assign(Object.create(silentLogger), { warn: (text) => warnings.push(text), child: () => log });
  const node = await started({ log });
  for (const topic of ["orders", "audit"]) await node.client.send(topic, "archived");
  await node.evict();
  await node.restart({ archiveUrl: "" });
  expect(warnings).toContainEqual(expect.stringContaining("archiveUrl is not set"));
  await node.gantry.broker.admin.deleteTopic("orders");
  await node.fill(3);
  await node.gantry.store.cleanNow();
  await node.restart();
  await node.archived();
  const bodies = async (topic) => (await node.gantry.store.readMessages(topic, 0, 0, 9)).map((it) => String(it.body));
  expect([await bodies("orders"), await bodies("audit")]).toEqual([[], ["archived"]]);
});

test("a replica whose disk filled while the archive was down makes room once it is back, and follows again", async () => {
  const master = await started({ settings: { ...settings, fileReservedTime: 72 } });
  const works = master.objects.around;
  master.objects.around = isDown;
  const follower = { brokerRole: "SLAVE", brokerId: 1, namesrvAddr: master.gantry.namesrvAddr };
  const { objects, clock } = master;
  const replica = await started({
    objects,
    clock,
    settings: { ...settings, ...follower, storeCapacityBytes: 6 * 8192 },
  });
  const { store } = replica.gantry;
  await master.client.send("orders", "first");
  await master.until(() => store.maxOffset("orders", 0)).toBe(1);
  await master.fill(8);
  await master.until(() => store.status().state).toBe("disk-full");
  master.objects.around = works;
  await master.archived();
  await master.client.send("orders", "second");
  await master.until(() => store.maxOffset("orders", 0)).toBe(2);
  expect(store.positions().min).toBeGreaterThan(0);
  expect((await store.readMessages("orders", 0, 0, 2)).map(({ body }) => String(body))).toEqual(["first", "second"]);
});
