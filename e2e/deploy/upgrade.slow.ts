// A rolling upgrade under load, from the first release to this checkout. $RELEASE_DIR names a build of it, to save making one.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { afterAll, beforeAll, expect, onTestFailed, onTestFinished, test } from "vitest";
import { readReplication } from "@/lib/broker-calls/replication";
import { TestClient } from "@/server/remoting/testing/test-client";
import { checkHistory } from "../cluster/history";
import { eventually } from "../cluster/replica-group";
import { QUEUE_IDS, TOPIC, Workload } from "../cluster/workload";
import { startEtcd } from "../support/etcd";
import { run } from "../support/outside-project";
import { cleanUp, type Product, type ProductOptions, projectDir, startProduct } from "../support/product";

const RELEASE = "ba8d0ca";
const SENDS_BETWEEN_STEPS = 100;
let releaseDir = process.env.RELEASE_DIR;

beforeAll(async () => {
  if (releaseDir) return;
  // Not a `temporaryFolder`, since those go after each test.
  releaseDir = mkdtempSync(path.join(tmpdir(), "gantry-release-"));
  await run(projectDir, "git", "archive", "--output", path.join(releaseDir, "source.tar"), RELEASE);
  await run(releaseDir, "tar", "-xf", "source.tar");
  await run(releaseDir, "env", "JOBS=max", "CFLAGS=-O0", "CXXFLAGS=-O0", "npm", "ci", "--include=dev");
  return () => rmSync(releaseDir, { recursive: true, force: true });
});
afterAll(cleanUp);

async function startReleased(given: ProductOptions) {
  const options = { ...given, cli: path.join(releaseDir, "dist/cli.js") };
  const product = await startProduct(options);
  onTestFailed(() => console.log(product.process.output.stdout, product.process.output.stderr));
  async function upgrade() {
    expect(await product.stop()).toBe(0);
    options.cli = undefined;
    await product.start();
  }
  return Object.assign(product, { upgrade });
}

async function withClient(broker: Product, use: (client: TestClient) => Promise<unknown>) {
  const client = await TestClient.connect(broker.brokerAddr);
  return use(client).finally(() => client.close());
}

function leaderOf(brokers: Product[]) {
  return eventually(async () => {
    const statuses = await Promise.all(
      brokers.map((broker) => withClient(broker, (client) => client.call(readReplication))),
    );
    const at = statuses.findIndex(({ role }) => role === "LEADER");
    expect(statuses[at].failover.inSync).toHaveLength(brokers.length);
    expect(statuses.filter(({ upstream }) => upstream?.state === "following")).toHaveLength(brokers.length - 1);
    return brokers[at];
  });
}

// Kubernetes replaces pods by their number, so the leader may go first.
test.each(["last", "first"])("a failover group loses nothing when its leader is upgraded %s", async (leaderTurn) => {
  const [etcd, nameServer] = await Promise.all([startEtcd(), startReleased({ command: ["namesrv"] })]);
  onTestFinished(() => (etcd.stop(), cleanUp()));
  const { namesrvAddr } = nameServer;
  const settings = { namesrvAddr, etcdEndpoints: etcd.address, minInSyncReplicas: 2, grpcEnable: false };
  const brokers = [];
  while (brokers.length < 3)
    brokers.push(await startReleased({ command: ["start", "--no-namesrv"], console: false, settings }));
  const web = await startReleased({ command: ["console", "-n", namesrvAddr] });
  const leader = await leaderOf(brokers);
  await withClient(leader, (client) => client.createTopic(TOPIC, QUEUE_IDS.length));
  const { token } = await web.api("/tokens", { body: { name: "from-the-release", role: "viewer" } });

  const load = new Workload(
    namesrvAddr,
    brokers.map(({ brokerAddr }) => brokerAddr),
  );
  onTestFinished(() => load.close());
  async function sendsGoOn() {
    const wanted = load.acknowledged.length + SENDS_BETWEEN_STEPS;
    await expect.poll(() => load.acknowledged.length).toBeGreaterThan(wanted);
  }
  await sendsGoOn();
  await withClient(leader, (client) => client.commit("billing", TOPIC, 7));

  const followers = brokers.filter((broker) => broker !== leader);
  await nameServer.upgrade();
  for (const broker of leaderTurn === "last" ? [...followers, leader] : [leader, ...followers]) {
    await broker.upgrade();
    await expect.poll(async () => (await fetch(`${broker.probesUrl}/health/ready`)).status).toBe(200);
    await sendsGoOn();
  }
  const current = await leaderOf(brokers);
  await eventually(async () => expect((await web.api(`/topics/${TOPIC}`)).topic).toBe(TOPIC));
  await web.upgrade();
  await load.stop();

  await eventually(async () => {
    const final = await Promise.all(brokers.map(({ brokerAddr }) => load.readAll(brokerAddr)));
    expect(checkHistory({ acknowledged: load.acknowledged, read: load.read, final })).toEqual([]);
  });
  expect(await withClient(current, (client) => client.committed("billing", TOPIC))).toBe(7);
  const scraped = await fetch(`${web.consoleUrl}/metrics`, { headers: { authorization: `Bearer ${token}` } });
  expect((await scraped.text()).match(/^gantry_replica_in_sync.* 1$/gm)).toHaveLength(2);
  expect((await web.api("/audit?action=token.create")).items).toHaveLength(1);

  const times = load.acknowledged.map(({ answeredAtMs }) => answeredAtMs);
  const pauseMs = times.slice(1).reduce((longest, atMs, at) => Math.max(longest, atMs - times[at]), 0);
  console.log(`${times.length} sends were acknowledged. The longest pause was ${Math.round(pauseMs)} ms.`);
});
