import { GantryError } from "@/server/base/errors";
import { connect, RequestCode, ResponseCode, type Connection, type RemotingClient } from "@/server/protocol";
import type { Load, LoadShape } from "./load";
import type { Meter } from "./meter";
import { SILENCE_LIMIT_MS } from "./send-load";
import type { Target } from "./target";

const MESSAGES_PER_PULL = 32;
/** The bit of a pull's sysFlag which says that it carries its own subscription. */
const HAS_SUBSCRIPTION = 4;

export interface Backlog {
  address: string;
  queueId: number;
  start: number;
  end: number;
}

export async function findBacklogs(client: RemotingClient, targets: Target[], topic: string): Promise<Backlog[]> {
  const backlogs: Backlog[] = [];
  for (const { address, queues } of targets) {
    for (let queueId = 0; queueId < queues; queueId++) {
      const offset = async (code: number) =>
        (await client.invoke(address, { code, fields: { topic, queueId } })).fields.integer("offset");
      const [start, end] = [await offset(RequestCode.GET_MIN_OFFSET), await offset(RequestCode.GET_MAX_OFFSET)];
      if (end > start) backlogs.push({ address, queueId, start, end });
    }
  }
  return backlogs;
}

export function pullRequest(group: string, topic: string, queueId: number, queueOffset: number, suspendMs = 0) {
  const position = { consumerGroup: group, topic, queueId, queueOffset, maxMsgNums: MESSAGES_PER_PULL };
  const waiting = { sysFlag: HAS_SUBSCRIPTION | (suspendMs > 0 ? 2 : 0), suspendTimeoutMillis: suspendMs };
  const subscription = { subscription: "*", subVersion: 0, expressionType: "TAG", commitOffset: 0 };
  return { code: RequestCode.PULL_MESSAGE, fields: { ...position, ...waiting, ...subscription } };
}

/** Reads from `share` of the way into the backlog to its end, then from its start, until the connection closes. */
async function pullAround(connection: Connection, topic: string, backlog: Backlog, share: number, meter: Meter) {
  let offset = backlog.start + Math.floor((backlog.end - backlog.start) * share);
  for (;;) {
    const startMs = performance.now();
    const answer = await connection.request(
      pullRequest("gantry-bench", topic, backlog.queueId, offset),
      SILENCE_LIMIT_MS,
    );
    const next = answer.fields.integer("nextBeginOffset", backlog.start);
    if (answer.code === ResponseCode.SUCCESS) meter.succeeded(performance.now() - startMs, next - offset);
    else meter.failed(answer.code, answer.remark);
    offset = next < backlog.end ? next : backlog.start;
  }
}

export async function startPullLoad(backlogs: Backlog[], shape: LoadShape, meter: Meter): Promise<Load> {
  if (backlogs.length === 0) throw new GantryError("no-backlog", `The topic ${shape.topic} has no messages to pull.`);
  const addresses = [...new Set(backlogs.map(({ address }) => address))];
  const connections: Connection[] = [];
  const loops: Promise<void>[] = [];
  const loopCount = shape.connections * shape.inFlight;
  for (let index = 0; index < shape.connections; index++) {
    connections.push(await connect(addresses[index % addresses.length] as string, { credentials: shape.credentials }));
  }
  connections.forEach((connection, index) => {
    const own = backlogs.filter(({ address }) => address === addresses[index % addresses.length]);
    for (let slot = 0; slot < shape.inFlight; slot++) {
      const backlog = own[loops.length % own.length] as Backlog;
      loops.push(pullAround(connection, shape.topic, backlog, loops.length / loopCount, meter));
    }
  });
  return { ended: Promise.race(loops), stop: () => connections.forEach((connection) => connection.close()) };
}
