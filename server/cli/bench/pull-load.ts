import type { Socket } from "node:net";
import { GantryError } from "@/server/base/errors";
import {
  encodeFrame,
  RequestCode,
  ResponseCode,
  signRequest,
  type Command,
  type RemotingClient,
} from "@/server/protocol";
import { openLoadConnection } from "./answer-reader";
import { signerFor, type FrameSigner } from "./frame-signer";
import { combine, type Load, type LoadShape } from "./load";
import type { Meter } from "./meter";
import type { BenchTarget } from "./target";

const MESSAGES_PER_PULL = 32;
/** The bit of a pull's sysFlag which says that it carries its own subscription. */
const HAS_SUBSCRIPTION = 4;
const OFFSET_FIELD = '"queueOffset":"';

export interface QueueBacklog {
  address: string;
  queueId: number;
  start: number;
  end: number;
}

export const countMessages = (backlogs: QueueBacklog[]) =>
  backlogs.reduce((sum, { start, end }) => sum + end - start, 0);

export async function findBacklogs(
  client: RemotingClient,
  targets: BenchTarget[],
  topic: string,
): Promise<QueueBacklog[]> {
  const backlogs: QueueBacklog[] = [];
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

type PullFrames = (queueOffset: number) => Buffer;

/** Makes one slot's requests. Encoding each anew would cost the load generator as much as the answer costs a broker. */
export function pullFrames(
  { topic, credentials }: Pick<LoadShape, "topic" | "credentials">,
  queueId: number,
  opaque: number,
): PullFrames {
  let [frame, digitsAt, digits] = [Buffer.alloc(0) as Buffer, 0, 0];
  let sign: FrameSigner;
  return (queueOffset) => {
    const text = String(queueOffset);
    if (text.length === digits) {
      frame.write(text, digitsAt, "latin1");
      sign(frame, 0);
      return frame;
    }
    const request = pullRequest("gantry-bench", topic, queueId, queueOffset);
    frame = encodeFrame(credentials ? signRequest(request, credentials) : request, { opaque });
    digitsAt = frame.indexOf(OFFSET_FIELD) + OFFSET_FIELD.length;
    digits = text.length;
    sign = signerFor(frame, credentials);
    return frame;
  };
}

/** Reads a backlog to its end, then from its start again. */
interface PullCursor {
  backlog: QueueBacklog;
  offset: number;
  sentAtMs: number;
}

function pullOnOneConnection(address: string, cursors: PullCursor[], shape: LoadShape, meter: Meter): Load {
  const freeSlots = cursors.map((_, slot) => slot);

  const frames = cursors.map(({ backlog }, opaque) => pullFrames(shape, backlog.queueId, opaque));

  function onReady(socket: Socket, nowMs: number): void {
    const due = freeSlots.splice(0).map((opaque) => {
      const cursor = cursors[opaque] as PullCursor;
      cursor.sentAtMs = nowMs;
      return (frames[opaque] as PullFrames)(cursor.offset);
    });
    if (due.length > 0) socket.write(Buffer.concat(due));
  }

  function onAnswer(answer: Command, nowMs: number): void {
    const cursor = cursors[answer.opaque] as PullCursor;
    const { start, end } = cursor.backlog;
    const next = answer.fields.integer("nextBeginOffset", start);
    if (answer.code === ResponseCode.SUCCESS) meter.succeeded(nowMs - cursor.sentAtMs, next - cursor.offset);
    else meter.failed(answer.code, answer.remark);
    cursor.offset = next < end ? next : start;
    freeSlots.push(answer.opaque);
  }

  return openLoadConnection(address, { onAnswer, onReady }, shape.tls);
}

/** The pulls in flight start evenly spread over the backlog. */
export function startPullLoad(backlogs: QueueBacklog[], shape: LoadShape, meter: Meter): Load {
  if (backlogs.length === 0) throw new GantryError("no-backlog", `The topic ${shape.topic} has no messages to pull.`);
  const addresses = [...new Set(backlogs.map(({ address }) => address))];
  const loads = Array.from({ length: shape.connections }, (_, connection) => {
    const address = addresses[connection % addresses.length] as string;
    const own = backlogs.filter((backlog) => backlog.address === address);
    const cursors = Array.from({ length: shape.inFlight }, (_, slot) => {
      const index = connection * shape.inFlight + slot;
      const backlog = own[index % own.length] as QueueBacklog;
      const share = index / (shape.connections * shape.inFlight);
      return { backlog, offset: backlog.start + Math.floor((backlog.end - backlog.start) * share), sentAtMs: 0 };
    });
    return pullOnOneConnection(address, cursors, shape, meter);
  });
  return combine(loads);
}
