import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { getAccount } from "@/lib/api/accounts";
import { redriveDeadLetters } from "@/lib/api/dead-letters";
import { getGroup } from "@/lib/api/groups";
import { getTopic } from "@/lib/api/topics";
import { testSettings } from "@/server/config/testing/settings";
import { handlers } from "@/server/console/api/handlers";
import { hasFailedPart } from "@/server/console/operations/answers";
import { declaredRoutes } from "@/server/console/operations/declared-routes";
import { fieldsOf } from "@/server/console/operations/fields";
import { operationsOf } from "@/server/console/operations/operations";
import { startTestCluster } from "@/server/console/testing/test-cluster";
import { startTestConsole } from "@/server/console/testing/test-console";
import { parseOffsetMessageId } from "@/server/message/message-id";
import { RequestCode } from "@/server/protocol";
import { startTestBroker } from "@/server/remoting/testing/test-broker";
import { serveConsole } from "../testing/run-remote";
import { textOf } from "./render";

let app, served, gantry;

beforeAll(async () => {
  app = await startTestCluster();
  served = await serveConsole(app);
  gantry = served.as("admin");
});
afterAll(async () => {
  await served.stop();
  await app.stop();
});

const json = async (line) => JSON.parse((await gantry(`${line} --json`)).out);
const cells = (text) =>
  text
    .trimEnd()
    .split("\n")
    .map((line) => line.trim().split(/ {2,}/));

/** A topic on one broker with three messages, and a group of the same name that has read one. */
async function withBacklog() {
  const topic = await app.topicWith(1, "broker-a");
  const sent = [];
  for (const tag of ["a", "b", "b"]) sent.push(await app.send(topic, { body: `body-${tag}`, tag }));
  await app.clients["broker-a"].pull(topic, topic, 1, { commit: 1 });
  return { topic, sent, lag: async () => (await app.api(getGroup, { params: { group: topic } })).lag };
}

describe("the declarations", () => {
  const operations = operationsOf(declaredRoutes);

  it("are all listed in declared-routes.ts", () => {
    const served = operationsOf(handlers.map(({ route }) => route));
    expect(
      served
        .map(({ route }) => route)
        .filter((route) => !declaredRoutes.includes(route))
        .map(({ id }) => id),
    ).toEqual([]);
  });

  it("give each field a name of its own, and name only previews that exist", () => {
    for (const { route, preview } of operations) {
      const names = [...fieldsOf(route).map(({ name }) => name), "json", "yes", "help"];
      expect(names, route.id).toEqual([...new Set(names)]);
      if (route.preview) expect(preview?.route.id).toBe(route.preview);
    }
  });

  it("give every noun a command whose flags can be made", async () => {
    for (const noun of new Set(operations.map(({ noun }) => noun)))
      expect(await gantry([noun, "--help"]), noun).toMatchObject({ status: 0, err: "" });
  });
});

