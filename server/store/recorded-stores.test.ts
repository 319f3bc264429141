import { createHash } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { decompressBody } from "@/server/message/compression";
import { formatHost } from "@/server/message/host";
import { fingerprint } from "./testing/files";
import { openTestStore, unpackRecordedStore } from "./testing/test-store";

const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

function asRecorded(message) {
  const original = message.sysFlag & 1 ? decompressBody(message.body, message.sysFlag, 1 << 22) : null;
  return {
    physicalOffset: message.logOffset,
    storeSize: message.sizeBytes,
    topic: message.topic,
    queueId: message.queueId,
    queueOffset: message.queueOffset,
    offsetMsgId: message.offsetMessageId,
    uniqKey: message.properties.get("UNIQ_KEY") ?? null,
    sysFlag: message.sysFlag,
    flag: message.flag,
    bornTimestamp: message.bornTimestamp,
    bornHost: formatHost(message.bornHost).replace("[::1]", "[0:0:0:0:0:0:0:1]"),
    storeTimestamp: message.storeTimestamp,
    storeHost: formatHost(message.storeHost),
    reconsumeTimes: message.reconsumeTimes,
    preparedTransactionOffset: message.preparedTransactionOffset,
    bodyCRC: message.bodyCrc,
    bodyLength: message.body.length,
    bodySha256: sha256(message.body),
    ...(original && { uncompressedLength: original.length, uncompressedSha256: sha256(original) }),
    properties: Object.fromEntries(message.properties),
  };
}

async function findAll(store, query) {
  const ids = [];
  for (let cursor; cursor !== null;) {
    const page = await store.findByKey({ ...query, limit: 25, cursor });
    ids.push(...page.messages.map((message) => message.offsetMessageId));
    cursor = page.nextCursor;
  }
  return ids;
}

async function expectAgreement(store, { expected, messages }) {
  expect(store.positions()).toMatchObject({ min: expected.commitLog.minOffset, written: expected.commitLog.maxOffset });
  const read = [];
  for (const { topic, queueId, minOffset, maxOffset } of expected.queues) {
    expect([store.minOffset(topic, queueId), store.maxOffset(topic, queueId)]).toEqual([minOffset, maxOffset]);
    read.push(...(await store.readMessages(topic, queueId, 0, 10_000)));
  }
  expect(read.sort((a, b) => a.logOffset - b.logOffset).map(asRecorded)).toEqual(messages);
  for (const { topic, key, uniqueKey, begin, end, idsInLog, note } of expected.keyLookups) {
    const match = uniqueKey ? "unique-key" : "keys";
    const ids = await findAll(store, { topics: [topic], key, match, beginTimestamp: begin, endTimestamp: end });
    expect(ids, note).toEqual(idsInLog.toSorted().reverse());
  }
  for (const { topic, queueId, timestamp, note } of expected.offsetsByTimestamp) {
    const queue = messages.filter((message) => message.topic === topic && message.queueId === queueId);
    const first = queue.find((message) => message.storeTimestamp >= timestamp)?.queueOffset ?? queue.length;
    expect(await store.offsetAtTime(topic, queueId, timestamp), note).toBe(first);
  }
  for (const { offsetMsgId, deliverAt } of expected.pendingDelayed) {
    const { topic, queueId, queueOffset } = await store.messageAt(parseInt(offsetMsgId.slice(16), 16));
    expect((await store.readEntries(topic, queueId, queueOffset, 1))[0].tagCode).toBe(deliverAt);
  }
}

describe.each(["clean", "crashed"])("the %s store that RocketMQ wrote", (name) => {
  it("opens with its own file sizes and agrees with RocketMQ, also after a restart", async () => {
    const recorded = unpackRecordedStore(name);
    const store = await openTestStore({ directory: recorded.directory });
    expect(store.geometry).toEqual({ segmentBytes: 262144, queueFileBytes: 4000, indexSlots: 500, indexEntries: 4000 });
    expect(store.recovery).toMatchObject({
      lastWriter: "rocketmq",
      previousStop: name === "clean" ? "clean" : "crash",
      outcome: name === "clean" ? "sound" : "recovered",
      checkedRecords: recorded.expected.commitLog.records,
      queueEntriesAdded: recorded.expected.commitLog.recordsMissingFromConsumeQueuesInArchive,
      trimmed: null,
    });
    expect(store.recovery.notes[0].detail).toContain("mappedFileSizeCommitLog is 262144");
    await expectAgreement(store, recorded);
    await store.close();

    const again = await openTestStore({ directory: recorded.directory });
    expect(again.recovery).toMatchObject({ lastWriter: "gantry", previousStop: "clean", outcome: "sound" });
    await expectAgreement(again, recorded);
    await again.close();
  });

  it("gives the same answers when opened read-only, and changes no byte", async () => {
    const recorded = unpackRecordedStore(name);
    const before = fingerprint(recorded.directory);
    const store = await openTestStore({ directory: recorded.directory, readOnly: true });
    await expectAgreement(store, recorded);
    await store.saveMetadata("config/topics.json", "{}");
    expect(store.status().state).toBe("read-only");
    await store.close();
    expect(fingerprint(recorded.directory)).toEqual(before);
  });
});

it("rebuilds lost queues and indexes into the bytes that RocketMQ wrote", async () => {
  const { directory } = unpackRecordedStore("clean");
  const derived = () => ({
    queues: fingerprint(join(directory, "consumequeue")),
    index: Object.values(fingerprint(join(directory, "index"))),
  });
  const before = derived();
  for (const folder of ["consumequeue", "index"]) rmSync(join(directory, folder), { recursive: true });
  const settings = { mappedFileSizeConsumeQueue: 4000, maxHashSlotNum: 500, maxIndexNum: 4000 };
  const store = await openTestStore({ directory, settings });
  expect(store.recovery.queueEntriesAdded).toBe(3905);
  await store.close();
  expect(derived()).toEqual(before);
});
