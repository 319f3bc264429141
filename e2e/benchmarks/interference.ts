// What background work does to the p99 of a steady stream of sends. Each phase runs beside the same stream.
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pullRequest } from "@/server/cli/bench/pull-load";
import { connect } from "@/server/protocol";
import { createTopic, QUEUES, sendMessages, SHAPE, startBroker } from "./support/broker";
import { startSteadySends } from "./support/steady-sends";

const PHASE_MS = 8000;
const SENDS_PER_SECOND = 10_000;
const SEGMENT_BYTES = 1024 ** 3;
const product = await startBroker({ cleanResourceInterval: 1000 });
const logFolder = path.join(product.storeDir, "commitlog");
const segmentFiles = () => readdirSync(logFolder).sort();

await createTopic(product, "steady", QUEUES);
let stored = 1_800_000;
await sendMessages(product, 0, stored);
const steady = await startSteadySends(product, "steady", SENDS_PER_SECOND);
const rows = {};

async function phase(name: string, work: (signal: AbortSignal) => Promise<unknown>): Promise<void> {
  await sleep(3000);
  steady.meter.restart();
  const signal = AbortSignal.timeout(PHASE_MS);
  const [done] = await Promise.all([work(signal), sleep(PHASE_MS)]);
  const { latencyMs, failures } = steady.meter.read();
  rows[name] = {
    "p50 ms": latencyMs.p50,
    "p99 ms": latencyMs.p99,
    "max ms": latencyMs.max,
    failed: Object.keys(failures).length,
    done,
  };
}

async function readBacklog(signal: AbortSignal): Promise<string> {
  const consumer = await connect(product.brokerAddr);
  const readQueue = async (queueId: number) => {
    let offset = 0;
    while (!signal.aborted)
      offset = (await consumer.request(pullRequest("late", SHAPE.topic, queueId, offset))).fields.integer(
        "nextBeginOffset",
      );
    return offset;
  };
  const counts = await Promise.all(Array.from({ length: QUEUES }, (_, queueId) => readQueue(queueId)));
  consumer.close();
  return `${counts.reduce((sum, count) => sum + count)} read`;
}

async function scan(signal: AbortSignal): Promise<string> {
  let scanned = 0;
  while (!signal.aborted) scanned += (await product.api(`/topics/${SHAPE.topic}/messages?text=in-no-body`)).scanned;
  return `${scanned} scanned`;
}

/** Fills the open segment so far that the steady stream crosses its end in the middle of the next phase. */
async function approachSegmentEnd(): Promise<void> {
  const recordBytes = 1250;
  const leadBytes = SENDS_PER_SECOND * recordBytes * (3 + PHASE_MS / 2000);
  const leftBytes = () => (2 * SEGMENT_BYTES - leadBytes - (steady.lastLogOffset() % SEGMENT_BYTES)) % SEGMENT_BYTES;
  while (leftBytes() > 20_000 * recordBytes) await sendMessages(product, (stored += 10_000), 10_000);
}

await phase("quiet", async () => "");
await phase("console scan", scan);

// The kernel keeps pages that are mapped, so they can be dropped only between two runs.
steady.stop();
await product.stop();
for (const name of segmentFiles())
  execFileSync("dd", [`if=${path.join(logFolder, name)}`, "iflag=nocache", "count=0", "status=none"]);
await product.start();
await steady.resume();
await sleep(5000);
await phase("cold backlog", readBacklog);

await approachSegmentEnd();
await phase("segment roll", async () => {
  const before = segmentFiles().length;
  await sleep(PHASE_MS);
  return `${segmentFiles().length - before} rolled`;
});
await phase("cleanup", async () => {
  const before = segmentFiles().length;
  await product.api("/store/retention", { method: "PATCH", body: { fileReservedTime: 0 } });
  await product.api("/store/cleanups", { body: {} });
  return `${before - segmentFiles().length} GiB deleted`;
});
await phase("quiet again", async () => "");
steady.stop();
await product.stop();
console.table(rows);
