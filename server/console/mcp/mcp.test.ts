import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { listAudit } from "@/lib/api/audit";
import { createMask } from "@/lib/api/masks";
import { sendMessage } from "@/lib/api/messages";
import { createTopic, getTopic } from "@/lib/api/topics";
import { createUser } from "@/lib/api/users";
import { startTestBroker } from "@/server/remoting/testing/test-broker";
import { ORIGIN, startTestConsole } from "../testing/test-console";

const SHOP = { scope: { clusters: ["default"], topics: ["shop-*"], groups: ["shop-*"] } };
let broker, app;
const ids = {};

beforeAll(async () => {
  broker = await startTestBroker();
  app = await startTestConsole({
    embedded: broker,
    named: [{ name: "west", given: { namesrvAddr: broker.namesrvAddr } }],
  });
  for (const topic of ["shop-orders", "payroll"]) {
    await app.api(createTopic, { body: { topic } });
    const body = { body: '{"total":42,"card":"4111-1111"}', keys: ["k"] };
    ids[topic] = (await app.api(sendMessage, { params: { topic }, body })).offsetMsgId;
  }
  await app.api(createMask, { body: { topics: ["shop-*"], jsonFields: ["card"] } });
});
afterAll(async () => {
  await app.stop();
  await broker.stop();
});

async function assistant(caller, mode = "auto", path = "/mcp") {
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
  const fetch = (url, init) =>
    caller.fetch(new URL(url).pathname, { ...init, headers: Object.fromEntries(new Headers(init.headers)) });
  await client.connect(new StreamableHTTPClientTransport(new URL(path, ORIGIN), { fetch }));
  onTestFinished(() => client.close());
  const { tools } = await client.listTools();
  async function call(name, given = {}) {
    const { content, isError } = await client.callTool({ name, arguments: given });
    return { isError, ...JSON.parse(content[0].text) };
  }
  return { client, tools, names: tools.map(({ name }) => name), call };
}

it.each(["legacy", { pin: "2026-07-28" }])(
  "gives a viewer only tools that read, over the protocol %j",
  async (mode) => {
    const { tools, call, client } = await assistant(app.as("viewer"), mode);
    expect(tools.filter(({ annotations }) => !annotations.readOnlyHint)).toEqual([]);
    expect(await call("topic_get", { topic: "payroll" })).toMatchObject({
      isError: false,
      topic: "payroll",
      messageCount: 1,
    });
    await expect(client.callTool({ name: "topic_delete", arguments: { topic: "payroll" } })).rejects.toThrow(
      "not found",
    );
  },
);

it("describes tools from the declarations, and offers none that manages the console's access", async () => {
  const { tools, names } = await assistant(app);
  expect(tools.find(({ name }) => name === "group_reset")).toMatchObject({
    description: expect.stringContaining("Call group_preview_reset first"),
    annotations: { destructiveHint: true },
    inputSchema: { required: ["group", "to"], properties: { cluster: { enum: ["default", "west"] } } },
  });
  expect(names).toEqual(
    expect.arrayContaining(["account_create", "quota_create", "store_disk", "dead_letter_redrive"]),
  );
  expect(names.filter((name) => /^(user|token|team|mask)_|message_tail/.test(name))).toEqual([]);
});

it("keeps a scoped token to its topics and its cluster, and audits its changes", async () => {
  const { names, call } = await assistant(app.as("admin", "shop-assistant", SHOP));
  expect(names.filter((name) => /^(account|store|setting)_/.test(name))).toEqual([]);
  expect((await call("topic_list")).items.map(({ topic }) => topic)).toEqual(["shop-orders"]);
  expect((await call("message_search", { q: "k" })).items).toHaveLength(1);
  expect(await call("message_get", { id: ids.payroll })).toMatchObject({ isError: true, status: 404 });
  expect(await call("topic_list", { cluster: "west" })).toMatchObject({ isError: true, code: "no-such-cluster" });
  expect(await call("topic_delete", { topic: "payroll" })).toMatchObject({ isError: true, code: "out-of-scope" });
  expect((await call("topic_create", { topic: "shop-new", writeQueueNums: 2 })).isError).toBe(false);
  expect((await app.api(getTopic, { params: { topic: "shop-new" } })).queues).toHaveLength(2);
  expect((await app.api(listAudit, { query: { actor: "shop-assistant", action: "topic." } })).items).toMatchObject([
    { action: "topic.create", target: "shop-new", outcome: "ok" },
    { action: "topic.delete", target: "payroll", outcome: "refused" },
  ]);
});

it("shows a masked token no masked value, and audits a read past the mask", async () => {
  const masked = await assistant(app.as("operator"));
  const id = ids["shop-orders"];
  const reads = [
    ["message_get", { id }],
    ["message_list", { topic: "shop-orders" }],
    ["message_timeline", { q: id }],
  ];
  for (const [name, given] of reads) {
    const text = JSON.stringify(await masked.call(name, given));
    expect([text.includes("total"), text.includes("4111")], name).toEqual([true, false]);
  }
  const trusted = await assistant(app.as("viewer", "trusted", { mayUnmask: true }));
  expect((await trusted.call("message_get", { id })).body).toContain("4111");
  expect((await app.api(listAudit, { query: { actor: "trusted" } })).items).toMatchObject([
    { action: "message.unmask" },
  ]);
});

it("refuses bad arguments in the API's words, and cuts a long answer", async () => {
  const { call, client } = await assistant(app);
  const detail = async (name, given) => (await call(name, given)).detail;
  expect(await detail("topic_create", { topic: "x", writeQueueNum: 1 })).toContain("Did you mean writeQueueNums?");
  expect(await detail("topic_get", {})).toBe("topic: is required");
  expect(await detail("topic_delete", { topic: "payroll", broker: [] })).toBe("broker: cannot be empty");
  const { offsetMsgId: id } = await call("message_send", { topic: "payroll", body: "x".repeat(200_000) });
  const { content } = await client.callTool({ name: "message_get", arguments: { id } });
  expect([content[0].text.length, content[1].text]).toEqual([100_000, expect.stringContaining("The answer is cut")]);
});

it("names a tool's own arguments when it is given another", async () => {
  const { call } = await assistant(app.as("viewer"));
  expect(await call("topic_get", { name: "payroll" })).toMatchObject({
    isError: true,
    status: 400,
    errors: [{ path: "name", message: "unknown field. Known: topic" }],
  });
});

it("also answers under the API's prefix", async () => {
  const { call } = await assistant(app.as("viewer"), "auto", "/api/v1/mcp");
  expect(await call("topic_get", { topic: "payroll" })).toMatchObject({ isError: false, topic: "payroll" });
});

it("takes only a POST with a token", async () => {
  const user = { username: "ada", password: "correct horse battery" };
  await app.api(createUser, { body: { ...user, role: "admin" } });
  const signedIn = await app.client().fetch("/api/auth/sign-in", { method: "POST", body: JSON.stringify(user) });
  const cookie = signedIn.headers.getSetCookie()[0].split(";")[0];
  const post = { method: "POST", body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" }) };
  const answers = [app.client().fetch("/mcp", post), app.client({ cookie }).fetch("/mcp", post), app.fetch("/mcp")];
  expect((await Promise.all(answers)).map(({ status }) => status)).toEqual([401, 401, 405]);
});
