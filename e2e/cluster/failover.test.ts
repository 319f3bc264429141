import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { archiveStatusCall } from "@/lib/broker-calls/archive";
import { handOverLeadership } from "@/lib/broker-calls/replication";
import { cleanNowCall } from "@/lib/broker-calls/retention";
import { clusterInfoSchema, connect, decodeBody, RequestCode } from "@/server/protocol";
import { startEtcd } from "../support/etcd";
import { cleanUp, startProduct, temporaryFolder } from "../support/product";
import { eventually, ReplicaGroup } from "./replica-group";

let etcd, namesrvAddr;

beforeAll(async () => {
  [etcd, { namesrvAddr }] = await Promise.all([startEtcd(), startProduct({ command: ["namesrv"] })]);
});
afterAll(() => {
  etcd.stop();
  cleanUp();
});

async function startPair(brokerName, settings) {
  const group = await ReplicaGroup.start({
    etcdAddr: etcd.address,
    namesrvAddr,
    size: 2,
    settings: { brokerName, ...settings },
  });
  onTestFinished(() => group.close());
  const { leader, followers } = await group.settled();
  const client = await leader.client();
  await client.createTopic("orders");
  expect((await client.send("orders", "acknowledged")).code).toBe(0);
  return { group, leader, follower: followers[0], client };
}

const bodiesOn = async (member, topic = "orders") => (await (await member.client()).pull("readers", topic, 0)).bodies;

async function routedMaster(brokerName) {
  const connection = await connect(namesrvAddr);
  const { body } = await connection
    .invoke({ code: RequestCode.GET_BROKER_CLUSTER_INFO })
    .finally(() => connection.close());
  return decodeBody(clusterInfoSchema, body).brokerAddrTable.get(brokerName).brokerAddrs.get(0);
}

