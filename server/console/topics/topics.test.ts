import { afterEach, beforeEach, expect, it } from "vitest";
import { listAudit } from "@/lib/api/audit";
import { routeUrl } from "@/lib/api/client";
import { getHealth, listBrokers } from "@/lib/api/cluster";
import { exportMessages, listMessages } from "@/lib/api/messages";
import { createSavedQuery, deleteSavedQuery, listSavedQueries, updateSavedQuery } from "@/lib/api/saved-queries";
import { searchMessages } from "@/lib/api/search";
import { createTopic, deleteTopic, getTopic, listTopics, updateTopic } from "@/lib/api/topics";
import { connect, decodeBody, RequestCode, topicRouteSchema } from "@/server/protocol";
import { allPages, startTestCluster } from "../testing/test-cluster";

let app;
beforeEach(async () => void (app = await startTestCluster()));
afterEach(() => app.stop());

const get = (topic) => app.api(getTopic, { params: { topic } });

async function routedBrokers({ namesrvAddr }, topic) {
  const connection = await connect(namesrvAddr);
  const { code, body } = await connection.request({ code: RequestCode.GET_ROUTEINFO_BY_TOPIC, fields: { topic } });
  connection.close();
  return code === 0 ? decodeBody(topicRouteSchema, body).queueDatas.map(({ brokerName }) => brokerName) : [];
}

it("creates, changes and deletes a topic on the chosen brokers, and audits each step", async () => {
  const params = { topic: "__proto__" };
  const { results } = await app.api(createTopic, { body: { ...params, writeQueueNums: 2 } });
  expect(results).toEqual([
    { brokerName: "broker-a", ok: true },
    { brokerName: "broker-b", ok: true },
  ]);
  await app.send(params.topic, { body: "x", broker: "broker-b", queueId: 1 });

  await app.api(updateTopic, { params, body: { permission: "read", readQueueNums: 3, brokers: ["broker-a"] } });
  const topic = await get(params.topic);
  expect(topic).toMatchObject({
    kind: "normal",
    messageCount: 1,
    brokers: [{ permission: "read", readQueueNums: 3, writeQueueNums: 2 }, { permission: "read-write" }],
  });
  expect(
    topic.queues.map(({ brokerName, queueId, maxOffset }) => `${brokerName}/${queueId}:${maxOffset}`).join(" "),
  ).toBe("broker-a/0:0 broker-a/1:0 broker-a/2:0 broker-b/0:0 broker-b/1:1");
  await expect(app.send(params.topic, { body: "x", broker: "broker-a" })).rejects.toThrow(/no write permission/);

  await app.api(deleteTopic, { params, query: { broker: ["broker-a"] } });
  expect([await routedBrokers(app.a, params.topic), await routedBrokers(app.b, params.topic)]).toEqual([
    [],
    ["broker-b"],
  ]);
  await app.api(deleteTopic, { params });
  await expect(get(params.topic)).rejects.toMatchObject({ status: 404 });

  const { items } = await app.api(listAudit, { query: { action: "topic." } });
  expect(items.map(({ action }) => action)).toEqual(["topic.delete", "topic.delete", "topic.update", "topic.create"]);
  expect(items[2]).toMatchObject({
    target: params.topic,
    before: [{ permission: "read-write" }],
    after: [{ permission: "read" }],
  });
});

it("refuses to overwrite a topic, to touch a system topic, and a name that is not one", async () => {
  const topic = await app.topicWith(2);
  await expect(app.api(createTopic, { body: { topic } })).rejects.toMatchObject({ status: 409 });
  await expect(app.api(deleteTopic, { params: { topic: "TBW102" } })).rejects.toThrow(/system topic/);
  await expect(app.api(createTopic, { body: { topic: "../etc" } })).rejects.toThrow(/^topic: may hold only/);
  await expect(app.api(createTopic, { body: { topic: "t", queues: 4 } })).rejects.toThrow(/queues/);
  expect((await get(topic)).queues).toHaveLength(4);
});

it("lists topics in pages, by kind and by part of the name", async () => {
  for (const topic of ["b-Orders", "a-orders", "c-other"]) await app.api(createTopic, { body: { topic } });
  const names = async (query) =>
    (await allPages(app.api, listTopics, { query: { ...query, limit: 2 } })).map(({ topic }) => topic);
  expect(await names({ kind: "normal" })).toEqual(["a-orders", "b-Orders", "c-other"]);
  expect(await names({ q: "ORDERS" })).toEqual(["a-orders", "b-Orders"]);
});

it("shows a broker that is gone as unreachable, and serves the rest", async () => {
  const topic = await app.topicWith(1);
  for (const broker of ["broker-a", "broker-b"]) await app.send(topic, { body: broker, keys: ["k"], broker });
  expect((await app.api(listBrokers)).items).toMatchObject([{ kind: "gantry", embedded: true }, { kind: "rocketmq" }]);
  await app.b.stop();
  await expect.poll(async () => (await app.api(listBrokers)).nameServers[1].error).toMatch(/Cannot reach/);

  const partial = { items: [{ preview: "broker-a" }], unreachable: [{ brokerName: "broker-b" }] };
  expect(await app.api(listMessages, { params: { topic } })).toMatchObject(partial);
  expect(await app.api(searchMessages, { query: { q: "k" } })).toMatchObject(partial);
  expect((await app.api(listBrokers)).items[1]).toMatchObject({ brokerName: "broker-b", state: "unreachable" });
  expect((await app.fetch(routeUrl(exportMessages, { params: { topic } }))).status).toBe(503);
  expect(await app.api(getHealth)).toEqual({ state: "serving" });

  const { results } = await app.api(updateTopic, { params: { topic }, body: { readQueueNums: 2 } });
  expect(results).toMatchObject([{ ok: true }, { ok: false, error: expect.stringMatching(/Cannot reach/) }]);
  expect((await app.api(listAudit)).items[0]).toMatchObject({ action: "topic.update", outcome: "partial" });
});

it("fails the health check once the embedded broker does not serve", async () => {
  await app.a.stop();
  const response = await app.client().fetch("/api/v1/health");
  expect([response.status, (await response.json()).state]).toEqual([503, "unreachable"]);
});

it("keeps a saved query private until its owner shares it", async () => {
  const [owner, other] = [app.as("operator", "owner"), app.as("operator", "other")];
  const body = { name: "Big orders", topic: "orders", selection: { sql: "amount > 100" } };
  const params = { id: (await owner.api(createSavedQuery, { body })).id };
  expect((await other.api(listSavedQueries)).items).toEqual([]);
  await expect(app.api(deleteSavedQuery, { params })).rejects.toMatchObject({ status: 404 });

  await owner.api(updateSavedQuery, { params, body: { shared: true } });
  expect((await app.as("viewer").api(listSavedQueries)).items).toMatchObject([
    { ...body, owner: "owner", mine: false },
  ]);
  await expect(other.api(deleteSavedQuery, { params })).rejects.toMatchObject({ status: 403 });
  await app.api(deleteSavedQuery, { params });
  await expect(owner.api(createSavedQuery, { body: { ...body, selection: { sql: "(" } } })).rejects.toMatchObject({
    status: 400,
  });
  expect((await owner.api(listSavedQueries)).items).toEqual([]);
});
