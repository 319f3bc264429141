import { describe, expect, onTestFinished, test } from "vitest";
import { ManualClock } from "@/server/base/testing/manual-clock";
import { RequestCode } from "@/server/protocol";
import { startTestBroker } from "@/server/remoting/testing/test-broker";
import { readRecording, startTimeOf } from "./support/recording";
import { expectSameAnswers, replay, topicsAtStart } from "./support/replay";

const STRICT = {
  autoCreateTopicEnable: false,
  autoCreateSubscriptionGroup: false,
  maxMessageSize: 2048,
  enablePropertyFilter: false,
};

async function play(name, { settings = {}, prepare = async (_client) => {} } = {}) {
  const frames = readRecording(name);
  const clock = new ManualClock(startTimeOf(frames));
  const gantry = await startTestBroker({ clock, settings });
  onTestFinished(() => gantry.stop());
  const client = await gantry.connect();
  for (const { topic, readQueueNums, perm } of topicsAtStart(frames)) {
    if (!gantry.broker.topics.get(topic)) await client.createTopic(topic, readQueueNums, perm);
  }
  await prepare(client);
  return replay(frames, { ...gantry, clock });
}

describe("a recording of RocketMQ 4.9.4 replays with equivalent answers", () => {
  test.each([
    "producer",
    "binary-header",
    "ali-ons",
    "push-consumer",
    "orderly-consumer",
    "sql92",
    "request-reply",
    "trace",
  ])("%s", async (name) => expectSameAnswers(await play(name)));

  test("transaction", async () => {
    const settings = { transactionTimeOut: 1000, transactionCheckInterval: 2000 };
    const exchanges = await play("transaction", { settings });
    expect(exchanges.filter(({ requestCode }) => requestCode === RequestCode.CHECK_TRANSACTION_STATE)).toHaveLength(3);
    expectSameAnswers(exchanges);
  });

  test("lite-pull, except that a search by time gives the next message, not the nearest", async () => {
    const exchanges = await play("lite-pull");
    const isSearch = ({ requestCode }) => requestCode === RequestCode.SEARCH_OFFSET_BY_TIMESTAMP;
    expect(exchanges.filter(isSearch)).toMatchObject([
      { recorded: { fields: { offset: "1" } }, actual: { fields: { offset: "2" } } },
    ]);
    expectSameAnswers(exchanges.filter((exchange) => !isSearch(exchange)));
  });

  test("broadcast, on the message that the trace recording sent", async () => {
    const { command } = readRecording("trace").find((frame) => frame.command.fields.get("b") === "tracked");
    const prepare = (client) => client.invoke(command.code, command.fields.toObject(), command.body);
    expectSameAnswers(await play("broadcast", { prepare }));
  });

  test("producer-errors, except that a topic without write permission refuses a send", async () => {
    const exchanges = await play("producer-errors", { settings: STRICT });
    const isUnwritable = ({ step, requestCode }) =>
      requestCode === RequestCode.SEND_MESSAGE_V2 && step.startsWith("topic without write permission");
    expect(exchanges.filter(isUnwritable).map(({ actual }) => actual.code)).toEqual([16]);
    expectSameAnswers(exchanges.filter((exchange) => !isUnwritable(exchange)));
  });

  test("pull-errors", async () => {
    async function prepare(client) {
      await Promise.all([
        client.createTopic("orders"),
        client.createTopic("empty"),
        client.createTopic("write-only", 1, 2),
      ]);
      for (const group of [{ groupName: "known" }, { groupName: "disabled", consumeEnable: false }]) {
        await client.invoke(RequestCode.UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, {}, JSON.stringify(group));
      }
      for (const body of ["a", "b", "c", "d"]) await client.send("orders", body);
    }
    expectSameAnswers(await play("pull-errors", { settings: STRICT, prepare }));
  });
});