describe("a command", () => {
  it("turns flags into a request, and prints the API's answer or a table", async () => {
    const created = await gantry("topic create orders --write-queue-nums 2 --message-type fifo --brokers broker-a");
    expect(created.status).toBe(0);
    expect(await json("topic get orders")).toEqual(await app.api(getTopic, { params: { topic: "orders" } }));
    expect((await json("topic get orders")).brokers).toMatchObject([{ attributes: { "message.type": "FIFO" } }]);
    const [heading, row] = cells((await gantry("topic list --q orders --kind normal")).out);
    expect([heading.slice(0, 5), row.slice(0, 5)]).toEqual([
      ["TOPIC", "KIND", "MESSAGE COUNT", "WRITE QUEUE NUMS", "PERMISSION"],
      ["orders", "normal", "0", "2", "read-write"],
    ]);
    await gantry("topic update orders --message-type null");
    expect((await json("topic get orders")).brokers[0].attributes).toBeUndefined();

    await gantry("group create billing --paused --retry-delays type=list --retry-delays delaysMs=5000");
    await gantry("group update billing --no-broadcast-allowed");
    expect((await json("group get billing")).settings[0]).toMatchObject({
      paused: true,
      broadcastAllowed: false,
      retryDelays: { type: "list", delaysMs: [5000] },
    });
  });

  it("shows which message each record of the log is", async () => {
    const { topic, sent } = await withBacklog();
    const [heading, row] = cells((await gantry(`store records --broker broker-a --id ${sent[1].offsetMsgId}`)).out);
    expect([heading.slice(5, 8), row.slice(5, 8)]).toEqual([
      ["TOPIC", "QUEUE ID", "QUEUE OFFSET"],
      [topic, "0", "1"],
    ]);
  });

  it("prints times as times, and spans as numbers", () => {
    const times = ["atMs", "nowMs", "time", "restorableFromMs", "failingSince", "silencedUntil", "sinceMs"];
    for (const name of times) expect(textOf(name, Date.UTC(2026, 0, 15, 12)), name).toMatch(/^2026-01-1\d \d\d:/);
    for (const name of ["lagMs", "fileReservedTime", "lossesWithinMs"]) expect(textOf(name, 72), name).toBe("72");
  });

  it("creates an account with its permissions, and shows the secret", async () => {
    const settings = { aclEnable: true, clusterAccessKey: "root", clusterSecretKey: "root-secret" };
    const broker = await startTestBroker({ settings });
    const secured = await startTestConsole({ embedded: broker, settings: testSettings(settings) });
    const { as, stop } = await serveConsole(secured);
    onTestFinished(() =>
      stop()
        .then(secured.stop)
        .then(() => broker.stop()),
    );
    const admin = as("admin");
    expect((await admin("account create shop --topic-perms shop-*=PUB --topic-perms x=sub")).out).toMatch(
      /secret key: +\S{20}/,
    );
    expect((await secured.api(getAccount, { params: { accessKey: "shop" } })).topicPerms).toEqual({
      "shop-*": "PUB",
      x: "SUB",
    });
  });

  it("pages through messages, and passes a body's bytes both ways", async () => {
    const { topic } = await withBacklog();
    const page = await gantry(`message list ${topic} --limit 2 --time 2001-01-01T00:00:00+08:00`);
    expect([cells(page.out).length, page.err]).toEqual([3, expect.stringContaining("--all-pages")]);
    const all = await gantry(`message list ${topic} --limit 1 --from oldest --all-pages`);
    expect(cells(all.out).map((row) => row.at(-1))).toEqual(["PREVIEW", "body-a", "body-b", "body-b"]);
    const input = Buffer.from([0, 27, 255, 10]);
    const { offsetMsgId } = JSON.parse((await gantry(`message send ${topic} --body-file - --json`, { input })).out);
    expect((await gantry(`message download ${offsetMsgId}`)).bytes).toEqual(input);
  });

  it("lets no control code of a message reach the terminal", async () => {
    const topic = await app.topicWith(1, "broker-a");
    const text = "\x1b[2J\x9b31m\r\x07\x7f\u202e";
    const { offsetMsgId: id } = await app.send(topic, {
      body: `订单${text}\nnext`,
      tag: `t${text}t`,
      keys: ["k\x1b[0m"],
      properties: { [`p${text}p`]: text },
    });
    const lines = [
      `list ${topic}`,
      `get ${id}`,
      `get ${id} --json`,
      `timeline ${id}`,
      `download ${id}`,
      `export ${topic}`,
    ];
    for (const line of lines) {
      const { status, out, err } = await gantry(`message ${line}`, { typed: "" });
      expect([status, out + err], line).toEqual([0, expect.stringContaining("\\u001b[2J\\u009b")]);
      expect(out + err, line).not.toMatch(/[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]/);
    }
    expect((await json(`message get ${id}`)).body).toBe(`订单${text}\nnext`);
  });

  it("shows a reset's effect, and makes it only with consent", async () => {
    const { topic, lag } = await withBacklog();
    const reset = `group reset ${topic} --to latest`;
    expect(await json(`${reset} --dry-run`)).toMatchObject({ skipped: 2 });
    expect(await gantry(reset)).toMatchObject({
      status: 2,
      out: "",
      err: expect.stringMatching(/skipped: +2.*--yes/s),
    });
    expect([(await gantry(reset, { typed: "\n" })).status, await lag()]).toEqual([1, 2]);
    expect([(await gantry(reset, { typed: "y\n" })).status, await lag()]).toEqual([0, 0]);
  });

  it("asks for the name before a deletion", async () => {
    const { topic } = await withBacklog();
    expect(await gantry(`topic delete ${topic}`, { typed: "y\n" })).toMatchObject({
      status: 1,
      err: expect.stringMatching(/message count: +3/),
    });
    expect((await gantry(["topic", "delete", topic, "--yes", "--broker", ""])).err).toContain(
      "broker: cannot be empty",
    );
    expect((await gantry(`topic delete ${topic}`, { typed: `${topic}\n` })).status).toBe(0);
    expect(await gantry(`topic get ${topic}`)).toMatchObject({
      status: 1,
      err: `gantry: There is no topic ${topic}.\n`,
    });
  });

  it("counts dead letters before it redrives those that match", async () => {
    const { topic: group, sent } = await withBacklog();
    for (const { offsetMsgId } of sent) {
      const fields = { group, offset: parseOffsetMessageId(offsetMsgId).logOffset, delayLevel: -1 };
      await app.clients["broker-a"].invoke(RequestCode.CONSUMER_SEND_MSG_BACK, fields);
    }
    const some = await gantry(`dead-letter redrive ${group} --all tag=b`, { typed: "y\n" });
    expect(some).toMatchObject({
      status: 0,
      err: expect.stringMatching(/waiting: +2/),
      out: expect.stringMatching(/^redriven: +2/),
    });
    expect((await gantry(`dead-letter redrive ${group} --yes --all`)).out).toMatch(/redriven: +1\nskipped: +2/);
  });

  it.each([
    ["topic create x --write-queue-nums many", {}, 2, "must be a number"],
    ["topic create x --write-queue-nums 0", {}, 2, "writeQueueNums: must be at least 1"],
    ["topic get ..", {}, 2, "is not a name"],
    ["group reset billing", {}, 2, "--to is required"],
    ["message list orders --time 2026-01-31T14:00", {}, 2, "with its zone"],
    ["dead-letter redrive billing --all tag=", {}, 2, "tag has no value"],
    ["topic list --cluster west", {}, 1, "no cluster named west"],
    ["topic create orders", {}, 1, "failed in part"],
    ["topic list", { GANTRY_TOKEN: "" }, 2, "Set GANTRY_TOKEN"],
    ["topic list", { GANTRY_TOKEN: "gantry_old" }, 1, "GANTRY_TOKEN is unknown"],
    ["topic list", { GANTRY_URL: "localhost:9880" }, 2, "GANTRY_URL must be"],
  ])("explains %s with %o", async (line, env, status, cause) => {
    expect(await gantry(line, { env })).toMatchObject({ status, err: expect.stringContaining(cause) });
  });

  it("says when the console does not answer", async () => {
    const stopped = await serveConsole(app);
    await stopped.stop();
    expect(await gantry("topic list", { env: { GANTRY_URL: stopped.url } })).toMatchObject({
      status: 3,
      err: expect.stringContaining("ECONNREFUSED"),
    });
  });

  it("completes commands, flags, choices and names", async () => {
    const offered = async (line) => (await gantry(`__complete -- ${line}`)).out.split("\n").slice(0, -1);
    expect(await offered("dead")).toEqual(["dead-letter"]);
    expect(await offered("group reset billing --sh")).toEqual(["--shift"]);
    expect(await offered("group reset billing --to e")).toEqual(["earliest"]);
    expect(await offered("topic get --json ord")).toEqual(["orders"]);
    expect(await offered("group reset bil")).toEqual(["billing"]);
    expect(await offered("apply --cluster ")).toEqual(["default"]);
    expect(await offered("apply -f ")).toEqual([]);
  });

  it("does not take a stream that was cut short for a finished one", async () => {
    expect(hasFailedPart(redriveDeadLetters, { results: [], failed: 0, done: false })).toBe(true);
    const tailing = gantry("message tail orders");
    await vi.waitFor(() => expect(served.streamed).toContain("/api/v1/topics/orders/tail"), { timeout: 30_000 });
    app.opened.endStreams();
    expect(await tailing).toMatchObject({ status: 3, err: expect.stringContaining("ended the tail") });
  });
});
