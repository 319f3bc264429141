import { expect, onTestFinished, test, vi } from "vitest";
import { javaHash } from "@/server/message/java-hash";
import { decodeMessages } from "@/server/message/stored-message";
import { SeededRandom } from "@/server/broker/testing/crash/seeded-random";
import { testMessage } from "@/server/store/testing/test-store";
import { archivedStore, HOUR_MS, offsets } from "./testing/archived-store";
import { PartWriter } from "./transfer/part-writer";

async function allPages(store, query) {
  const found = [];
  for (let cursor; cursor !== null;) {
    const page = await store.findByKey({ ...query, cursor });
    expect(page.archiveError).toBeUndefined();
    found.push(...page.messages.map(({ logOffset }) => logOffset));
    cursor = page.nextCursor;
  }
  return found;
}

async function pullAll(store, request) {
  const found = [];
  for (let queueOffset = 0; ;) {
    const result = await store.pull({ queueOffset, ...request });
    if (result.status === "at-end") return found;
    expect(result.messageCount).toBeLessThanOrEqual(request.maxMessages);
    if (result.messageCount > 1) expect(result.sizeBytes).toBeLessThanOrEqual(request.maxBytes);
    found.push(
      ...result.slices.flatMap((slice) => decodeMessages(slice)).map(({ record }) => record.toString("base64")),
    );
    queueOffset = result.nextQueueOffset;
  }
}

test.each([
  [1, 8192, "in the next block"],
  [2, 65_536, "in the next block"],
  [3, 262_144, "in the next block"],
  [4, 262_144, "right after the log"],
])(
  "every read answers from the archive as from the disk (seed %i, %i bytes, entries %s)",
  async (seed, segmentBytes, layout) => {
    const random = new SeededRandom(seed);
    // Archives hold segments of both layouts.
    if (layout === "right after the log") {
      const endBlock = vi.spyOn(PartWriter.prototype, "endBlock").mockResolvedValue();
      onTestFinished(() => endBlock.mockRestore());
    }
    const { store, clock, send, evict } = await archivedStore({ settings: { mappedFileSizeCommitLog: segmentBytes } });
    const queues = [
      ["orders", 0],
      ["orders", 1],
      ["events", 0],
      ["rare", 3],
    ];
    const startMs = clock.nowMs();
    send(1, { topic: "rare", queueId: 3 });
    while (store.positions().written < 9 * segmentBytes) {
      const [topic, queueId] = random.pick(queues.slice(0, random.chance(0.02) ? 4 : 3));
      send(random.between(1, 3), {
        topic,
        queueId,
        bytes: random.pick([20, 300, segmentBytes / 16, segmentBytes / 3]),
      });
      clock.skip(random.pick([0, 1, 40]));
    }
    const times = [0, ...Array.from({ length: 12 }, () => random.between(startMs, clock.nowMs())), Infinity];
    const places = Array.from({ length: 12 }, () => random.between(0, store.positions().written));
    const filters = [
      null,
      { acceptsTagCode: (code) => code === javaHash("t1") },
      { acceptsRecord: (record) => record.queueOffset % 5 === 0 },
    ];
    async function answers() {
      const all = { queues: store.queues(), last: store.lastWrittenQueue("rare") };
      for (const [topic, queueId] of queues) {
        const entries = await store.readEntries(topic, queueId, 0, 10_000);
        all[`${topic} ${queueId}`] = await Promise.all([
          entries,
          store.readEntries(topic, queueId, 2, 7),
          ...filters.map((filter) => pullAll(store, { topic, queueId, filter, maxMessages: 5, maxBytes: 4000 })),
          ...times.map((time) => store.offsetAtTime(topic, queueId, time)),
          ...places.map((place) => store.offsetAtLogOffset(topic, queueId, place)),
          ...entries.map(({ queueOffset }) => store.storeTimestampAt(topic, queueId, queueOffset)),
          ...entries
            .flatMap(({ logOffset }) => [logOffset, logOffset + 1])
            .map(async (at) => (await store.messageAt(at))?.queueOffset),
        ]);
      }
      const [beginTimestamp, endTimestamp] = times.slice(1, 3).sort();
      all.keys = await Promise.all([
        allPages(store, { topics: ["orders", "rare"], key: "all", limit: 7 }),
        allPages(store, { topics: ["events"], key: "all", limit: 50, beginTimestamp, endTimestamp }),
        allPages(store, { topics: store.topics(), key: "k0", limit: 1 }),
        allPages(store, { topics: ["orders"], key: "k1", match: "unique-key", limit: 1 }),
      ]);
      return all;
    }
    const onDisk = await answers();
    expect(onDisk.keys.map((found) => Math.min(4, found.length))).toEqual([4, expect.any(Number), 4, 0]);
    await evict();
    expect(await answers()).toEqual(onDisk);
  },
);

