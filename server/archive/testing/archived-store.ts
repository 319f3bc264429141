// A store and its archive without a broker, on a simulated disk and objects in memory.
import { expect, onTestFinished } from "vitest";
import { silentLogger } from "@/server/base/log";
import { ManualClock } from "@/server/base/testing/manual-clock";
import { topicConfig, Topics } from "@/server/broker/metadata/topics";
import { BrokerRole } from "@/server/broker/role";
import { testSettings } from "@/server/config/testing/settings";
import { formatProperties } from "@/server/message/properties";
import { SimulatedDisk } from "@/server/store/disk/testing/simulated-disk";
import { openTestStore, testMessage } from "@/server/store/testing/test-store";
import { Archive } from "../archive";
import { createTransfers } from "../transfer/transfers";
import { MemoryObjects } from "./memory-objects";

export const SEGMENT_BYTES = 8192;
export const HOUR_MS = 3_600_000;

export async function archivedStore({
  objects = new MemoryObjects(),
  disk = new SimulatedDisk(),
  clock = new ManualClock(),
  epochs = [],
  log = silentLogger,
  fingerprint = "folder",
  roleName = "master",
  settings: changes = {},
} = {}) {
  const settings = testSettings({
    archiveUrl: "s3://bucket",
    mappedFileSizeCommitLog: SEGMENT_BYTES,
    fileReservedTime: 0,
    ...changes,
  });
  const store = await openTestStore({ settings, disk, clock });
  const transfers = createTransfers(objects, disk);
  const archive = await Archive.open({
    store,
    settings,
    clock,
    log,
    transfers,
    close() {},
    storeFingerprint: fingerprint,
  });
  const [role, topics] = [new BrokerRole(roleName), new Topics(settings, clock)];
  archive.start({ role, topics }, () => ({ address: fingerprint, epochs }));

  /** Lets time pass until the check holds. */
  async function until(check) {
    for (let round = 0; ; round++) {
      try {
        return await check();
      } catch (error) {
        if (round === 2000) throw error;
      }
      clock.advance(100);
      for (let turn = 0; turn < 3; turn++) await new Promise(setImmediate);
    }
  }
  async function finished(work) {
    let isDone = false;
    void work.catch(() => {}).finally(() => (isDone = true));
    await until(() => expect(isDone).toBe(true));
    return work;
  }
  let stopping;
  const stop = () => (stopping ??= finished(archive.stop().then(() => store.close())));
  onTestFinished(stop);

  /** Each body is `topic queueId queueOffset`, padded. The keys are that offset's, and one that all share. */
  function send(
    count,
    { topic = "orders", queueId = 0, bytes = 300, tag = (offset) => `t${offset % 3}`, mark = "." } = {},
  ) {
    for (let sent = 0; sent < count; sent++) {
      const offset = store.nextOffset(topic, queueId);
      const properties = formatProperties(Object.entries({ KEYS: `k${offset} all`, TAGS: tag(offset) }));
      store.append(
        testMessage({ topic, queueId, properties, body: `${topic} ${queueId} ${offset} `.padEnd(bytes, mark) }),
      );
    }
  }
  const archived = () =>
    until(async () => expect(await archive.status()).toMatchObject({ problem: null, waiting: { segments: 0 } }));

  return {
    ...{ store, archive, objects, disk, clock, role, settings, epochs, until, finished, stop, send, archived },
    /** For a test that crashes the disk, after which no stop would end. */
    forget: () => void (stopping = Promise.resolve()),
    problem: (kind) => until(async () => expect((await archive.status()).problem?.kind).toBe(kind)),
    keepFor: (topic, hours) => topics.put({ ...topicConfig(topic, 1), attributes: { "reserve.time": String(hours) } }),
    /** Waits for the uploads, and deletes every sealed segment from the disk. */
    async evict() {
      await archived();
      await finished(store.cleanNow());
      expect(await store.segments()).toHaveLength(1);
    },
    /** The offsets that a reader gets from the queue's start, each checked against its body. */
    async replay(topic = "orders", queueId = 0) {
      const messages = await store.readMessages(topic, queueId, 0, Infinity);
      for (const { body, queueOffset } of messages)
        expect(body.toString()).toContain(`${topic} ${queueId} ${queueOffset} `);
      return messages.map(({ queueOffset }) => queueOffset);
    },
    /** The objects of the archive's segments, oldest first. */
    keys: (pattern = /^segments/) => [...objects.objects.keys()].filter((key) => pattern.test(key)).sort(),
  };
}

export const offsets = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);
