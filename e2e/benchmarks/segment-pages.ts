// How long a page of a full 1 GiB segment takes through the console's API, and what browsing does to sends.
import { execFileSync } from "node:child_process";
import path from "node:path";
import { cleanUp, runGantry, startProduct } from "../support/product";

const GIB = 1024 ** 3;
const PLACES = 40;
const settings = {
  mappedFileSizeCommitLog: GIB,
  mappedFileSizeConsumeQueue: 6_000_000,
  maxHashSlotNum: 5_000_000,
  maxIndexNum: 20_000_000,
};

const product = await startProduct({ settings });
const bench = async (...flags: string[]) =>
  JSON.parse((await runGantry(["bench", "-n", product.namesrvAddr, "--json", ...flags])).stdout);
const anyOffset = () => Math.floor(Math.random() * GIB);

/** The broker has to be stopped, because the kernel keeps pages that are mapped. */
async function restartCold() {
  await product.stop();
  execFileSync("dd", [
    `if=${path.join(product.storeDir, "commitlog", "0".repeat(20))}`,
    "iflag=nocache",
    "count=0",
    "status=none",
  ]);
  await product.start();
  await product.api("/store/recovery");
}

async function time(label: string, route: () => string) {
  const timesMs: number[] = [];
  while (timesMs.length < PLACES) {
    const startMs = performance.now();
    await product.api(route());
    timesMs.push(performance.now() - startMs);
  }
  timesMs.sort((a, b) => a - b);
  console.log(
    `${label}: median ${timesMs[PLACES / 2].toFixed(1)} ms, slowest of ${PLACES} ${timesMs[PLACES - 1].toFixed(1)} ms`,
  );
}

async function sendLatency(label: string, browse: (() => Promise<unknown>) | null) {
  let isSending = true;
  const sending = bench("--connections", "1", "--in-flight", "1", "--warmup", "1", "--duration", "2").finally(
    () => (isSending = false),
  );
  while (browse && isSending) await browse().then(() => new Promise((resolve) => setTimeout(resolve, 100)));
  console.log(`Sends ${label}:`, JSON.stringify(await sending));
}

await bench("--messages", "900000");
await restartCold();
const [{ logOffset: lastOffset, record: last }] = (await product.api(`/store/records?cursor=${GIB - 5000}&limit=1`))
  .items;
const [{ record: first }] = (await product.api("/store/records?cursor=0&limit=1")).items;
console.log(`A segment of 1 KiB messages, out of the page cache, with a record at ${lastOffset}`);
await time("50 records from an offset", () => `/store/records?cursor=${anyOffset()}`);
await time("50 records back from an offset", () => `/store/records?cursor=${anyOffset()}&direction=backward`);
await time("One record, with its queue and index entries", () => `/store/records/${anyOffset()}`);
const spanMs = last.storeTimestamp - first.storeTimestamp;
await time(
  "50 records from a time",
  () => `/store/records?time=${first.storeTimestamp + Math.floor(Math.random() * spanMs)}`,
);

await sendLatency("alone", null);
await sendLatency("beside 10 pages a second", () => product.api(`/store/records?cursor=${anyOffset()}`));
await sendLatency("while the whole segment is counted", () => product.api("/store/segments"));
await product.stop();
cleanUp();
