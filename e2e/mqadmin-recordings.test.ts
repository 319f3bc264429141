import { describe, onTestFinished, test } from "vitest";
import { ManualClock } from "@/server/base/testing/manual-clock";
import { parseOffsetMessageId } from "@/server/message/message-id";
import { decodeMessages } from "@/server/message/stored-message";
import { RequestCode } from "@/server/protocol";
import { startTestBroker } from "@/server/remoting/testing/test-broker";
import { readRecording } from "./support/recording";
import { expectSameAnswers, replay } from "./support/replay";

const TO_CONSUMER = [RequestCode.GET_CONSUMER_RUNNING_INFO, RequestCode.RESET_CONSUMER_CLIENT_OFFSET];

/** The recorded broker's topic `audit`, whose messages a consumer pulled again after its reset. */
async function storeAuditMessages(client) {
  const pulls = readRecording("mqadmin/resetOffsetByTime-live").filter(
    ({ requestCode }) => requestCode === RequestCode.PULL_MESSAGE,
  );
  const messages = pulls
    .flatMap(({ command }) => decodeMessages(command.body))
    .sort((a, b) => a.logOffset - b.logOffset);
  const logOffsets = new Map();
  await client.createTopic("audit", 2);
  for (const { queueId, body, properties, bornTimestamp, logOffset } of messages) {
    const { fields } = await client.send("audit", body, {
      queueId,
      properties: Object.fromEntries(properties),
      fields: { g: bornTimestamp },
    });
    logOffsets.set(logOffset, parseOffsetMessageId(fields.get("msgId")).logOffset);
  }
  return logOffsets;
}

/** One group that runs and one that has stopped, both caught up. */
async function connectClients(gantry) {
  await (await gantry.connect("127.0.0.1@audit-producer")).joinProducers("audit-producer");
  const consumer = await gantry.connect("127.0.0.1@live-1");
  for (const group of ["audit-offline", "audit-live"]) {
    await consumer.join(group, { audit: "*", [`%RETRY%${group}`]: "*" });
    for (const queueId of [0, 1]) await consumer.commit(group, "audit", 2, queueId);
    await consumer.commit(group, `%RETRY%${group}`, 0);
  }
  await consumer.invoke(RequestCode.UNREGISTER_CLIENT, { clientID: consumer.clientId, consumerGroup: "audit-offline" });
  return consumer;
}

describe("mqadmin's recorded exchange replays with equivalent answers", () => {
  test.each([
    "consumerConnection",
    "consumerConnection-offline",
    "consumerProgress-group",
    "consumerStatus",
    "deleteSubGroup",
    "deleteTopic",
    "producerConnection",
    "queryMsgById",
    "queryMsgByKey",
    "queryMsgByOffset",
    "queryMsgByUniqueKey",
    "resetOffsetByTime-live",
    "resetOffsetByTime-offline",
    "topicClusterList",
    "topicRoute",
    "topicRoute-missing",
    "topicStatus",
    "updateSubGroup",
    "updateTopic",
    "updateTopicPerm",
  ])("%s", async (name) => {
    const clock = new ManualClock(Date.UTC(2026, 11, 25, 5, 18));
    const gantry = await startTestBroker({ clock });
    onTestFinished(() => gantry.stop());
    const client = await gantry.connect();
    const logOffsets = await storeAuditMessages(client);
    if (name === "updateTopicPerm") await client.createTopic("scratch", 2);

    // The consumer joined before the recording began, so a stand-in gives its recorded answer.
    const frames = readRecording(`mqadmin/${name}`);
    const consumerConn = frames.find(
      ({ dir, command }) => dir === "to-client" && !command.isResponse && TO_CONSUMER.includes(command.code),
    )?.conn;
    const consumer = await connectClients(gantry);
    consumer.answer = () => ({
      code: 0,
      body: frames.find(({ conn, command }) => conn === consumerConn && command.isResponse).command.body,
    });

    expectSameAnswers(
      await replay(
        frames.filter(({ conn }) => conn !== consumerConn),
        { ...gantry, clock, logOffsets },
      ),
    );
  });
});
