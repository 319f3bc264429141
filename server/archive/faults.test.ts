import { crc32 } from "node:zlib";
import { expect, test, vi } from "vitest";
import { silentLogger } from "@/server/base/log";
import { SimulatedDisk } from "@/server/store/disk/testing/simulated-disk";
import { StorePaths } from "@/server/store/files/paths";
import { loadBounds } from "@/server/store/files/state-file";
import { verifyStore } from "@/server/store/repair/verify";
import { openTestStore, testStoreOptions } from "@/server/store/testing/test-store";
import { archiveFull } from "./errors";
import { archivedStore, HOUR_MS, offsets, SEGMENT_BYTES } from "./testing/archived-store";
import { MemoryObjects } from "./testing/memory-objects";

const works = new MemoryObjects().around;
const isDown = () => Promise.reject(new Error("connect ECONNREFUSED"));

function flip({ objects }, key, at = 100) {
  objects.get(key)[at] ^= 1;
}

/** A replica that has copied the log from an offset on, and the manifest. */
async function replicaOf(
  master,
  { from = master.store.positions().min, to = master.store.positions().written, ...options },
) {
  const disk = new SimulatedDisk();
  const store = await openTestStore({ disk, settings: master.settings, role: "slave" });
  for (let at = from, bytes; at < to; at += bytes.length)
    store.appendRaw(at, (bytes = await master.store.readLog(at, to - at)));
  await store.saveMetadata(
    "gantry/archive.json",
    JSON.stringify({ version: 1, writerId: "x", fingerprint: "", manifest: JSON.parse(master.archive.table.export()) }),
  );
  await store.close();
  return archivedStore({ objects: master.objects, clock: master.clock, disk, fingerprint: "replica", ...options });
}

test("while the archive is down nothing unarchived is deleted, no reader skips, and all resumes by itself", async () => {
  const node = await archivedStore({ settings: { storeCapacityBytes: 12 * SEGMENT_BYTES } });
  const { store, objects, send, until, replay } = node;
  send(40);
  await node.evict();
  const { min } = store.positions();
  objects.around = isDown;
  await until(() => expect(() => send(5)).toThrow("counts as full"));
  await node.problem("unreachable");
  expect(await node.finished(store.cleanNow())).toBeNull();
  expect([store.positions().min, store.minOffset("orders", 0)]).toEqual([min, 0]);
  await expect(replay()).rejects.toMatchObject({ reason: "store-unavailable" });
  expect(await store.findByKey({ topics: ["orders"], key: "k0", limit: 1 })).toMatchObject({
    messages: [],
    archiveError: expect.stringContaining("ECONNREFUSED"),
  });
  objects.around = works;
  await until(() => send(1));
  expect(await replay()).toEqual(offsets(0, store.maxOffset("orders", 0)));
});

test("a broker starts while the archive is down, and knows what it holds", async () => {
  const first = await archivedStore();
  first.send(60);
  await first.evict();
  await first.stop();
  first.objects.around = () => new Promise(() => {});
  const { store, send } = await archivedStore(first);
  send(1);
  expect(store.queues()).toMatchObject([{ minOffset: 0, maxOffset: 61 }]);
});

test.each([
  ["an older manifest", true],
  ["no manifest", false],
])("a store that had no room to note its uploads, and has %s, lets no reader skip them", async (_, hasManifest) => {
  const objects = new MemoryObjects();
  if (!hasManifest) objects.around = isDown;
  const first = await archivedStore({ objects });
  if (hasManifest) await first.until(() => expect(first.archive.table.revision()).not.toBeNull());
  else await first.problem("unreachable");
  vi.spyOn(first.store, "saveMetadata").mockRejectedValue(Object.assign(new Error("No space"), { code: "ENOSPC" }));
  objects.around = works;
  first.send(60);
  await first.evict();
  await first.stop();

  objects.around = isDown;
  const { store, replay, until } = await archivedStore(first);
  expect(store.minOffset("orders", 0)).toBe(0);
  await expect(replay()).rejects.toThrow("has yet to learn what the archive holds");
  objects.around = works;
  await until(async () => expect(await replay()).toEqual(offsets(0, 60)));
});

