// Loaded into every thread of a Gantry under measurement. On SIGUSR2 each collects its garbage, and prints what is left.
const { writeSync } = process.getBuiltinModule("node:fs");
const { isMainThread, threadId } = process.getBuiltinModule("node:worker_threads");

async function report() {
  globalThis.gc();
  // Buffers are freed a moment after they are collected.
  await new Promise((resolve) => setTimeout(resolve, 200));
  globalThis.gc();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  writeSync(2, `live memory ${JSON.stringify({ threadId, heapUsed, arrayBuffers })}\n`);
}

const channel = new BroadcastChannel("heap-probe");
channel.onmessage = report;
channel.unref();
if (isMainThread) process.on("SIGUSR2", () => (channel.postMessage(null), report()));
