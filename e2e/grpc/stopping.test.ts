import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { projectDir, TEST_SETTINGS } from "../support/product";

const PROGRAM = `
  const client = require("rocketmq-client-nodejs");
  const { startGantry } = await import("./dist/index.js");
  const gantry = await startGantry({ settings: ${JSON.stringify(TEST_SETTINGS)} });
  const logger = { debug() {}, info() {}, warn() {}, error() {} };
  const options = { endpoints: gantry.grpcAddr, namespace: "", topic: "orders", requestTimeout: 30000, logger };
  const producer = new client.Producer(options);
  await producer.startup();
  await producer.send({ topic: "orders", body: Buffer.from("hello") });
  await producer.shutdown();
  await gantry.stop();
  console.log("stopped");
`;

it("a program that stops its broker right after its client ends without an uncaught error", async () => {
  const args = ["--eval", `(async () => { ${PROGRAM} })()`];
  expect((await promisify(execFile)(process.execPath, args, { cwd: projectDir })).stdout).toBe("stopped\n");
});
