import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { TestClient } from "@/server/remoting/testing/test-client";
import { startOnsConsumer, startOnsProducer } from "../support/ons";
import { cleanUp, startProduct } from "../support/product";
import { eventually } from "./replica-group";

let nameServers, namesrvAddr, masters, slave;

const startBroker = (settings) =>
  startProduct({
    command: ["start", "--no-namesrv"],
    console: false,
    settings: { namesrvAddr, grpcEnable: false, ...settings },
  });

beforeAll(async () => {
  nameServers = await Promise.all([1, 2].map(() => startProduct({ command: ["namesrv"] })));
  namesrvAddr = nameServers.map((nameServer) => nameServer.namesrvAddr).join(";");
  masters = await Promise.all([
    startBroker({ brokerName: "broker-a", brokerRole: "SYNC_MASTER" }),
    startBroker({ brokerName: "broker-b" }),
  ]);
  slave = await startBroker({ brokerName: "broker-a", brokerRole: "SLAVE", brokerId: 1 });
});
afterAll(cleanUp);

async function clientOf(broker) {
  const client = await TestClient.connect(broker.brokerAddr);
  onTestFinished(() => client.close());
  return client;
}

describe("two masters, a slave and two name servers", () => {
  it("serve a real producer and consumer after a name server and a master are killed", async () => {
    const [first, second, replica] = await Promise.all([...masters, slave].map(clientOf));
    await Promise.all([first, second].map((client) => client.createTopic("orders")));
    await eventually(async () => expect((await first.send("orders", "only on broker-a")).code).toBe(0));
    await eventually(async () =>
      expect((await replica.pull("probe", "orders", 0)).bodies).toContain("only on broker-a"),
    );
    const producer = await startOnsProducer(namesrvAddr.split(";"));

    await producer.send("orders", { body: "before" });

    await Promise.all([nameServers[0].stop("SIGKILL"), masters[0].stop("SIGKILL")]);
    const later = Array.from({ length: 6 }, (_, index) => `after ${index}`);
    for (const body of later) await eventually(() => producer.send("orders", { body }));

    // Its farewell to the dead master fails.
    await producer.close().catch(() => undefined);

    const consumer = await startOnsConsumer(nameServers[1].namesrvAddr, { group: "billing", topic: "orders" });
    onTestFinished(() => consumer.close());
    await eventually(() =>
      expect(consumer.bodies).toEqual(expect.arrayContaining(["only on broker-a", "before", ...later])),
    );
  });
});
