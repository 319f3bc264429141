// Clients that write down all they see. Some follow the routes; others keep to one broker, as a client with stale routes does.
import { setTimeout as pause } from "node:timers/promises";
import { decodeMessages } from "@/server/message/stored-message";
import { decodeBody, MASTER_ID, RemotingClient, RequestCode, topicRouteSchema } from "@/server/protocol";
import { pullRequest, sendRequest } from "@/server/remoting/testing/test-client";
import type { Acknowledged, Placed } from "./history";

export const TOPIC = "ledger";
export const QUEUE_IDS = [0, 1];
const SENDERS_PER_BROKER = 3;
const TIMEOUT_MS = 4000;
const PACE_MS = 10;
const BACK_OFF_MS = 50;
const PADDING = " ".repeat(400);

export class Workload {
  readonly acknowledged: Acknowledged[] = [];
  readonly read: Placed[] = [];
  /** The broker that last acknowledged a send of the client that follows the routes. */
  routedTo: string | undefined;
  private readonly client = new RemotingClient();
  private readonly loops: Promise<void>[] = [];
  private isRunning = true;
  private sendCount = 0;

  constructor(
    private readonly namesrvAddr: string,
    brokers: string[],
  ) {
    this.repeat(() => this.sendByRoute());
    for (const broker of brokers) {
      for (let sender = 0; sender < SENDERS_PER_BROKER; sender++) this.repeat(() => this.send(broker));
      for (const queueId of QUEUE_IDS) this.tail(broker, queueId);
    }
  }

  async stop(): Promise<void> {
    this.isRunning = false;
    await Promise.all(this.loops);
  }

  /** All that one broker holds. */
  async readAll(broker: string): Promise<Placed[]> {
    const all: Placed[] = [];
    for (const queueId of QUEUE_IDS) {
      for (let batch = await this.pull(broker, queueId, 0); batch.length > 0;) {
        all.push(...batch);
        batch = await this.pull(broker, queueId, batch.at(-1)!.queueOffset + 1);
      }
    }
    return all;
  }

  close(): Promise<void> {
    return this.stop().then(() => this.client.close());
  }

  private repeat(step: () => Promise<unknown>): void {
    const loop = async () => {
      while (this.isRunning)
        await pause(
          await step().then(
            () => PACE_MS,
            () => BACK_OFF_MS,
          ),
        );
    };
    this.loops.push(loop());
  }

  private async send(broker: string): Promise<void> {
    const value = `m${this.sendCount++}`;
    const queueId = QUEUE_IDS[this.sendCount % QUEUE_IDS.length];
    const sentAtMs = performance.now();
    const { fields } = await this.client.invoke(broker, sendRequest(TOPIC, value + PADDING, { queueId }), TIMEOUT_MS);
    const place = {
      queueId,
      queueOffset: fields.integer("queueOffset"),
      logOffset: parseInt(fields.string("msgId").slice(-16), 16),
    };
    this.acknowledged.push({ ...place, value, broker, sentAtMs, answeredAtMs: performance.now() });
  }

  private async sendByRoute(): Promise<void> {
    const { body } = await this.client.invoke(this.namesrvAddr, {
      code: RequestCode.GET_ROUTEINFO_BY_TOPIC,
      fields: { topic: TOPIC },
    });
    const master = decodeBody(topicRouteSchema, body).brokerDatas[0].brokerAddrs.get(MASTER_ID);
    if (!master) throw new Error("The route has no master");
    await this.send(master);
    this.routedTo = master;
  }

  private tail(broker: string, queueId: number): void {
    let next = 0;
    this.repeat(async () => {
      const messages = await this.pull(broker, queueId, next, 500);
      this.read.push(...messages);
      next += messages.length;
    });
  }

  private async pull(broker: string, queueId: number, queueOffset: number, waitMs = 0): Promise<Placed[]> {
    const { code, remark, body } = await this.client.request(
      broker,
      pullRequest("auditors", TOPIC, queueOffset, { queueId, waitMs }),
      TIMEOUT_MS,
    );
    if (code !== 0 && code !== 19) throw new Error(`A pull got code ${code}: ${remark}`);
    return decodeMessages(body).map((message) => ({
      queueId,
      queueOffset: message.queueOffset,
      value: message.body.toString().trim(),
    }));
  }
}
