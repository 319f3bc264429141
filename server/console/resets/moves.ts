import type { Move } from "@/lib/api/resets";
import { queueKey } from "@/lib/queue-key";

/** Where a group stands on one queue, and what that queue retains. */
export interface Standing extends Pick<Move, "brokerName" | "topic" | "queueId" | "clientId"> {
  minOffset: number;
  maxOffset: number;
  committedOffset: number | null;
  lag: number;
}

const withinQueue = ({ minOffset, maxOffset }: Standing, offset: number) =>
  Math.min(maxOffset, Math.max(minOffset, offset));

/** The next message that the group would read. A committed offset can lie before the oldest retained message. */
export function positionOf(queue: Standing): number {
  return withinQueue(queue, queue.committedOffset ?? queue.maxOffset - queue.lag);
}

export function moveTo(queue: Standing, wanted: number): Move {
  const { brokerName, topic, queueId, clientId, committedOffset } = queue;
  const after = withinQueue(queue, wanted);
  const forwards = after - positionOf(queue);
  return {
    key: queueKey(queue),
    brokerName,
    topic,
    queueId,
    clientId,
    before: committedOffset,
    after,
    replayed: Math.max(0, -forwards),
    skipped: Math.max(0, forwards),
    clamped: after !== wanted,
  };
}

/** Where the group stood before a move, even if it had never committed there. */
export function originOf(move: Move): number {
  return move.after + move.replayed - move.skipped;
}

export function totalsOf(moves: Move[]): { replayed: number; skipped: number } {
  const total = (of: "replayed" | "skipped") => moves.reduce((sum, move) => sum + move[of], 0);
  return { replayed: total("replayed"), skipped: total("skipped") };
}
