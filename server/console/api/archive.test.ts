// What the console and its consumers make of messages that have left the disk.
import { expect, test } from "vitest";
import { applyReset } from "@/lib/api/resets";
import { searchMessages } from "@/lib/api/search";
import {
  cleanNow,
  getDiskStatus,
  listCleanups,
  listRecords,
  listSegments,
  previewCleanup,
  takeOverArchive,
} from "@/lib/api/store";
import { previewTopicChange, updateTopic } from "@/lib/api/topics";
import { MemoryObjects } from "@/server/archive/testing/memory-objects";
import { RequestCode } from "@/server/protocol";
import { caughtUp, eventually, slaveOf, startNode } from "@/server/replication/testing/pair";
import { oneBroker } from "../testing/one-broker";

const HOUR_MS = 3_600_000;
const SEGMENT_BYTES = 16 * 1024;
const ARCHIVED = { archiveUrl: "s3://queues", mappedFileSizeCommitLog: SEGMENT_BYTES, fileReservedTime: 0 };
const body = "x".repeat(800);
const orders = { params: { topic: "orders" } };

/** 100 messages, of which the first 50 are two hours older. `billing` has read 10. All but the last few are archived. */
async function archivedOrders(settings = {}) {
  const objects = new MemoryObjects();
  const app = await oneBroker(1, { ...ARCHIVED, ...settings }, { objects });
  const until = (check) => eventually(() => (app.clock.advance(500), check()));
  const disk = () => app.api(getDiskStatus, {});
  await app.send(50, { body });
  app.clock.skip(2 * HOUR_MS);
  const laterMs = app.clock.nowMs();
  await app.send(50, { body });
  const client = await app.gantry.connect();
  await client.pull("billing", "orders", 0, { max: 10 });
  await client.commit("billing", "orders", 10);
  // A backup is due again, and takes the open segment.
  app.clock.skip(60_000);
  await until(async () =>
    expect((await disk()).archive).toMatchObject({ waiting: { segments: 0 }, unarchived: { bytes: 0 } }),
  );
  expect(await app.api(previewCleanup, {})).toMatchObject({ isArchived: true, lost: [], segments: { length: 5 } });
  await app.api(cleanNow, { body: {} });
  const kinds = async () =>
    (await app.findings()).map(({ kind }) => kind).filter((kind) => /^(archive|disk)/.test(kind));
  return { ...app, objects, until, disk, laterMs, kinds };
}

test("lag, timelines, resets, receives, search and the segment browser reach archived messages", async () => {
  const app = await archivedOrders();
  const { archive, forecast, retainedMs, isRetentionCut } = await app.disk();
  expect(archive).toMatchObject({
    problem: null,
    archived: { fromLogOffset: 0, toLogOffset: 5 * SEGMENT_BYTES, segments: 5 },
    local: { fromLogOffset: 5 * SEGMENT_BYTES, segments: 1 },
  });
  expect([forecast.losses, isRetentionCut, retainedMs >= 2 * HOUR_MS, await app.kinds()]).toEqual([
    [],
    false,
    true,
    [],
  ]);
  expect((await app.api(listCleanups, {})).items).toMatchObject([{ messages: 0, lost: [] }]);
  expect((await app.group()).lag).toBe(90);
  expect([(await app.deliveryOf("k3")).state, (await app.deliveryOf("k20")).state]).toEqual(["passed", "waiting"]);

  await app.api(applyReset, { params: app.params, body: { to: "time", time: app.laterMs, topic: "orders" } });
  expect((await app.group()).lag).toBe(50);
  expect(await app.receiver("grpc").receive(1)).toMatchObject([{ message: { queueOffset: 50 } }]);

  const { items: segments } = await app.api(listSegments, {});
  expect(segments.map(({ isArchived = false }) => isArchived)).toEqual([false, true, true, true, true, true]);
  expect(segments.reduce((sum, { content }) => sum + content.records, 0)).toBe(100);
  const { items: records } = await app.api(listRecords, { query: { time: app.laterMs, limit: 1 } });
  expect(records).toMatchObject([{ fault: null, record: { queueOffset: 50, keys: "k50" } }]);
  const { items: last } = await app.api(listRecords, {
    query: { cursor: SEGMENT_BYTES, direction: "backward", limit: 2 },
  });
  expect(last.map(({ kind }) => kind)).toEqual(["record", "end-marker"]);
  expect(await (await app.fetch("/metrics")).text()).toMatch(/^gantry_archive_healthy\{.*\} 1$/m);
});

