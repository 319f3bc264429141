import { describe, expect, onTestFinished, test } from "vitest";
import { describeGroupCall, resetOffsetsCall } from "@/lib/broker-calls/groups";
import { assignQueues } from "@/server/broker/consume/assignment";
import { decodeMessages } from "@/server/message/stored-message";
import { RequestCode } from "@/server/protocol";
import { eventually, slaveOf, startNode } from "@/server/replication/testing/pair";
import { brokerWithOrders } from "./testing/fixtures";
import { ackRequest, changedHandle, changeRequest, popRequest, readPopped } from "./testing/pop-requests";
import { pullRequest, TestClient } from "./testing/test-client";
import { connectAsVersion5 } from "./testing/version-5-client";

const MINUTE_MS = 60_000;
const YEAR_MS = 365 * 24 * 60 * MINUTE_MS;

function popperOn(client, group = "billing") {
  const ask = (request) => client.connection.request(request, MINUTE_MS);
  const pop = async (fields = {}) => readPopped(await ask(popRequest(group, "orders", fields)));
  return {
    ask,
    pop,
    texts: async (fields) => (await pop(fields)).map((each) => `${each.message.body}:${each.reconsumeTimes}`),
    ack: ({ handle }) => ask(ackRequest(group, "orders", handle)),
    change: ({ handle }, forMs) => ask(changeRequest(group, "orders", handle, forMs)),
  };
}

const setMode = (client, mode, topic = "orders") =>
  client.request(RequestCode.SET_MESSAGE_REQUEST_MODE, {}, JSON.stringify({ topic, consumerGroup: "billing", mode }));

async function assignmentOf(client) {
  const query = { topic: "orders", consumerGroup: "billing", clientId: client.clientId, strategyName: "AVG" };
  const { messageQueueAssignments } = await client.json(RequestCode.QUERY_ASSIGNMENT, {}, JSON.stringify(query));
  return messageQueueAssignments?.map(
    ({ messageQueue, mode }) => `${mode} ${messageQueue.brokerName}/${messageQueue.queueId}`,
  );
}

