// The unmodified `ali-ons` client, kept on loopback: left to itself it asks an outside host for name servers.
import ons from "ali-ons";

const ignore = () => {};
const logger = { debug: ignore, info: ignore, warn: ignore, error: ignore };
const httpclient = { request: () => Promise.reject(new Error("The tests use no outside host")) };
let instances = 0;

function clientOptions(nameSrv: string) {
  return {
    nameSrv,
    onsAddr: "",
    httpclient,
    logger,
    clientIP: "127.0.0.1",
    instanceName: `test-${process.pid}-${++instances}`,
  };
}

/** The first client also starts a hidden producer, whose errors would otherwise be thrown once its broker has stopped. */
async function ready(client: { ready(): Promise<void> }): Promise<void> {
  await client.ready();
  ons.Producer.defaultProducer.removeAllListeners("error").on("error", ignore);
}

export interface OnsMessage {
  body: string | Buffer;
  tag?: string;
  keys?: string[];
  properties?: Record<string, string>;
  delayLevel?: number;
}

/**
 * The topic must exist: this client does not create one. A broker lists a producer from its first heartbeat, which by
 * default comes after 30 s.
 */
export async function startOnsProducer(nameSrv: string, options: { heartbeatBrokerInterval?: number } = {}) {
  const producer = new ons.Producer({
    ...clientOptions(nameSrv),
    producerGroup: "shop",
    sendMsgTimeout: 20_000,
    ...options,
  });
  producer.on("error", ignore);
  await ready(producer);
  function send(topic: string, { body, tag = "", keys, properties, delayLevel }: OnsMessage) {
    const message = new ons.Message(topic, tag, body);
    if (keys) message.keys = keys;
    if (delayLevel) message.delayTimeLevel = delayLevel;
    Object.assign(message.properties, properties);
    return producer.send(message);
  }
  async function close(): Promise<void> {
    await producer.close();
    // Closing removes the listeners but leaves the timers, which go on dialling the broker.
    producer.on("error", ignore);
  }
  return { send, close };
}

export interface OnsConsumerOptions {
  group: string;
  topic: string;
  tags?: string;
  /** Returning false fails the message. */
  accept?: (body: string) => boolean;
  maxReconsumeTimes?: number;
}

/** Starts at the first offset. `bodies` has every delivery, whether or not it was accepted. */
export async function startOnsConsumer(
  nameSrv: string,
  { group, topic, tags = "*", accept, ...rest }: OnsConsumerOptions,
) {
  const consumer = new ons.Consumer({
    ...clientOptions(nameSrv),
    consumerGroup: group,
    consumeFromWhere: "CONSUME_FROM_FIRST_OFFSET",
    persistConsumerOffsetInterval: 100,
    pollNameServerInteval: 500,
    rebalanceInterval: 300,
    pullTimeDelayMillsWhenException: 200,
    ...rest,
  });
  const bodies: string[] = [];
  consumer.on("error", ignore);
  consumer.subscribe(topic, tags, async (message: { body: Buffer }) => {
    bodies.push(message.body.toString());
    // On a retry this client ignores what the handler returns, so only throwing fails a message.
    if (accept?.(message.body.toString()) === false) throw new Error("Not accepted");
  });
  await ready(consumer);
  return { bodies, close: (): Promise<void> => consumer.close() };
}
