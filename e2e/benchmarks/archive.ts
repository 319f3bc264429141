// What does archiving cost the broker's thread, and how fast is an archived backlog read? It needs 2 GB of disk.
// The argument is the number of turns of sending.
import { GetObjectCommand, ListObjectsV2Command, type S3ClientConfig } from "@aws-sdk/client-s3";
import { readdirSync, readFileSync } from "node:fs";
import type { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { archiveStatusCall } from "@/lib/broker-calls/archive";
import { cleanNowCall } from "@/lib/broker-calls/retention";
import { allowV8Flags, freeNow, readingIntoOneBuffer } from "@/server/base/node-internals";
import { openLoadConnection } from "@/server/cli/bench/answer-reader";
import { pullFrames } from "@/server/cli/bench/pull-load";
import { ResponseCode } from "@/server/protocol";
import { TestClient } from "@/server/remoting/testing/test-client";
import { forEachLimited } from "@/server/store/files/durable";
import { type Product, startProduct } from "../support/product";
import { BUCKET, startSeaweed } from "../support/seaweed";
import { createTopic, DEFAULT_SIZES, QUEUES, sendMessages, SHAPE, summaryOf } from "./support/broker";
import { startSlowLink } from "./support/slow-link";

const MIB = 1024 * 1024;
const SEGMENT_BYTES = 32 * MIB;
/** Less than a segment, so that the broker's thread is the only busy one. */
const WARM_UP = 20_000;
/** A turn fills about two segments. */
const [TURNS, MESSAGES_A_TURN] = [Number(process.argv[2] ?? 7), 58_000];
const [READ_TURNS, LINK_TURNS] = [7, 3];
const LINK = { delayMs: 20, bytesPerSecond: 125e6 };

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];
const sum = (times: Map<string, number>) => [...times.values()].reduce((a, b) => a + b, 0);
const rounded = (value: number) => Number(value.toFixed(2));
const mediansOf = (rows: object[]) =>
  Object.fromEntries(Object.keys(rows[0]).map((key) => [key, rounded(median(rows.map((row) => row[key])))]));

/** Microseconds on a processor, by thread. */
function threadTimes({ process: { child } }: Product): Map<string, number> {
  const folder = `/proc/${child.pid}/task`;
  return new Map(
    readdirSync(folder).map((id) => [id, parseInt(readFileSync(`${folder}/${id}/schedstat`, "utf8")) / 1000]),
  );
}

async function timesDuring(product: Product, work: () => Promise<unknown>) {
  const before = threadTimes(product);
  await work();
  return new Map(Array.from(threadTimes(product), ([id, micros]) => [id, micros - (before.get(id) ?? 0)]));
}

async function start(settings: object) {
  const sizes = { ...DEFAULT_SIZES, mappedFileSizeCommitLog: SEGMENT_BYTES, fileReservedTime: 0 };
  const deleteWhen = String((new Date().getHours() + 12) % 24);
  const product = await startProduct({
    console: false,
    env: seaweed.env,
    settings: { ...sizes, deleteWhen, ...settings },
  });
  const client = await TestClient.connect(product.brokerAddr);
  await createTopic(product, SHAPE.topic, QUEUES);
  const isArchived = async () => {
    const { archive } = await client.call(archiveStatusCall);
    return !archive || (archive.checkedAtMs !== null && archive.waiting.segments === 0);
  };
  const caughtUp = async () => {
    while (!(await isArchived())) await sleep(250);
  };
  await caughtUp();
  const times = await timesDuring(product, () => sendMessages(product, 0, WARM_UP));
  const [[thread]] = [...times].sort((a, b) => b[1] - a[1]);
  return { product, client, thread, caughtUp, turns: [] };
}

/** One pull at a time in each queue, as a consumer does. Like `gantry bench`, it does not look at the bodies. */
async function readBacklog({ product }, archivedBytes: number): Promise<number> {
  const offsets = Array.from({ length: QUEUES }, () => 0);
  const due = offsets.map((_, queueId) => queueId);
  const frames = due.map((queueId) => pullFrames(SHAPE, queueId, queueId));
  let load;
  await new Promise<void>((resolve, reject) => {
    let open = QUEUES;
    load = openLoadConnection(product.brokerAddr, {
      onReady(socket) {
        const frameOf = (queueId) => frames[queueId](offsets[queueId]);
        if (due.length > 0) socket.write(Buffer.concat(due.splice(0).map(frameOf)));
      },
      onAnswer({ code, remark, opaque: queueId, fields }) {
        if (code === ResponseCode.PULL_NOT_FOUND) return void (--open === 0 && resolve());
        if (code !== ResponseCode.SUCCESS) return reject(new Error(`A pull failed: ${remark}`));
        offsets[queueId] = fields.integer("nextBeginOffset");
        due.push(queueId);
      },
    });
    load.ended.catch(reject);
  }).finally(() => load.stop());
  // The time for the open segment counts, and its bytes do not.
  return archivedBytes;
}

