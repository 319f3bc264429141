import { sendMessage } from "@/lib/api/messages";
import { createTopic } from "@/lib/api/topics";
import { startTestBroker, type TestBrokerOptions } from "@/server/remoting/testing/test-broker";
import { actAsApache, startTestConsole } from "./test-console";

/** A console with `broker-a` embedded, and `broker-b` over TCP, which answers only what Apache RocketMQ does. */
export async function startTestCluster({ settings, ...options }: TestBrokerOptions = {}) {
  const a = await startTestBroker({ ...options, settings: { ...settings, brokerName: "broker-a" } });
  const b = await startTestBroker({ ...options, settings: { ...settings, brokerName: "broker-b" } });
  actAsApache(b);
  const app = await startTestConsole({ embedded: a, nameServers: [a.namesrvAddr, b.namesrvAddr] });
  const clients = { "broker-a": await a.connect(), "broker-b": await b.connect() };
  let topicCount = 0;

  /** A new topic, on both brokers unless one is named. */
  async function topicWith(queues: number, broker?: string): Promise<string> {
    const topic = `topic-${++topicCount}`;
    await app.api(createTopic, { body: { topic, writeQueueNums: queues, brokers: broker ? [broker] : undefined } });
    return topic;
  }
  const send = (topic: string, body: object) => app.api(sendMessage, { params: { topic }, body });
  async function stop() {
    await app.stop();
    await Promise.all([a.stop(), b.stop()]);
  }
  return { ...app, a, b, clients, topicWith, send, stop };
}

/** Every page of a list. `between` runs after each. */
export async function allPages(api, route, { params, query }, between = async () => {}) {
  const items = [];
  let cursor;
  do {
    const page = await api(route, { params, query: { ...query, cursor } });
    items.push(...page.items);
    cursor = page.nextCursor;
    await between();
  } while (cursor);
  return items;
}