describe("failover", { timeout: 180_000 }, () => {
  it("goes on with the same archive under a new leader", async () => {
    const archiveUrl = pathToFileURL(temporaryFolder()).href;
    const settings = { archiveUrl, mappedFileSizeCommitLog: 16_384, fileReservedTime: 0 };
    const { group, leader, follower, client } = await startPair("archived", settings);
    const sendAndEvict = async (sender) => {
      for (let sent = 0; sent < 8; sent++) expect((await sender.send("orders", "x".repeat(5000))).code).toBe(0);
      for (const member of [leader, follower]) {
        await eventually(async () => {
          await member.call(cleanNowCall);
          expect((await member.call(archiveStatusCall)).archive).toMatchObject({
            problem: null,
            local: { segments: 1 },
          });
        });
      }
    };
    await sendAndEvict(client);
    await leader.call(handOverLeadership, { to: follower.address });
    expect((await group.settled()).leader).toBe(follower);
    await sendAndEvict(await follower.client());
    for (const member of [leader, follower]) expect((await bodiesOn(member))[0]).toBe("acknowledged");
  });

  it("lets a follower that starts with a full disk make room, and follow again", async () => {
    const settings = { mappedFileSizeCommitLog: 65_536, cleanResourceInterval: 200 };
    const { group, follower, client } = await startPair("restarted-full", settings);
    for (let sent = 0; sent < 40; sent++) expect((await client.send("orders", "x".repeat(20_000))).code).toBe(0);
    const saved = () =>
      JSON.parse(readFileSync(path.join(follower.product.storeDir, "gantry/replication.json"), "utf8"));
    await eventually(() => expect(saved().acknowledgedLogOffset).toBeGreaterThan(800_000));
    await follower.product.stop();
    await follower.product.start({ storeCapacityBytes: 8 * 65_536 });
    expect(follower.product.process.output.stderr).toContain("counts as full");
    await group.settled();
    await client.createTopic("later");
    await client.send("later", "after");
    await eventually(async () => expect(await bodiesOn(follower, "later")).toEqual(["after"]));
  });

  it("hands over with topics, offsets, delays and open transactions, and the routes follow", async () => {
    const settings = {
      messageDelayLevel: "2s",
      transactionTimeOut: 100,
      transactionCheckInterval: 200,
      transactionCheckMax: 1000,
      leaderLeaseSeconds: 20,
    };
    const { group, leader, follower, client } = await startPair("handed-over", settings);
    await client.commit("readers", "orders", 1);
    await client.send("orders", "delayed", { properties: { DELAY: "1" } });
    const properties = { TRAN_MSG: "true", PGROUP: "producers", UNIQ_KEY: "T1" };
    await client.send("orders", "committed", { properties, fields: { f: 4 } });
    await expect(client.call(handOverLeadership, { to: "127.0.0.1:1" })).rejects.toThrow(
      "not a connected, in-sync follower",
    );
    await eventually(() => client.call(handOverLeadership, { to: follower.address }));

    expect((await group.settled()).leader).toBe(follower);
    await eventually(async () => expect(await routedMaster("handed-over")).toBe(follower.address));
    expect((await client.send("orders", "to the old leader")).code).toBe(14);
    const producer = await follower.client();
    expect(await producer.committed("readers", "orders")).toBe(1);
    await producer.joinProducers();
    const check = await eventually(() => producer.received[0].fields.toObject());
    await producer.request(RequestCode.END_TRANSACTION, {
      ...check,
      producerGroup: "producers",
      commitOrRollback: 8,
      fromTransactionCheck: true,
    });
    for (const member of [follower, leader]) {
      await eventually(async () =>
        expect((await bodiesOn(member)).sort()).toEqual(["acknowledged", "committed", "delayed"]),
      );
    }
  });

  it("refuses what it cannot replicate, never shows it, and sets it aside on its return", async () => {
    const { group, leader, follower, client } = await startPair("rolled-back", {
      minInSyncReplicas: 2,
      leaderLeaseSeconds: 20,
      slaveTimeout: 2000,
    });
    await client.createTopic("doomed");
    await client.send("doomed", "kept");
    leader.toFollowers.cut();
    const [send, deletion] = await Promise.all([
      client.send("orders", "unconfirmed"),
      client.request(RequestCode.DELETE_TOPIC_IN_BROKER, { topic: "doomed" }),
    ]);
    expect([send.code, deletion.code]).toEqual([14, 14]);
    expect(await bodiesOn(leader)).toEqual(["acknowledged"]);

    leader.toEtcd.cut();
    await leader.product.restart("SIGKILL");
    expect(await bodiesOn(leader)).not.toContain("unconfirmed");
    await leader.heal();
    expect((await group.settled()).leader).toBe(follower);
    // The old leader copies the log afresh, under a new id. Until that id is in the set, sends are refused unstored.
    const producer = await follower.client();
    await eventually(async () => expect((await producer.send("orders", "after")).code).toBe(0));
    await eventually(async () => expect(await bodiesOn(leader)).toEqual(["acknowledged", "after"]));
    expect(await bodiesOn(leader, "doomed")).toEqual(["kept"]);
    const kept = readdirSync(path.join(leader.product.storeDir, "gantry"), { recursive: true });
    expect(kept).toContainEqual(expect.stringContaining("unconfirmed"));
  });

  it("does not elect a replica that left the in-sync set, and waits for the one that has everything", async () => {
    const { group, leader, follower, client } = await startPair("waiting", { leaderLeaseSeconds: 20 });
    await follower.product.stop("SIGKILL");
    await eventually(async () => expect((await client.send("orders", "on the leader alone")).code).toBe(0));
    expect(await leader.product.stop()).toBe(0);
    await follower.heal();
    const askedAtMs = performance.now();
    await eventually(async () => {
      expect(await follower.status()).toMatchObject({
        role: "FOLLOWER",
        failover: { leader: null, inSync: [leader.address] },
      });
      // Longer than any member defers to another.
      expect(performance.now() - askedAtMs).toBeGreaterThan(3500);
    });
    await leader.heal();
    expect((await group.settled()).leader).toBe(leader);
    await eventually(async () => expect(await bodiesOn(follower)).toContain("on the leader alone"));
  });
});
