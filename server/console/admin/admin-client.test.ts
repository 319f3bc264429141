import { once } from "node:events";
import { createServer } from "node:net";
import { expect, it, onTestFinished } from "vitest";
import { systemClock } from "@/server/base/clock";
import { startTestBroker } from "@/server/remoting/testing/test-broker";
import { AdminClient } from "./admin-client";
import { BrokerRefusal } from "./errors";

function adminOf(nameServers) {
  const admin = new AdminClient({ nameServers, clock: systemClock });
  onTestFinished(() => admin.close());
  return admin;
}

it("finds the brokers although one name server says nothing, and stops waiting for that one", async () => {
  const broker = await startTestBroker({ settings: { brokerName: "broker-a" } });
  const silent = createServer((socket) => socket.resume().on("error", () => {})).listen(0, "127.0.0.1");
  onTestFinished(() => (silent.close(), broker.stop()));
  await once(silent, "listening");
  const address = `127.0.0.1:${silent.address().port}`;
  const admin = adminOf([address, broker.namesrvAddr]);

  await expect.poll(() => admin.brokers()).toMatchObject([{ brokerName: "broker-a", address: broker.brokerAddr }]);
  expect((await admin.nameServers())[0].error).toContain(address);
  await expect(
    admin.request({ address, embedded: false }, { code: 1 }, { timeoutMs: 3_600_000 }),
  ).rejects.toMatchObject({ status: 503 });
});

it("says so when no name server answers, rather than that there are no brokers", async () => {
  const broker = await startTestBroker();
  await broker.stop();
  await expect(adminOf([broker.namesrvAddr]).brokers()).rejects.toThrow(/No name server answers/);
});

it("turns RocketMQ's refusal of a key into its cause and its cure", () => {
  const remark =
    "org.apache.rocketmq.acl.common.AclException: No accessKey is configured, org.example.Check.run(Check.java:1)";
  expect(new BrokerRefusal(1, remark).message).toBe(
    "No accessKey is configured. Set consoleAccessKey and consoleSecretKey to an admin account.",
  );
});