test("a stop that gives up on a silent archive says so once, and does not blame the archive for what it cut short", async () => {
  const log = { ...silentLogger, warn: vi.fn(), error: vi.fn() };
  const { objects, send, stop, until } = await archivedStore({ log });
  const cutShort = [];
  objects.around = () => new Promise((_, reject) => cutShort.push(reject));
  send(30);
  await until(() => expect(cutShort).not.toEqual([]));
  await stop();
  objects.around = () => Promise.reject(new Error("The broker is stopping."));
  for (const reject of cutShort) reject(new Error("The broker is stopping."));
  await new Promise(setImmediate);
  expect(log.warn.mock.calls).toEqual([["The archive did not get everything before the stop: It took too long."]]);
  expect(log.error).not.toHaveBeenCalled();
});

test("a start after a power cut knows that what is archived was synced, and so cuts none of it as torn", async () => {
  const { send, archived, archive, disk, store, forget } = await archivedStore();
  await archived();
  send(30);
  await archived();
  expect((await archive.status()).archived.toLogOffset).toBe(SEGMENT_BYTES);
  forget();
  expect(loadBounds(disk.crash(0), new StorePaths(store.directory)).syncedLogOffset).toBeGreaterThan(SEGMENT_BYTES);
});

test("a clean stop uploads the sealed segments that are left", async () => {
  const { send, stop, keys } = await archivedStore();
  send(100);
  await stop();
  expect(keys(/directory/)).toHaveLength(5);
});

test("storage that changes what it is given archives nothing", async () => {
  const { objects, send, problem, store, finished, evict, replay } = await archivedStore();
  objects.around = async (operation, key, call) => {
    const result = call();
    if (operation === "put") flip(objects, key);
    return result;
  };
  send(60);
  await problem("damaged");
  expect(await finished(store.cleanNow())).toBeNull();
  objects.around = works;
  await evict();
  expect(await replay()).toEqual(offsets(0, 60));
});

test("storage that overwrites a manifest is refused", async () => {
  const objects = new MemoryObjects();
  objects.create = (key, bytes) => objects.put(key, bytes).then(() => true);
  await (await archivedStore({ objects })).problem("unsupported");
});

test("a full archive gets room from expiry", async () => {
  const { objects, clock, send, problem, evict, replay, keepFor } = await archivedStore();
  send(100, { topic: "old" });
  await evict();
  const usedBytes = () => [...objects.objects.values()].reduce((sum, { length }) => sum + length, 0);
  const quotaBytes = usedBytes() + SEGMENT_BYTES;
  objects.around = async (operation, _key, call) => {
    if (operation === "put" && usedBytes() > quotaBytes) throw archiveFull(new Error("QuotaExceeded"));
    return call();
  };
  clock.skip(2 * HOUR_MS);
  send(60);
  await problem("full");
  keepFor("old", 1);
  await evict();
  expect([await replay("old"), await replay()]).toEqual([[], offsets(0, 60)]);
});

test("a copy that went bad after its upload is uploaded again before its segment leaves the disk", async () => {
  const { store, objects, send, archived, finished, until, keys, replay, archive, evict } = await archivedStore();
  send(50);
  send(30, { queueId: 1 });
  await archived();
  flip(objects, keys(/0000$/)[1]);
  objects.objects.delete(keys(/directory/)[2]);
  for (let damaged = 2; damaged > 0; damaged--) {
    await expect(finished(store.cleanNow())).rejects.toThrow(/checksum|has lost/);
    await until(async () => expect((await archive.status()).damagedSegments).toBe(0));
  }
  await evict();
  expect([await replay(), await replay("orders", 1)]).toEqual([offsets(0, 50), offsets(0, 30)]);
  await until(async () => expect(keys()).toHaveLength(2 * (await archive.status()).archived.segments));
});