test("a key in thousands of one segment's messages is found in each, once", async () => {
  const { store, send, evict } = await archivedStore({ settings: { mappedFileSizeCommitLog: 1024 * 1024 } });
  send(7000, { bytes: 20 });
  await evict();
  const found = await allPages(store, { topics: ["orders"], key: "all", limit: 5000 });
  expect([found.length, new Set(found).size]).toEqual([7000, 7000]);
});

test("a backlog is read ahead in few requests, once, within the cache's bound", async () => {
  const settings = { mappedFileSizeCommitLog: 9 * 1024 * 1024, archiveCacheBytes: 4 * 1024 * 1024 };
  const { store, archive, objects, send, evict } = await archivedStore({ settings });
  send(2400, { bytes: 4000 });
  await evict();
  let requests = 0;
  objects.around = async (_operation, _key, call) => (requests++, call());
  let count = 0;
  for (
    let result;
    (result = await store.pull({ topic: "orders", queueId: 0, queueOffset: count, maxMessages: 8, maxBytes: 1e6 }))
      .messageCount;
  ) {
    for (const message of result.slices.flatMap((slice) => decodeMessages(slice)))
      expect(message.queueOffset).toBe(count++);
    await new Promise(setImmediate);
  }
  const { archiveCacheBytes, archiveFetchedBytes } = await archive.readings();
  expect(count).toBe(2400);
  expect(requests).toBeLessThan(25);
  expect(archiveFetchedBytes[0][1]).toBeLessThan(1.1 * settings.mappedFileSizeCommitLog);
  expect(archiveCacheBytes[0][1]).toBeLessThanOrEqual(settings.archiveCacheBytes);
});

test("a queue's first entries are read without the log's last part", async () => {
  const { store, objects, send, evict } = await archivedStore({
    settings: { mappedFileSizeCommitLog: 8 * 1024 * 1024 },
  });
  send(2100, { bytes: 4000 });
  await evict();
  const parts = [];
  objects.around = async (_operation, key, call) => (/\/\d{4}$/.test(key) && parts.push(key.slice(-4)), call());
  expect(await store.readEntries("orders", 0, 0, 32)).toHaveLength(32);
  expect(parts).toEqual(["0001"]);
});

test("a record that is forged inside an archived body is not a message", async () => {
  const { store, send, evict } = await archivedStore();
  send(1);
  const { record } = await store.messageAt(0);
  const bodyAt = store.positions().written + 88;
  const forged = Buffer.from(record);
  forged.writeBigInt64BE(BigInt(bodyAt), 28);
  store.append(testMessage({ body: forged }));
  expect((await store.readLog(bodyAt, forged.length)).equals(forged)).toBe(true);
  send(40);
  await evict();
  expect(await store.messageAt(bodyAt)).toBeNull();
});

