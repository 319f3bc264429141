// Sends single requests over a real socket, for tests that need to see each answer.
import type { BrokerCall, CallOutput } from "@/lib/broker-calls/define";
import { parseRocketmqJson } from "@/server/base/rocketmq-json";
import { formatProperties } from "@/server/message/properties";
import { decodeMessages } from "@/server/message/stored-message";
import {
  connect,
  RequestCode,
  type Body,
  type ClientOptions,
  type Command,
  type Connection,
  type FieldValues,
  type OutgoingCommand,
} from "@/server/protocol";

const TIMEOUT_MS = 60_000;

export interface SendOptions {
  queueId?: number;
  properties?: Record<string, string>;
  /** Further header fields, by their one-letter names. */
  fields?: FieldValues;
}

export interface PullOptions {
  queueId?: number;
  /** Null uses the subscription of the heartbeat. */
  expression?: string | null;
  type?: string;
  waitMs?: number;
  commit?: number;
  max?: number;
  code?: number;
}

export interface JoinOptions {
  broadcast?: boolean;
  type?: string;
}

export function sendRequest(
  topic: string,
  body: Body,
  { queueId = 0, properties = {}, fields }: SendOptions = {},
): OutgoingCommand {
  const i = formatProperties(Object.entries(properties));
  const header = { a: "producers", b: topic, c: "TBW102", d: 4, e: queueId, f: 0, g: 1, h: 0, i, j: 0, ...fields };
  return { code: RequestCode.SEND_MESSAGE_V2, fields: header, body };
}

export function pullRequest(
  group: string,
  topic: string,
  queueOffset: number,
  options: PullOptions = {},
): OutgoingCommand {
  const {
    queueId = 0,
    expression = "*",
    type = "TAG",
    waitMs = 0,
    commit,
    max = 32,
    code = RequestCode.PULL_MESSAGE,
  } = options;
  const sysFlag = (commit === undefined ? 0 : 1) | (waitMs > 0 ? 2 : 0) | (expression === null ? 0 : 4);
  const subscription = { subscription: expression ?? undefined, expressionType: type, subVersion: 0 };
  const rest = { maxMsgNums: max, commitOffset: commit ?? 0, suspendTimeoutMillis: waitMs };
  return { code, fields: { consumerGroup: group, topic, queueId, queueOffset, sysFlag, ...subscription, ...rest } };
}

export class TestClient {
  /** The requests that the broker has sent to it. */
  readonly received: Command[] = [];
  /** How it answers those of them that are not oneway. */
  answer: (request: Command) => OutgoingCommand = () => ({ code: 0 });
  connection!: Connection;

  private constructor(readonly clientId: string) {}

  static async connect(address: string, clientId = "client", options: ClientOptions = {}): Promise<TestClient> {
    const client = new TestClient(clientId);
    client.connection = await connect(address, {
      ...options,
      onRequest(request, connection) {
        client.received.push(request);
        if (!request.isOneway) connection.respond(request, client.answer(request));
      },
    });
    return client;
  }

  /** Resolves with the answer, whatever its code. */
  request(code: number, fields?: FieldValues, body?: Body): Promise<Command> {
    return this.connection.request({ code, fields, body }, TIMEOUT_MS);
  }

  /** Rejects unless the answer's code is 0. */
  invoke(code: number, fields?: FieldValues, body?: Body): Promise<Command> {
    return this.connection.invoke({ code, fields, body }, TIMEOUT_MS);
  }

  /** The answer's body, parsed. */
  async json(code: number, fields?: FieldValues, body?: Body): Promise<unknown> {
    return parseRocketmqJson((await this.invoke(code, fields, body)).body);
  }

  async call<Call extends BrokerCall>(call: Call, input: unknown = {}): Promise<CallOutput<Call>> {
    const { body } = await this.invoke(call.code, undefined, JSON.stringify(input));
    return call.output.parse(JSON.parse(body.toString())) as CallOutput<Call>;
  }

  createTopic(topic: string, queues = 1, perm = 6): Promise<Command> {
    return this.invoke(RequestCode.UPDATE_AND_CREATE_TOPIC, {
      topic,
      readQueueNums: queues,
      writeQueueNums: queues,
      perm,
    });
  }

  send(topic: string, body: Body, options?: SendOptions): Promise<Command> {
    return this.connection.request(sendRequest(topic, body, options), TIMEOUT_MS);
  }

  async pull(group: string, topic: string, queueOffset: number, options?: PullOptions) {
    const { code, remark, fields, body } = await this.connection.request(
      pullRequest(group, topic, queueOffset, options),
      TIMEOUT_MS,
    );
    const messages = decodeMessages(body);
    const bodies = messages.map((message) => message.body.toString());
    return { code, remark, next: fields.integer("nextBeginOffset", -1), fields, messages, bodies };
  }

  /** A consumer's heartbeat. `subscriptions` gives each topic's expression. */
  join(
    group: string,
    subscriptions: Record<string, string>,
    { broadcast, type = "TAG" }: JoinOptions = {},
  ): Promise<Command> {
    const consumer = {
      groupName: group,
      consumeType: "CONSUME_PASSIVELY",
      messageModel: broadcast ? "BROADCASTING" : "CLUSTERING",
      consumeFromWhere: "CONSUME_FROM_FIRST_OFFSET",
      subscriptionDataSet: Object.entries(subscriptions).map(([topic, subString]) => ({
        topic,
        subString,
        expressionType: type,
        subVersion: 1,
      })),
    };
    return this.invoke(
      RequestCode.HEART_BEAT,
      {},
      JSON.stringify({ clientID: this.clientId, consumerDataSet: [consumer] }),
    );
  }

  joinProducers(groupName = "producers"): Promise<Command> {
    return this.invoke(
      RequestCode.HEART_BEAT,
      {},
      JSON.stringify({ clientID: this.clientId, producerDataSet: [{ groupName }] }),
    );
  }

  commit(consumerGroup: string, topic: string, commitOffset: number, queueId = 0): Promise<Command> {
    return this.request(RequestCode.UPDATE_CONSUMER_OFFSET, { consumerGroup, topic, queueId, commitOffset });
  }

  async committed(consumerGroup: string, topic: string, queueId = 0): Promise<number> {
    return (await this.invoke(RequestCode.QUERY_CONSUMER_OFFSET, { consumerGroup, topic, queueId })).fields.integer(
      "offset",
    );
  }

  close(): void {
    this.connection.close();
  }
}