test.each([/0000$/, /directory/])("damage to %s stops readers at that segment alone, and is named", async (object) => {
  const { store, objects, send, evict, keys, archive } = await archivedStore();
  send(150);
  const { length: before } = await store.readEntries(
    "orders",
    0,
    0,
    await store.offsetAtLogOffset("orders", 0, 3 * SEGMENT_BYTES),
  );
  const after = await store.offsetAtLogOffset("orders", 0, 4 * SEGMENT_BYTES);
  await evict();
  flip(objects, keys(object)[3]);
  const unreadable = [];
  for (const queueOffset of offsets(0, 150).reverse()) {
    const [message] = await store
      .readMessages("orders", 0, queueOffset, 1)
      .catch(() => (unreadable.unshift(queueOffset), []));
    if (message) expect(message.queueOffset).toBe(queueOffset);
  }
  expect(unreadable).toEqual(offsets(before, after));
  expect(await archive.status()).toMatchObject({
    problem: null,
    damaged: [{ baseOffset: 3 * SEGMENT_BYTES, isLocal: false }],
  });
  expect(await store.findByKey({ topics: ["orders"], key: "all", limit: 150 })).toMatchObject({
    messages: { length: 150 - unreadable.length },
    archiveError: expect.stringContaining("checksum"),
  });
  expect(store.status().state).toBe("writable");
});

test("a damaged segment of the log is not archived, and becomes a fault of the store", async () => {
  const { store, disk, send, problem, keys } = await archivedStore();
  send(60);
  disk.overwriteNow(`/store/commitlog/${"0".repeat(20)}`, 200, Buffer.from("!"));
  await problem("bad-segment");
  expect([keys(), store.status().faults[0].kind]).toEqual([[], "bad-record"]);
});

test.each([
  ["is damaged", Buffer.from("!")],
  ["reads as zeros", Buffer.alloc(1000)],
])(
  "a segment waits while the record after it %s, so the mended log still continues the archive",
  async (_name, harm) => {
    const first = await archivedStore();
    first.send(30);
    const [file, at] = [`/store/commitlog/${String(SEGMENT_BYTES).padStart(20, "0")}`, harm.length > 1 ? 0 : 44];
    const sound = Buffer.from(await first.store.readLog(SEGMENT_BYTES, 1000));
    first.disk.overwriteNow(file, at, harm);
    await first.problem("bad-segment");
    expect(first.keys()).toEqual([]);
    first.disk.overwriteNow(file, 0, sound);
    first.clock.skip(HOUR_MS);
    await first.archived();
    const { segments } = JSON.parse(first.archive.table.export());
    expect(segments).toMatchObject([{ baseOffset: 0, nextHead: crc32(sound.subarray(0, 64)) }]);
  },
);

test("a damaged manifest is replaced from the store's copy", async () => {
  const first = await archivedStore();
  first.send(60);
  await first.evict();
  await first.stop();
  flip(first.objects, first.keys(/^manifests/).at(-1), 50);
  const { send, evict, replay } = await archivedStore(first);
  send(40);
  await evict();
  expect(await replay()).toEqual(offsets(0, 100));
});

test("an archive that was emptied stops cleanups, until an admin begins it again", async () => {
  const { store, objects, archive, send, archived, problem, finished, evict, replay } = await archivedStore();
  send(60);
  await archived();
  objects.objects.clear();
  await expect(finished(store.cleanNow())).rejects.toThrow("is empty");
  await problem("missing");
  expect([objects.objects.size, store.positions().min]).toEqual([0, 0]);
  await finished(archive.takeOver());
  await evict();
  expect(await replay()).toEqual(offsets(0, 60));
});

test.each([0, 60])("another broker's archive of %i messages is refused and left as it is", async (count) => {
  const owner = await archivedStore();
  owner.send(count);
  await owner.until(() => expect(owner.keys(/^manifests/)).not.toEqual([]));
  await owner.stop();
  const before = new Map(owner.objects.objects);
  const other = await archivedStore({ objects: owner.objects, fingerprint: "other" });
  other.send(100, { mark: "x" });
  await other.problem("foreign");
  await expect(other.archive.takeOver()).rejects.toThrow("no problem that");
  expect(await other.finished(other.store.cleanNow())).toBeNull();
  await other.stop();
  expect(owner.objects.objects).toEqual(before);
});