/** Whole parts, several at once, whose bytes are thrown away. */
async function readStorage(options: S3ClientConfig = {}, discard: (chunk: Buffer) => void = () => {}): Promise<number> {
  const s3 = seaweed.client(options);
  const { Contents } = await s3.send(new ListObjectsV2Command({ Bucket: BUCKET, Prefix: "bench/segments/" }));
  let bytes = 0;
  await forEachLimited(Contents, 4, async ({ Key }) => {
    const { Body } = await s3.send(new GetObjectCommand({ Bucket: BUCKET, Key }));
    await finished((Body as Readable).on("data", (chunk) => ((bytes += chunk.length), discard(chunk))));
  });
  s3.destroy();
  return bytes;
}

/** With the broker's own means against garbage, which leave more of the cores to the storage. */
const readStorageTuned = (endpoint = seaweed.endpoint) =>
  readStorage({ endpoint, requestHandler: { httpAgent: readingIntoOneBuffer(256 * 1024) } }, freeNow);

/** Without a broker, only the reader's CPU is counted. */
async function measureRead(read: () => Promise<number>, broker?) {
  const [startMs, usage] = [performance.now(), process.cpuUsage()];
  let mib = 0;
  const work = async () => (mib = (await read()) / MIB);
  const times = broker ? await timesDuring(broker.product, work) : (await work(), new Map());
  const { user, system } = process.cpuUsage(usage);
  const own = times.get(broker?.thread) ?? 0;
  return {
    "MiB/s": mib / ((performance.now() - startMs) / 1000),
    "broker's thread, ms a MiB": own / 1000 / mib,
    "its other threads": (sum(times) - own) / 1000 / mib,
    reader: (user + system) / 1000 / mib,
  };
}

/** The reads take turns, so that the machine's noise falls on all. */
async function compare(turns: number, reads: Record<string, () => Promise<object>>) {
  const rows = Object.keys(reads).map((name) => ({ name, results: [] }));
  for (let turn = 0; turn < turns; turn++) for (const { name, results } of rows) results.push(await reads[name]());
  console.table(Object.fromEntries(rows.map(({ name, results }) => [name, mediansOf(results)])));
}

allowV8Flags();
const seaweed = await startSeaweed();
const brokers = { "no archive": await start({}), archiving: await start(seaweed.settings("bench")) };
// The two take turns, so that the machine's noise falls on both. A turn lasts until its segments are archived.
for (let turn = 0; turn < TURNS; turn++) {
  for (const { product, thread, caughtUp, turns } of Object.values(brokers)) {
    let sent;
    const times = await timesDuring(product, async () => {
      sent = summaryOf(await sendMessages(product, WARM_UP + turn * MESSAGES_A_TURN, MESSAGES_A_TURN));
      await caughtUp();
    });
    turns.push({
      "sends a second": sent["a second"],
      "broker's thread, µs": times.get(thread) / MESSAGES_A_TURN,
      "all threads, µs": sum(times) / MESSAGES_A_TURN,
    });
  }
}
console.table(Object.fromEntries(Object.entries(brokers).map(([name, { turns }]) => [name, mediansOf(turns)])));

const { archiving, "no archive": plain } = brokers;
await archiving.client.call(cleanNowCall);
const { fromLogOffset } = (await archiving.client.call(archiveStatusCall)).archive.local;
console.log(`Reading ${fromLogOffset / MIB} MiB:`);
await compare(READ_TURNS, {
  storage: () => measureRead(readStorage),
  "storage, tuned client": () => measureRead(readStorageTuned),
  "archived backlog": () => measureRead(() => readBacklog(archiving, fromLogOffset), archiving),
  "backlog on the disk": () => measureRead(() => readBacklog(plain, fromLogOffset), plain),
});

const link = await startSlowLink(seaweed.endpoint, LINK.delayMs, LINK.bytesPerSecond);
await archiving.product.stop();
await archiving.product.start({ archiveEndpoint: link.endpoint });
const rateOf = async (read) => ({ "MiB/s": (await measureRead(read))["MiB/s"] });
console.log(`The same over a link of ${(LINK.bytesPerSecond * 8) / 1e9} Gbit/s and ${LINK.delayMs} ms:`);
await compare(LINK_TURNS, {
  "storage, tuned client": () => rateOf(() => readStorageTuned(link.endpoint)),
  "archived backlog": () => rateOf(() => readBacklog(archiving, fromLogOffset)),
});
for (const { client, product } of Object.values(brokers)) {
  client.close();
  await product.stop();
}
link.stop();
await seaweed.stop();
