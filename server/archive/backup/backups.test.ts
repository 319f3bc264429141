import { expect, test } from "vitest";
import { silentLogger } from "@/server/base/log";
import { archiveFull, objectBad } from "../errors";
import { PART_BYTES } from "../format/segment-format";
import { listRestorePoints } from "../restore/restore-plan";
import { archivedStore, HOUR_MS, offsets, SEGMENT_BYTES } from "../testing/archived-store";
import { MemoryObjects } from "../testing/memory-objects";
import { restoredDisk } from "../testing/restored-disk";
import { createTransfers } from "../transfer/transfers";
import { makeOneOffCopy } from "./one-off-copy";
import { ReuseCheck } from "./reuse-check";

const INTERVAL_MS = 60_000;
const works = new MemoryObjects().around;
const NOTHING_WAITS = { saveTables: async () => {}, scheduler: { progress: { saved: new Map() } }, offsets: new Map() };

async function backedUpStore(options = {}) {
  const node = await archivedStore(options);
  node.archive.backUp({ broker: NOTHING_WAITS });
  async function backUp(afterMs = INTERVAL_MS) {
    await node.archived();
    node.clock.skip(afterMs);
    const sinceMs = node.clock.nowMs();
    await node.until(async () =>
      expect((await node.archive.status()).backup.takenAtMs).toBeGreaterThanOrEqual(sinceMs),
    );
    // The sweep follows within the same round.
    await new Promise(setImmediate);
  }
  await backUp(0);
  return { ...node, backUp };
}

/** The old machine keeps the objects as they are now, so nothing that it does later reaches the new one. */
async function replacementOf({ objects: old, clock }, atMs?) {
  const objects = new MemoryObjects(new Map(old.objects));
  const { disk, plan } = await restoredDisk(objects, atMs);
  return { ...(await backedUpStore({ objects, disk, clock, fingerprint: `new ${clock.nowMs()}` })), plan };
}

const lastBodyOf = async ({ store }, queueOffset) =>
  String((await store.readMessages("orders", 0, queueOffset, 1))[0].body);

test("a restore fetches only the open segment, serves the rest from the archive, and goes on with it", async () => {
  const old = await backedUpStore();
  old.send(3, { topic: "early" });
  old.send(100);
  await old.store.saveMetadata("gantry/a-new-table.json", "[1]");
  await old.backUp();
  expect((await old.archive.status()).unarchived).toEqual({ bytes: 0, messages: 0, sinceMs: null });
  old.send(2);
  expect((await old.archive.status()).unarchived).toMatchObject({ messages: 2, sinceMs: old.clock.nowMs() });
  const next = await replacementOf(old);
  expect([(await next.store.segments()).length, next.plan.warnings]).toEqual([1, []]);
  expect([await next.replay(), await next.replay("early")]).toEqual([offsets(0, 100), offsets(0, 3)]);
  expect(next.store.loadMetadata("gantry/a-new-table.json", JSON.parse).value).toEqual([1]);
  expect(next.store.followsCleanStop).toBe(false);
  next.send(50);
  await next.evict();
  await next.stop();
  expect(await (await replacementOf(next)).replay()).toEqual(offsets(0, 150));
});

test("an empty broker is restored", async () => {
  const next = await replacementOf(await backedUpStore());
  next.send(30);
  await next.evict();
  expect(await next.replay()).toEqual(offsets(0, 30));
});

test.each(["a backup", "no backup"])("segments that were archived after %s are restored too", async (kind) => {
  const old = kind === "a backup" ? await backedUpStore() : await archivedStore();
  old.send(100);
  await old.archived();
  const kept = 100 - (await old.archive.status()).unarchived.messages;
  const next = await replacementOf(old);
  expect([await next.replay(), next.plan.warnings.length]).toEqual([offsets(0, kept), kind === "a backup" ? 0 : 1]);
  expect(await (await replacementOf(next)).replay()).toEqual(offsets(0, kept));
  next.send(40, { mark: "n" });
  await next.evict();
  expect(await next.replay()).toEqual(offsets(0, kept + 40));
  expect(await next.archive.status()).toMatchObject({ damagedSegments: 0, setAsideSegments: 0 });
});