describe("a pop", () => {
  test("is served, changed and acknowledged over binary headers", async () => {
    const { gantry, client } = await brokerWithOrders(1);
    const binary = await TestClient.connect(gantry.brokerAddr, "binary", { format: "binary" });
    onTestFinished(() => binary.connection.close());
    const { pop, change, ack } = popperOn(binary);
    const [popped] = await pop();
    await ack({ handle: changedHandle(popped.handle, (await change(popped, MINUTE_MS)).fields) });
    expect(await client.committed("billing", "orders")).toBe(1);
  });

  test("keeps a changed invisible time, however long, and its new handle through a restart", async () => {
    const { gantry, clock, client } = await brokerWithOrders(2);
    const before = popperOn(client);
    const [hidden] = await before.pop();
    const handle = changedHandle(hidden.handle, (await before.change(hidden, 6 * YEAR_MS)).fields);
    const consumer = await (await gantry.restart()).connect();
    const { texts, ack, change } = popperOn(consumer);
    clock.skip(5 * YEAR_MS);
    expect(await texts()).toEqual(["m1:1"]);
    expect([(await ack(hidden)).code, (await change(hidden, 1)).code]).toEqual([0, 208]);
    expect(await consumer.committed("billing", "orders")).toBe(0);
    await ack({ handle });
    expect(await consumer.committed("billing", "orders")).toBe(1);
  });

  test("moves a message to the dead letters after the group's retries", async () => {
    const { gantry, clock, client } = await brokerWithOrders(1);
    const group = JSON.stringify({ groupName: "billing", retryMaxTimes: 1 });
    await client.invoke(RequestCode.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, {}, group);
    for (const expected of [["m0:0"], ["m0:1"], []]) {
      expect(await popperOn(client).texts({ invisibleTime: 100 })).toEqual(expected);
      clock.advance(100);
    }
    await expect.poll(() => client.committed("billing", "orders")).toBe(1);
    expect(await gantry.store.readMessages("%DLQ%billing", 0, 0, 9)).toMatchObject([{ reconsumeTimes: 2 }]);
  });

  test("of one queue is served although an earlier one waits on another, and ends with its connection", async () => {
    const { gantry, client } = await brokerWithOrders();
    await client.createTopic("orders", 2);
    const waiting = (queueId) => gantry.broker.pop.countWaiting({ group: "billing", topic: "orders", queueId });
    const leaver = await gantry.connect();
    const abandoned = popperOn(leaver)
      .texts({ queueId: 0, pollTime: 9000 })
      .catch(() => "closed");
    await expect.poll(() => waiting(0)).toBe(1);
    const second = popperOn(client).texts({ queueId: 1, pollTime: 9000 });
    await client.send("orders", "b", { queueId: 1 });
    expect(await second).toEqual(["b:0"]);
    leaver.close();
    await expect.poll(() => waiting(0)).toBe(0);
    await client.send("orders", "a");
    expect([await abandoned, await popperOn(client).texts()]).toEqual(["closed", ["a:0"]]);
  });

  test("leaves the retry topic to the client's pulls, and removes a handle that a producer passed on", async () => {
    const { client } = await brokerWithOrders();
    await client.join("billing", { orders: "*" });
    await client.send("%RETRY%billing", "redriven", { properties: { RETRY_TOPIC: "orders" } });
    await client.send("orders", "forwarded", { properties: { POP_CK: "7 1 1 0 0 elsewhere 3 7" } });
    const { pop, ack } = popperOn(client);
    const popped = await pop();
    expect(popped).toHaveLength(1);
    await ack(popped[0]);
    expect(await client.committed("billing", "orders")).toBe(1);
  });

  test("from before a reset cannot acknowledge the replay, even in the same millisecond", async () => {
    const { client } = await brokerWithOrders(1);
    const { pop, ack } = popperOn(client);
    const [before] = await pop();
    await client.call(resetOffsetsCall, { group: "billing", queues: [{ topic: "orders", queueId: 0, offset: 0 }] });
    expect(await pop()).toHaveLength(1);
    await ack(before);
    expect(await client.committed("billing", "orders")).toBe(0);
  });

  test("shows on the group's page, with its holder", async () => {
    const { client } = await brokerWithOrders(3);
    await client.join("billing", { orders: "*" });
    const { pop, ack } = popperOn(client);
    await ack((await pop({ maxMsgNums: 2 }))[1]);
    const { summary, members, queues, retryLimit } = await client.call(describeGroupCall, { group: "billing" });
    expect([summary, members[0], queues[0], retryLimit]).toMatchObject([
      { lag: 2, inFlight: 1 },
      { consumeType: "CONSUME_POP" },
      { owner: client.clientId, inFlight: { count: 1, acknowledged: 1 } },
      { count: 16, source: "group" },
    ]);
  });

  test("no longer makes its member a reader of a topic that it has unsubscribed from", async () => {
    const { clock, client } = await brokerWithOrders(2);
    await client.join("billing", { orders: "*" });
    await popperOn(client).pop({ maxMsgNums: 1 });
    clock.skip(31_000);
    const stuckQueues = async () => (await client.call(describeGroupCall, { group: "billing" })).summary.stuckQueues;
    expect(await stuckQueues()).toHaveLength(1);
    await client.join("billing", { refunds: "*" });
    expect(await stuckQueues()).toEqual([]);
  });

  test("in order counts an early acknowledgement once the earlier message has its own", async () => {
    const { client } = await brokerWithOrders(3);
    const { pop, texts, ack } = popperOn(client);
    const [first, second] = await pop({ order: true, maxMsgNums: 2 });
    await ack(second);
    const next = texts({ order: true, pollTime: 9000 });
    await ack(first);
    expect(await next).toEqual(["m2:0"]);
  });

  test("can be waited for with a notification, which takes nothing", async () => {
    const { client } = await brokerWithOrders();
    const fields = { consumerGroup: "billing", topic: "orders", queueId: -1, pollTime: 9000 };
    const notified = client.invoke(RequestCode.NOTIFICATION, fields);
    await client.send("orders", "a");
    expect((await notified).fields.toObject()).toEqual({ hasMsg: "true", pollingFull: "false" });
    expect(await popperOn(client).texts()).toEqual(["a:0"]);
  });
});