test("a deleted topic does not come back from the archive, nor mix with a new one, and its segments go", async () => {
  const first = await archivedStore();
  first.send(60, { mark: "o" });
  first.send(30, { topic: "kept" });
  await first.evict();
  const segmentsBefore = (await first.archive.status()).archived.segments;
  await first.finished(first.store.deleteTopic("orders"));
  expect([await first.replay(), await first.store.messageAt(0)]).toEqual([[], null]);
  first.send(30, { mark: "n" });
  first.send(40, { topic: "kept" });
  await first.evict();
  await first.stop();
  const { store, replay, until, keys, archive } = await archivedStore(first);
  expect(await replay()).toEqual(offsets(0, 30));
  const { messages } = await store.findByKey({ topics: ["orders"], key: "k1", limit: 9 });
  expect(messages.map(({ body }) => body.toString().at(-1))).toEqual(["n"]);
  await until(() => expect(keys(/^segments\/0{20}/)).toEqual([]));
  expect((await archive.status()).archived.fromLogOffset).toBeLessThan(segmentsBefore * 8192);
  expect(await replay("kept")).toEqual(offsets(0, 70));
});

test("each topic expires by its own retention, and a segment stays while any topic needs it", async () => {
  const { store, clock, send, evict, until, replay, keepFor, keys } = await archivedStore({
    settings: { archiveReservedTime: 10 },
  });
  const expiries = [];
  store.onCleanup(({ trigger, queues }) => trigger === "archive" && expiries.push(...queues));
  keepFor("short", 1);
  keepFor("long", 100);
  send(1, { topic: "long" });
  send(70, { topic: "short" });
  send(30);
  clock.skip(HOUR_MS / 2);
  send(5, { topic: "short" });
  await evict();
  const directories = () => keys(/directory/).map((key) => Number(key.split(/[/-]/)[1]) / 8192);
  expect(directories()).toEqual([0, 1, 2, 3, 4]);

  clock.skip(HOUR_MS * 0.75);
  await until(() => expect(directories()).toEqual([0, 3, 4]));
  expect([await replay("short"), await replay(), await replay("long")]).toEqual([offsets(70, 75), offsets(0, 30), [0]]);
  expect(expiries).toEqual([{ topic: "short", queueId: 0, fromQueueOffset: 0, toQueueOffset: 70 }]);
  expect((await store.findByKey({ topics: ["short", "long"], key: "k0", limit: 9 })).messages).toMatchObject([
    { topic: "long" },
  ]);
  expect(await store.pull({ topic: "short", queueId: 0, queueOffset: 3, maxMessages: 1, maxBytes: 1 })).toMatchObject({
    status: "offset-too-small",
    nextQueueOffset: 70,
  });

  clock.skip(10 * HOUR_MS);
  await until(() => expect(directories()).toEqual([0]));
  // What lies in the open segment has expired too.
  expect([await replay("short"), await replay(), await replay("long")]).toEqual([[], [], [0]]);
  send(40, { topic: "short" });
  await evict();
  expect(await replay("short")).toEqual(offsets(75, 115));
});

test("what a protected group has not read leaves the disk, and expires only once it is read", async () => {
  const { store, clock, send, evict, until, replay } = await archivedStore({ settings: { archiveReservedTime: 1 } });
  let unread = [{ group: "ledger", topic: "held", queueId: 0, queueOffset: 20 }];
  store.protect(() => unread);
  send(20, { topic: "held" });
  clock.skip(1000);
  send(40, { topic: "held" });
  await evict();
  expect(store.positions().min).toBeGreaterThan(0);
  clock.skip(2 * HOUR_MS);
  await until(() => expect(store.minOffset("held", 0)).toBe(20));
  expect(await replay("held")).toEqual(offsets(20, 60));
  unread = [];
  clock.skip(HOUR_MS);
  await until(() => expect(store.minOffset("held", 0)).toBe(60));
});

test("a step of the clock expires nothing", async () => {
  const { clock, send, evict, until, replay, archive } = await archivedStore({ settings: { archiveReservedTime: 1 } });
  send(60);
  await evict();
  clock.setNowMs(clock.nowMs() + 1000 * HOUR_MS);
  const laterMs = clock.nowMs() + 60_000;
  await until(async () => expect((await archive.status()).checkedAtMs).toBeGreaterThan(laterMs));
  expect(await replay()).toEqual(offsets(0, 60));
});
