// The store alone, without sockets: npm run bench -- store [--messages N] [--queues N] [--size BYTES] [--sync] [--batch N]
// A child process appends, pulls and searches, and is then killed. This one measures the restart.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { parseArgs } from "node:util";
import { systemClock } from "@/server/base/clock";
import { Histogram } from "@/server/base/histogram";
import { silentLogger } from "@/server/base/log";
import { defaultSettings } from "@/server/config/table";
import { encodeHost } from "@/server/message/host";
import { systemDisk } from "@/server/store/disk/system-disk";
import { openStore } from "@/server/store/open-store";

const QUEUES_A_TOPIC = 10;
const text = (value) => ({ type: "string", default: value });
const { values } = parseArgs({
  options: {
    messages: text("1000000"),
    queues: text("10"),
    size: text("1024"),
    batch: text("64"),
    sync: { type: "boolean" },
    fill: { type: "string" },
  },
});
const [messages, queues, size, batch] = [values.messages, values.queues, values.size, values.batch].map(Number);
const topics = Array.from({ length: Math.ceil(queues / QUEUES_A_TOPIC) }, (_, i) => `topic-${i}`);

function open(directory) {
  const flushDiskType = values.sync ? "SYNC_FLUSH" : "ASYNC_FLUSH";
  const settings = { ...defaultSettings(), flushDiskType, storeCapacityBytes: 2 ** 50 };
  return openStore({ directory, settings, disk: systemDisk(), clock: systemClock, logger: silentLogger });
}

async function measure(name, count, work) {
  const [startMs, cpuBefore] = [performance.now(), process.cpuUsage()];
  await work();
  const { user, system } = process.cpuUsage(cpuBefore);
  const rate = Math.round((count * 1000) / (performance.now() - startMs));
  console.log(
    `${name}: ${rate} a second, ${(user / count).toFixed(2)} + ${(system / count).toFixed(2)} µs of user + system CPU each`,
  );
}

async function append(store) {
  const [body, bornHost] = [Buffer.alloc(size, "x"), encodeHost("127.0.0.1", 1)];
  const message = {
    flag: 0,
    sysFlag: 0,
    bornTimestamp: 1,
    bornHost,
    reconsumeTimes: 0,
    preparedTransactionOffset: 0,
    body,
  };
  const turns = new Histogram();
  for (let n = 0; n < messages;) {
    const startMs = performance.now();
    for (const end = Math.min(messages, n + batch); n < end; n++) {
      message.topic = topics[Math.floor((n % queues) / QUEUES_A_TOPIC)];
      message.queueId = n % QUEUES_A_TOPIC;
      message.properties = `KEYS\x01order-${n} user-${n % 100_000}\x02UNIQ_KEY\x017F0000012C784E0E2F2A7CB9${n}\x02TAGS\x01paid`;
      store.append(message);
    }
    await new Promise((resolve) =>
      values.sync ? store.whenFlushed(store.positions().written, resolve) : setImmediate(resolve),
    );
    turns.record((performance.now() - startMs) * 1000);
  }
  console.log(
    `a turn of ${batch}, in µs: p50 ${turns.percentile(0.5)}, p99 ${turns.percentile(0.99)}, max ${Math.round(turns.max)}`,
  );
}

async function pullAll(store, limit) {
  for (const { topic, queueId, maxOffset } of store.queues()) {
    for (let queueOffset = Math.max(0, maxOffset - limit); queueOffset < maxOffset;) {
      queueOffset = (await store.pull({ topic, queueId, queueOffset, maxMessages: 32, maxBytes: 1 << 18 }))
        .nextQueueOffset;
    }
  }
}

async function fillAndDie(directory) {
  const store = await open(directory);
  await measure("append", messages, () => append(store));
  const perQueue = Math.floor(Math.min(messages, 1_000_000) / queues);
  await measure("pull", perQueue * queues, () => pullAll(store, perQueue));
  for (const temperature of ["first", "warm"]) {
    const startMs = performance.now();
    const found = await store.findByKey({ topics, key: "order-12", limit: 50 });
    console.log(
      `${temperature} key search over ${topics.length} topics: ${found.messages.length} found in ${Math.round(performance.now() - startMs)} ms`,
    );
  }
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  console.log(
    `heap ${heapUsed >> 20} MiB, buffers ${arrayBuffers >> 20} MiB, ${readdirSync("/dev/fd").length} open files`,
  );
  process.kill(process.pid, "SIGKILL");
}

if (values.fill) await fillAndDie(values.fill);
const directory = mkdtempSync(path.join(tmpdir(), "gantry-bench-"));
try {
  spawnSync(process.execPath, [import.meta.filename, ...process.argv.slice(2), "--fill", directory], {
    stdio: "inherit",
  });
  for (const stop of ["kill", "clean stop"]) {
    const store = await open(directory);
    const { durationMs, checkedRecords, queueEntriesAdded } = store.recovery;
    console.log(
      `start after a ${stop}: ${durationMs} ms, ${checkedRecords} records checked, ${queueEntriesAdded} replayed`,
    );
    const startMs = performance.now();
    await store.close();
    console.log(`stop: ${Math.round(performance.now() - startMs)} ms`);
  }
} finally {
  rmSync(directory, { recursive: true, force: true });
}