test("a topic's retention is previewed, forecast, applied and recorded", async () => {
  const app = await archivedOrders();
  const expiredUnder = async (retentionHours) =>
    (await app.api(previewTopicChange, { ...orders, query: { retentionHours } })).expired;
  expect([await expiredUnder(3), await expiredUnder(1)]).toEqual([0, 50]);
  await app.api(updateTopic, { ...orders, body: { retentionHours: 3 } });
  expect((await app.disk()).forecast.losses).toMatchObject([
    { group: "billing", messages: 90, firstAt: app.laterMs + HOUR_MS },
  ]);
  expect(await app.kinds()).toEqual(["disk.findings.unreadExpiry"]);

  await app.api(updateTopic, { ...orders, body: { retentionHours: 1 } });
  await app.until(async () => expect((await app.group()).lag).toBe(50));
  const [expiry] = (await app.api(listCleanups, {})).items;
  expect(expiry).toMatchObject({
    trigger: "archive",
    messages: 50,
    segments: 2,
    lost: [{ group: "billing", messages: 40 }],
  });
  const client = await app.gantry.connect();
  const fields = { topic: "orders", readQueueNums: 1, writeQueueNums: 1, perm: 6, attributes: "+reserve.time=1.5" };
  expect((await client.request(RequestCode.UPDATE_AND_CREATE_TOPIC, fields)).remark).toContain("whole number of hours");
});

test("an archive that is down is a finding, the forecast says that sends will be refused, and pages still answer", async () => {
  const app = await archivedOrders({ storeCapacityBytes: 20 * SEGMENT_BYTES });
  await app.restart();
  await app.until(async () => expect((await app.disk()).archive.checkedAtMs).not.toBeNull());
  app.objects.around = () => Promise.reject(new Error("connect ECONNREFUSED"));
  await app.send(60, { body });
  await app.until(async () =>
    expect(await app.kinds()).toEqual(
      expect.arrayContaining(["archive.findings.down", "disk.findings.fullSoonUnarchived"]),
    ),
  );
  const { forecast, archive } = await app.disk();
  expect([forecast.nextSegments, archive.waiting.segments > 2, archive.unarchived.messages]).toEqual([[], true, 60]);
  expect((await app.group()).lag).toBe(150);
  expect(await app.api(searchMessages, { query: { q: "k159" } })).toMatchObject({
    items: [{ queueOffset: 159 }],
    unreachable: [{ error: expect.stringContaining("ECONNREFUSED") }],
  });
  await expect(app.api(takeOverArchive, {})).rejects.toThrow("no problem that taking it over would end");
});

test("a group that waits on an archive that is down is behind, by an unknown time", async () => {
  const app = await archivedOrders();
  await app.restart();
  const works = app.objects.around;
  app.objects.around = () => Promise.reject(new Error("connect ECONNREFUSED"));
  await app.api(updateTopic, { ...orders, body: { readQueueNums: 2, writeQueueNums: 2 } });
  await app.member();
  await app.send(1, { queueId: 1 });
  expect(await app.group()).toMatchObject({ state: "behind", lag: 91, oldestUnreadAt: null });
  app.objects.around = works;
  await app.until(async () => expect((await app.group()).oldestUnreadAt).toBe(app.laterMs - 2 * HOUR_MS));
});

test("an archive that answers but takes minutes for an upload is a finding until it has caught up", async () => {
  const app = await archivedOrders();
  let letThrough;
  const slow = new Promise((resolve) => (letThrough = resolve));
  app.objects.around = async (operation, key, call) => {
    if (operation === "put" && key.startsWith("segments/")) await slow;
    return call();
  };
  await app.send(40, { body });
  const behind = async () => (await app.findings()).filter(({ kind }) => kind.startsWith("archive."));
  try {
    app.clock.skip(100_000);
    expect(await behind()).toEqual([]);
    app.clock.skip(50_000);
    expect(await behind()).toMatchObject([
      { kind: "archive.findings.behind", severity: "warning", values: { count: 3, waitedMs: 150_000 } },
    ]);
    expect((await app.disk()).archive).toMatchObject({ problem: null, waiting: { segments: 3, isBehind: true } });
  } finally {
    letThrough();
  }
  await app.until(async () => expect(await behind()).toEqual([]));
});

test("a replica reads the archive and frees its own disk by its master's manifest", async () => {
  const objects = new MemoryObjects();
  const master = await startNode(ARCHIVED, { objects });
  const replica = await startNode({ ...ARCHIVED, ...slaveOf(master) }, { objects });
  const producer = await master.connect();
  await producer.createTopic("orders");
  for (let sent = 0; sent < 40; sent++) await producer.send("orders", body);
  await caughtUp(master, replica);
  await eventually(async () => {
    await replica.store.cleanNow();
    expect(replica.store.positions().min).toBe(2 * SEGMENT_BYTES);
  });
  expect((await (await replica.connect()).pull("billing", "orders", 0, { max: 3 })).bodies).toEqual([body, body, body]);
});
