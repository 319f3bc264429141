import { writeFileSync } from "node:fs";
import path from "node:path";
import { afterAll, expect, it, onTestFinished } from "vitest";
import { TestClient } from "@/server/remoting/testing/test-client";
import { ReplicaGroup } from "../cluster/replica-group";
import { startEtcd } from "../support/etcd";
import {
  COMMIT,
  receiveCount,
  startProducer,
  startPushConsumer,
  startSimpleConsumer,
  stopAndCleanUp,
  textsOf,
} from "../support/grpc";
import { startProduct, temporaryFolder } from "../support/product";

const survivors = [];
afterAll(() => stopAndCleanUp(survivors));

it("clients that dialled a follower carry on when the leader is killed", { timeout: 180_000 }, async () => {
  const [etcd, { namesrvAddr }] = await Promise.all([startEtcd(), startProduct({ command: ["namesrv"] })]);
  onTestFinished(etcd.stop);
  const transactions = { transactionTimeOut: 100, transactionCheckInterval: 300, transactionCheckMax: 1000 };
  const settings = { grpcEnable: true, minInSyncReplicas: 1, leaderLeaseSeconds: 5, ...transactions };
  const group = await ReplicaGroup.start({ etcdAddr: etcd.address, namesrvAddr, size: 2, settings });
  const { leader, followers } = await group.settled();
  survivors.push(followers[0].product);
  await (await leader.client()).createTopic("orders", 2);

  const { grpcAddr } = followers[0].product;
  let verdict = 0;
  const producer = await startProducer(grpcAddr, "orders", { checker: { check: async () => verdict } });
  const consumer = await startSimpleConsumer(grpcAddr, "simple", { orders: "*" }, { maxRetryAttempts: 1 });
  const pushed = await startPushConsumer(grpcAddr, "push", { orders: "*" });
  const send = (body, options, transaction) =>
    producer.send({ topic: "orders", body: Buffer.from(body), ...options }, transaction);
  await send("fifo 1", { messageGroup: "g" });
  await receiveCount(consumer, 1, { ack: false });
  await send("fifo 2", { messageGroup: "g" });
  await send("timed", { delay: 2000 });
  await send("transactional", {}, producer.beginTransaction());
  const { recallHandle, messageId } = await send("recalled", { delay: 3_600_000 });
  expect(await producer.recallMessage("orders", recallHandle)).toMatchObject({ messageId });

  await leader.product.stop("SIGKILL");
  verdict = COMMIT;
  await group.settled(followers);
  await expect.poll(() => send("afterwards"), { interval: 250 }).toBeDefined();
  const expected = ["afterwards", "fifo 1", "fifo 2", "timed", "transactional"];
  await expect.poll(() => [...new Set(textsOf(pushed))].sort()).toEqual(expected);
  const received = textsOf(await receiveCount(consumer, expected.length));
  expect(received.toSorted()).toEqual(expected);
  expect(received.filter((body) => body.startsWith("fifo"))).toEqual(["fifo 1", "fifo 2"]);
});

it("one address serves two replica groups, under access control, and a message group keeps to one of them", async () => {
  const aclFile = path.join(temporaryFolder(), "plain_acl.yml");
  const shop = "{ accessKey: shop, secretKey: shop-secret, topicPerms: [orders=PUB|SUB], groupPerms: [billing=SUB] }";
  writeFileSync(aclFile, `accounts: [${shop}, { accessKey: root, secretKey: root-secret, admin: true }]`);
  const settings = { aclEnable: true, aclFile, clusterAccessKey: "root", clusterSecretKey: "root-secret" };
  const first = await startProduct({ console: false, settings });
  const others = { brokerName: "broker-b", namesrvAddr: first.namesrvAddr, grpcEnable: false };
  const second = await startProduct({
    command: ["start", "--no-namesrv"],
    console: false,
    settings: { ...settings, ...others },
  });
  survivors.push(first, second);
  const credentials = { accessKey: "root", secretKey: "root-secret" };
  const admins = await Promise.all(
    [first, second].map(({ brokerAddr }) => TestClient.connect(brokerAddr, "admin", { credentials })),
  );
  for (const admin of admins) await admin.createTopic("orders", 1);

  const options = { sessionCredentials: { accessKey: "shop", accessSecret: "shop-secret" } };
  const producer = await startProducer(first.grpcAddr, "orders", options);
  const consumer = await startSimpleConsumer(first.grpcAddr, "billing", { orders: "*" }, options);
  const sent = ["plain 1", "plain 2", "fifo 1", "fifo 2"];
  for (const body of sent)
    await producer.send({ topic: "orders", body: Buffer.from(body), messageGroup: /fifo/.exec(body)?.[0] });
  expect(textsOf(await receiveCount(consumer, 4)).sort()).toEqual(sent.toSorted());
  const stored = await Promise.all(admins.map(async (admin) => (await admin.pull("audit", "orders", 0)).bodies));
  expect(stored.map((bodies) => bodies.length).sort()).toEqual([1, 3]);
  await expect(producer.send({ topic: "payroll", body: Buffer.from("no") })).rejects.toThrow("topic:payroll");
});