test("a restore to a time ends at its last message, undoes a deletion, and deletes nothing of the later history", async () => {
  const old = await backedUpStore();
  old.send(30, { topic: "audit" });
  old.send(30);
  await old.backUp();
  old.send(25);
  const atMs = old.clock.nowMs();
  old.clock.skip(1);
  old.send(60, { mark: "o" });
  await old.finished(old.store.deleteTopic("audit"));
  await old.backUp();
  const later = [...old.keys(), old.keys(/^backups/).at(-1), old.keys(/-\d{13}-\d+$/).at(-1)];
  const next = await replacementOf(old, atMs);
  expect([await next.replay(), await next.replay("audit")]).toEqual([offsets(0, 55), offsets(0, 30)]);
  next.send(70, { mark: "n", bytes: 310 });
  await next.evict();
  for (let day = 0; day < 3; day++) await (next.send(1), next.backUp(100 * HOUR_MS));
  expect(next.keys(/./)).toEqual(expect.arrayContaining(later));
  const third = await replacementOf(next);
  expect([await third.replay(), await third.replay("audit")]).toEqual([offsets(0, 128), offsets(0, 30)]);
  expect(await lastBodyOf(third, 55)).toMatch(/n$/);
  await expect(restoredDisk(old.objects, 1000)).rejects.toThrow("no backup from 1970");
});

test("a slow log keeps few parts, an idle one makes no backup, and old backups are thinned", async () => {
  const settings = { mappedFileSizeCommitLog: 64 * SEGMENT_BYTES, archiveBackupReservedTime: 3 };
  const { send, backUp, keys, objects, disk, clock } = await backedUpStore({ settings });
  for (let round = 0; round < 36; round++) await (send(1), backUp(HOUR_MS / 6));
  const backups = await listRestorePoints(createTransfers(objects, disk));
  expect(backups[0].tail.length).toBeLessThan(6);
  expect(backups.length).toBeLessThan(12);
  expect(backups.at(-1).takenAtMs).toBeLessThanOrEqual(clock.nowMs() - 2 * HOUR_MS);
  expect(keys(/^backup-parts/).length).toBeLessThan(backups.length + 16);
  const before = keys(/^backups/);
  await backUp();
  expect(before).toEqual(expect.arrayContaining(keys(/^backups/)));
});

test("the newest backup keeps the segments that it needs, though their messages have expired", async () => {
  const old = await backedUpStore({ settings: { archiveBackupInterval: 100 * HOUR_MS, archiveReservedTime: 1 } });
  old.send(60);
  await old.evict();
  old.clock.skip(2 * HOUR_MS);
  await old.until(() => expect(old.store.minOffset("orders", 0)).toBe(60));
  expect((await restoredDisk(old.objects)).plan.warnings).toEqual([]);
  await old.backUp(100 * HOUR_MS);
  await old.until(() => expect(old.keys()).toEqual([]));
  expect((await replacementOf(old)).store.nextOffset("orders", 0)).toBe(60);
});

test("a restore falls back from a damaged backup, and stops at a damaged part", async () => {
  const old = await backedUpStore();
  for (const count of [5, 1]) await (old.send(count), old.backUp());
  old.objects.objects.get(old.keys(/^backups/).at(-1))[30] ^= 1;
  const next = await replacementOf(old);
  expect([await next.replay(), next.plan.warnings]).toEqual([offsets(0, 5), [expect.stringContaining("checksum")]]);
  old.objects.objects.get(old.keys(/\d{13}-0$/).at(-1))[100] ^= 1;
  await expect(restoredDisk(old.objects)).rejects.toThrow("fails its checksum");
  await expect(restoredDisk(new MemoryObjects())).rejects.toThrow("nothing to restore");
});

test("parts that the storage has lost are uploaded again, and a full one is a problem until it has room", async () => {
  const old = await backedUpStore();
  old.send(5);
  await old.backUp();
  for (const key of old.keys(/^backup-parts/)) old.objects.objects.delete(key);
  old.objects.around = async (operation, key, call) => {
    if (operation === "put" && key.startsWith("backups")) throw archiveFull(new Error("QuotaExceeded"));
    return call();
  };
  old.clock.skip(10 * INTERVAL_MS);
  await old.problem("full");
  expect([old.keys(/^backup-parts/), (await old.archive.status()).backup.isOverdue]).toEqual([[], true]);
  old.objects.around = works;
  await old.backUp();
  expect(await (await replacementOf(old)).replay()).toEqual(offsets(0, 5));
});

