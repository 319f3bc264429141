import { offsetFileName } from "../files/paths";
import { SimulatedDisk } from "../disk/testing/simulated-disk";
import type { Store } from "../store";
import { openTestStore, testMessage, testStoreOptions, type TestStoreOptions } from "./test-store";

export const SEGMENT_BYTES = 4096;
export const TINY_FILES = {
  mappedFileSizeCommitLog: SEGMENT_BYTES,
  mappedFileSizeConsumeQueue: 200,
  maxHashSlotNum: 11,
  maxIndexNum: 50,
};

export function segmentPath(logOffset: number): string {
  return `/store/commitlog/${offsetFileName(logOffset - (logOffset % SEGMENT_BYTES))}`;
}

/** Message `n` goes to one of three queues in turn, with the tag `t<n>` and the keys `k<n>` and `all`. */
export function appendSamples(store: Store, from: number, count: number) {
  return Array.from({ length: count }, (_, i) => {
    const n = from + i;
    const place = { topic: n % 3 === 2 ? "payments" : "orders", queueId: n % 3 === 1 ? 1 : 0 };
    const body = `message ${n} `.padEnd(100, ".");
    return {
      ...place,
      body,
      key: `k${n}`,
      ...store.append(testMessage({ ...place, body, properties: `TAGS\x01t${n}\x02KEYS\x01k${n} all` })),
    };
  });
}

/** Every message that the queues give, in log order, in the shape that `appendSamples` returns. */
export async function readSamples(store: Store) {
  const messages = [];
  for (const { topic, queueId } of store.queues()) messages.push(...(await store.readMessages(topic, queueId, 0, 1e6)));
  return messages
    .sort((a, b) => a.logOffset - b.logOffset)
    .map(({ topic, queueId, body, properties, logOffset, sizeBytes, queueOffset, storeTimestamp }) => {
      const key = properties.get("KEYS")?.split(" ")[0];
      return {
        topic,
        queueId,
        body: body.toString(),
        key,
        logOffset,
        endLogOffset: logOffset + sizeBytes,
        queueOffset,
        storeTimestamp,
      };
    });
}

/** A cleanly closed store of 60 messages on a simulated disk, with several files of every kind. */
export async function sampleStore(settings: TestStoreOptions["settings"] = {}) {
  const disk = new SimulatedDisk();
  const options = testStoreOptions({ disk, settings: { ...TINY_FILES, ...settings } });
  const store = await openTestStore(options);
  const sent = appendSamples(store, 0, 60);
  await store.saveMetadata("config/topics.json", '{"version":1}');
  await store.saveMetadata("config/topics.json", '{"version":2}');
  await store.close();
  return { disk, options, sent };
}