test.each(["put", "create"])(
  "a leader that is deposed during a %s changes nothing of its successor's archive",
  async (paused) => {
    const [one, two] = [
      { epoch: 1, token: "a" },
      { epoch: 2, token: "b" },
    ];
    const old = await archivedStore({ epochs: [one] });
    old.send(5, { topic: "early" });
    old.send(60);
    await old.evict();
    const objects = new MemoryObjects(old.objects.objects);
    const copiedTo = old.store.positions().written;
    let resume;
    old.objects.around = async (operation, _key, call) => {
      if (operation === paused && !resume) await new Promise((resolve) => (resume = resolve));
      return call();
    };
    old.send(40, { mark: "o" });
    await old.until(() => expect(resume).toBeDefined());
    const successor = await replicaOf(old, { objects, to: copiedTo, epochs: [one, two] });
    // It has never had a record of this queue.
    successor.send(1, { topic: "early" });
    for (let round = 0; round < 5; round++) {
      successor.send(25, { mark: "n" });
      await successor.evict();
    }
    resume();
    await old.problem("fenced");
    await old.stop();
    await successor.stop();
    const { store, replay, disk, settings, stop } = await archivedStore({ ...successor, fingerprint: "replica" });
    expect([await replay(), await replay("early")]).toEqual([offsets(0, 185), offsets(0, 6)]);
    expect((await store.readMessages("orders", 0, 60, 1))[0].body.toString()).toMatch(/n$/);
    await stop();
    expect((await verifyStore(testStoreOptions({ disk, settings }))).faults).toEqual([]);
  },
);

test("a promoted replica goes on with the archive, and the old master is fenced off when it returns", async () => {
  const old = await archivedStore();
  old.send(60);
  await old.evict();
  const promoted = await replicaOf(old, {});
  await old.stop();
  promoted.send(40);
  await promoted.evict();
  await (await archivedStore(old)).problem("fenced");
  expect(await promoted.replay()).toEqual(offsets(0, 100));
});

test("a replica that was behind the archive is asked, and taking over sets the other history aside", async () => {
  const old = await archivedStore();
  old.send(40);
  await old.evict();
  old.send(20);
  const to = old.store.positions().written;
  old.send(60, { mark: "o" });
  await old.archived();
  const { archive, send, problem, finished, evict, replay, store, keys, until } = await replicaOf(old, { to });
  await old.stop();
  const before = keys();
  send(70, { mark: "n", bytes: 310 });
  await problem("diverged");
  expect(await finished(store.cleanNow())).toBeNull();
  await finished(archive.takeOver());
  await evict();
  expect(await replay()).toEqual(offsets(0, 130));
  expect((await store.readMessages("orders", 0, 60, 1))[0].body.toString()).toMatch(/n$/);
  await until(async () => expect((await archive.status()).setAsideSegments).toBe(3));
  expect(keys()).toEqual(expect.arrayContaining(before));
});

test("a full replica takes no manifest of another history from the archive", async () => {
  const old = await archivedStore();
  old.objects.around = isDown;
  old.send(100);
  const other = await archivedStore();
  other.send(100, { mark: "x" });
  await other.archived();
  await other.stop();
  const settings = { storeCapacityBytes: 4 * SEGMENT_BYTES };
  const { store, objects, until, archive } = await replicaOf(old, {
    objects: other.objects,
    settings,
    roleName: "slave",
  });
  let reads = 0;
  objects.around = async (operation, key, call) => {
    if (operation === "get" && key.startsWith("manifests")) reads++;
    return call();
  };
  await until(() => expect(reads).toBeGreaterThan(2));
  expect([store.status().state, store.positions().min, archive.table.export()]).toEqual(["disk-full", 0, "null"]);
});