test.each([
  ["a part of the log", /^backup-parts\/\d{13}-\d{13}-\d+$/],
  ["a part of a file", /^backup-parts\/.*-f\d+-0$/],
  ["the newest backup", /^backups/],
])("after damage to %s, the next backup restores, though nothing has changed", async (_name, pattern) => {
  const old = await backedUpStore();
  old.send(5);
  await old.backUp();
  await old.backUp();
  for (const key of old.keys(pattern)) old.objects.objects.get(key)[12] ^= 1;
  await old.backUp();
  const next = await replacementOf(old);
  expect([await next.replay(), next.plan.warnings]).toEqual([offsets(0, 5), []]);
});

test("a long tail is read again a piece at a time, and damage is remembered until no backup uses the part", async () => {
  const tail = offsets(0, 5).map((at) => ({
    name: `p${at}`,
    fromLogOffset: at * PART_BYTES,
    toLogOffset: (at + 1) * PART_BYTES,
  }));
  const [read, warnings] = [[], []];
  const checkLogPart = async ({ name }) => (read.push(name), name === "p2" && Promise.reject(objectBad(name)));
  const transfers = { checkLogPart, readBackup: async () => {} };
  const check = new ReuseCheck({ transfers, log: { warn: (text) => warnings.push(text) } });
  const round = async (tail) => [[...(await check.findDamaged({ name: "b", files: [], tail }))], read.splice(0)];
  expect(await round(tail)).toEqual([[], ["p0", "p1"]]);
  expect(await round(tail)).toEqual([["p2"], ["p2", "p3"]]);
  expect(await round(tail)).toEqual([["p2"], ["p4", "p0"]]);
  expect(await round(tail.slice(0, 2))).toEqual([[], ["p1", "p0"]]);
  expect(warnings).toEqual([expect.stringContaining("p2 fails its checksum")]);
});

test("an archive that was emptied counts as no backup", async () => {
  const { send, backUp, objects, problem, archive } = await backedUpStore();
  send(30);
  await backUp();
  objects.objects.clear();
  await problem("missing");
  expect(await archive.status()).toMatchObject({ backup: { takenAtMs: null }, unarchived: { messages: 30 } });
});

test("a backup waits for what a failover could undo", async () => {
  const old = await backedUpStore();
  old.send(3);
  old.store.setVisibleLimit(old.store.positions().written);
  old.send(4);
  await old.backUp();
  expect(await (await replacementOf(old)).replay()).toEqual(offsets(0, 3));
});

test("a broker that was replaced while it was paused harms no backup of its successor", async () => {
  const old = await backedUpStore();
  old.send(5);
  await old.backUp();
  let resume;
  old.objects.around = async (operation, _key, call) => {
    if (operation === "put" && !resume) await new Promise((resolve) => (resume = resolve));
    return call();
  };
  old.send(5, { mark: "o" });
  old.clock.skip(INTERVAL_MS);
  await old.until(() => expect(resume).toBeDefined());
  const objects = new MemoryObjects(old.objects.objects);
  const next = await backedUpStore({ objects, ...(await restoredDisk(objects)), fingerprint: "new" });
  next.send(2, { mark: "n" });
  await next.backUp();
  resume();
  await old.problem("fenced");
  const third = await replacementOf(next);
  expect([await third.replay(), await lastBodyOf(third, 5)]).toEqual([offsets(0, 7), expect.stringMatching(/n$/)]);
});

test("a one-off copy has what was sent before it, though a cleanup overtakes it, and refuses a used place", async () => {
  const { store, disk, clock, settings, send, evict } = await archivedStore();
  send(100);
  await store.flush();
  const objects = new MemoryObjects();
  let puts = 0;
  objects.around = async (operation, _key, call) => {
    if (operation === "put" && ++puts === 2) await evict().then(() => send(30));
    return call();
  };
  const options = { directory: "/store", settings, disk, clock, logger: silentLogger, objects };
  const { fromLogOffset, endLogOffset, tail } = await makeOneOffCopy(options);
  expect([fromLogOffset, endLogOffset]).toEqual([store.positions().min, store.positions().written]);
  expect([...objects.objects.keys()].filter((key) => /-\d{13}-\d+$/.test(key))).toHaveLength(tail.length);
  expect((await restoredDisk(objects)).endLogOffset).toBe(endLogOffset);
  await expect(makeOneOffCopy(options)).rejects.toThrow("already holds");
});