test("adopted messages keep their times and handles, and RocketMQ's POP retry topic is read to its end", async () => {
  const { gantry, clock, client } = await brokerWithOrders(5);
  const retries = "%RETRY%billing_orders";
  for (const body of ["r0", "r1"]) await client.send(retries, body, { fields: { j: 1 } });
  const popTimeMs = clock.nowMs() - 1000;
  const owed = (queueOffset, inMs) => ({ queueOffset, popTimeMs, visibleAtMs: clock.nowMs() + inMs });
  await gantry.broker.pop.adopt([
    { group: "billing", topic: "orders", queueId: 0, cursor: 4, owed: [owed(2, YEAR_MS), owed(1, -1)] },
    { group: "billing", topic: retries, queueId: 0, cursor: 1, owed: [owed(0, -1)] },
  ]);
  const consumer = await (await gantry.restart()).connect();
  const { pop, ack } = popperOn(consumer);
  const popped = await pop();
  expect(
    popped.map(({ message, reconsumeTimes }) => `${message.topic} ${message.body}:${reconsumeTimes}`).sort(),
  ).toEqual(["orders m1:1", "orders m4:0", "orders r0:2", "orders r1:1"]);
  for (const delivery of popped) await ack(delivery);
  const lag = async () => (await consumer.call(describeGroupCall, { group: "billing" })).summary.lag;
  expect(await lag()).toBe(1);
  await ack({ handle: `0 ${popTimeMs} 60000 3 0 broker-a 0 2` });
  expect(await lag()).toBe(0);
});

describe("assignment", () => {
  test.each(["AVG", "AVG_BY_CIRCLE"])(
    "by %s gives each queue one reader that pulls, and some that pop",
    (strategyName) => {
      for (let queueCount = 1; queueCount <= 7; queueCount++) {
        for (let memberCount = 1; memberCount <= 7; memberCount++) {
          const queues = Array.from({ length: queueCount }, (_, queueId) => ({ brokerName: "a", queueId }));
          const memberIds = Array.from({ length: memberCount }, (_, index) => `c${index}`);
          const shares = (mode) =>
            memberIds.map((clientId) =>
              assignQueues({ queues, memberIds, clientId, strategyName, mode, popShareQueueNum: 1 }),
            );
          expect(
            shares("PULL")
              .flat()
              .sort((a, b) => a.queueId - b.queueId),
          ).toEqual(queues);
          expect(shares("POP").every((share) => share.length > 0)).toBe(true);
          expect(new Set(shares("POP").flat()).size).toBe(memberCount > 2 ? queueCount : memberCount);
        }
      }
    },
  );

  test("keeps a group off another group's retry topic that is named like its POP retry topic", async () => {
    const { gantry, client } = await brokerWithOrders();
    const topic = "%RETRY%billing_orders";
    await client.send(topic, "a retry of billing_orders");
    const { ask } = connectAsVersion5(gantry);
    const consumer = { groupName: "billing", subscriptionDataSet: [{ topic: "orders" }, { topic }] };
    await ask({ code: RequestCode.HEART_BEAT, body: JSON.stringify({ clientID: "c", consumerDataSet: [consumer] }) });
    const query = { topic, consumerGroup: "billing", clientId: "c", strategyName: "AVG" };
    const { body } = await ask({ code: RequestCode.QUERY_ASSIGNMENT, body: JSON.stringify(query) });
    expect(JSON.parse(body)).toEqual({ messageQueueAssignments: [] });
    const { summary, members } = await client.call(describeGroupCall, { group: "billing" });
    expect([summary.lag, members[0].subscriptions]).toMatchObject([0, [{ topic: "orders" }]]);
  });

  test("covers every broker's queues, and a mode is saved, copied to a replica and deleted with its topic", async () => {
    const master = await startNode();
    const other = await startNode({ brokerName: "broker-b", namesrvAddr: master.namesrvAddr });
    const replica = await startNode(slaveOf(master));
    const client = await master.connect();
    for (const each of [client, await other.connect()]) await each.createTopic("orders", 2);
    await client.join("billing", { orders: "*" });
    await expect
      .poll(() => assignmentOf(client))
      .toEqual(["PULL broker-a/0", "PULL broker-a/1", "PULL broker-b/0", "PULL broker-b/1"]);
    const noticeCount = client.received.length;
    expect([(await setMode(client, "POP", "nothing")).code, (await setMode(client, "POP")).code]).toEqual([17, 0]);
    expect(await assignmentOf(client)).toEqual(["POP broker-a/-1", "POP broker-b/-1"]);
    await expect.poll(() => client.received.length).toBeGreaterThan(noticeCount);
    const savedOn = ({ store }) => store.loadMetadata("config/messageRequestMode.json", JSON.parse).value;
    const billing = { consumerGroup: "billing", mode: "POP", popShareQueueNum: 0, topic: "orders" };
    await eventually(() => expect(savedOn(replica)).toEqual({ messageRequestModeMap: { orders: { billing } } }));
    expect((await replica.restart()).broker.requestModes.all()).toEqual([billing]);
    await master.broker.admin.deleteTopic("orders");
    expect(savedOn(master)).toEqual({ messageRequestModeMap: {} });
  });
});

