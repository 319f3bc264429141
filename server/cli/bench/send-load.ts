import { connect } from "node:net";
import { errorMessage, GantryError } from "@/server/base/errors";
import { FrameReader, parseAddress, ResponseCode } from "@/server/protocol";
import { combine, type Load, type LoadShape } from "./load";
import type { Meter } from "./meter";
import { FIRST_NUMBER, SendFrames } from "./send-frames";
import type { Target } from "./target";

export const SILENCE_LIMIT_MS = 30_000;

/** Shared by the connections of a load, so that each message has its own key. */
interface Sequence {
  next: number;
  readonly end: number;
}

function sendOnOneConnection(
  address: string,
  frames: SendFrames,
  inFlight: number,
  sequence: Sequence,
  meter: Meter,
): Load {
  const socket = connect({ port: 0, ...parseAddress(address), noDelay: true, timeout: SILENCE_LIMIT_MS });
  const reader = new FrameReader();
  const sentAtMs = new Float64Array(inFlight);
  const freeSlots = Array.from({ length: inFlight }, (_, slot) => slot);
  let output = Buffer.allocUnsafe(inFlight * frames.maxFrameBytes);

  function fillSlots(nowMs: number): void {
    let length = 0;
    while (freeSlots.length > 0 && sequence.next < sequence.end) {
      const slot = freeSlots.pop() as number;
      sentAtMs[slot] = nowMs;
      length = frames.write(output, length, slot, sequence.next++ % FIRST_NUMBER);
    }
    if (length > 0) socket.write(output.subarray(0, length));
    if (socket.writableLength > 0) output = Buffer.allocUnsafe(output.length);
    if (freeSlots.length === inFlight) socket.destroy();
  }

  function takeAnswers(chunk: Buffer): void {
    const nowMs = performance.now();
    reader.push(chunk);
    for (let answer = reader.next(); answer; answer = reader.next()) {
      if (!answer.isResponse) continue;
      const slot = answer.opaque - FIRST_NUMBER;
      if (answer.code === ResponseCode.SUCCESS) meter.succeeded(nowMs - (sentAtMs[slot] as number));
      else meter.failed(answer.code, answer.remark);
      freeSlots.push(slot);
    }
    fillSlots(nowMs);
  }

  const ended = new Promise<void>((resolve, reject) => {
    const lose = (cause: unknown) => reject(new GantryError("lost-broker", `Lost ${address}: ${errorMessage(cause)}.`));
    socket.on("connect", () => fillSlots(performance.now())).on("data", takeAnswers);
    socket.on("end", () => lose("it closed the connection")).on("timeout", () => lose("it stopped answering"));
    socket.on("error", lose).on("close", () => resolve());
  });
  return { ended, stop: () => socket.destroy() };
}

/** Connections are dealt out over the brokers. Messages are numbered from `first`. */
export function startSendLoad(targets: Target[], shape: LoadShape, meter: Meter, messages = Infinity, first = 0): Load {
  const sequence = { next: first, end: first + messages };
  const senders = targets.map(({ address, queues }) => ({ address, frames: new SendFrames(shape, queues) }));
  const loads = Array.from({ length: shape.connections }, (_, index) => {
    const { address, frames } = senders[index % senders.length] as (typeof senders)[number];
    return sendOnOneConnection(address, frames, shape.inFlight, sequence, meter);
  });
  return combine(loads);
}