describe("a RocketMQ 5 client's retry", () => {
  const sendBack = (group, offset, delayLevel = 0) => ({
    code: RequestCode.CONSUMER_SEND_MSG_BACK,
    fields: { group, offset, delayLevel },
  });

  test("follows the group's policy, where an older client's keeps its delay level", async () => {
    const { gantry, clock, client } = await brokerWithOrders(1);
    const groupRetryPolicy = {
      type: "EXPONENTIAL",
      exponentialRetryPolicy: { initial: 700, max: 9000, multiplier: 3 },
    };
    await client.invoke(
      RequestCode.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP,
      {},
      JSON.stringify({ groupName: "billing", groupRetryPolicy }),
    );
    const { ask } = connectAsVersion5(gantry);
    let offset = 0;
    for (const [index, delayMs] of [700, 2100].entries()) {
      await ask(sendBack("billing", offset));
      const [timer] = await gantry.store.readMessages("rmq_sys_wheel_timer", 0, index, 1);
      expect(timer.properties.get("GANTRY_DUE_MS") - clock.nowMs()).toBe(delayMs);
      clock.advance(delayMs);
      await expect.poll(() => gantry.store.maxOffset("%RETRY%billing", 0)).toBe(index + 1);
      offset = (await client.pull("billing", "%RETRY%billing", index)).messages[0].logOffset;
    }
    await client.connection.invoke(sendBack("billing", 0), MINUTE_MS);
    expect(gantry.store.maxOffset("SCHEDULE_TOPIC_XXXX", 2)).toBe(1);
  });

  test("and dead letter arrive in a group with a long name, which an older client cannot read", async () => {
    const { gantry, clock, client } = await brokerWithOrders(1);
    const group = "g".repeat(248);
    await client.join(group, { orders: "*" });
    expect((await client.connection.request(sendBack(group, 0), MINUTE_MS)).remark).toContain("127 characters");
    expect(gantry.broker.topics.get(`%RETRY%${group}`)).toBeUndefined();
    for (const delayLevel of [1, -1]) await connectAsVersion5(gantry).ask(sendBack(group, 0, delayLevel));
    clock.advance(1000);
    await expect.poll(() => gantry.store.maxOffset(`%RETRY%${group}`, 0)).toBe(1);
    const older = await (await gantry.restart()).connect();
    for (const topic of [`%RETRY%${group}`, `%DLQ%${group}`]) {
      const { body } = await connectAsVersion5(gantry).ask(pullRequest(group, topic, 0));
      expect(decodeMessages(body)).toMatchObject([{ topic, reconsumeTimes: 1 }]);
      expect((await older.pull(group, topic, 0)).remark).toContain("127 characters");
    }
  });
});
