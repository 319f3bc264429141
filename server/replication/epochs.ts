import { randomUUID } from "node:crypto";
import { z } from "zod";

const MAX_EPOCHS = 1000;

/** One leader's term. The token tells apart two groups, or two lives of one group, that count alike. */
export const epochSchema = z.object({ epoch: z.int(), startLogOffset: z.int(), token: z.string() });
export type Epoch = z.infer<typeof epochSchema>;

export interface History {
  /** Oldest first. A follower holds its leader's whole list, so the last ones may start past its log's end. */
  epochs: readonly Epoch[];
  endLogOffset: number;
}

export const lastEpochOf = (epochs: readonly Epoch[]): number => epochs.at(-1)?.epoch ?? 0;

export function withNewEpoch({ epochs, endLogOffset }: History, epoch: number): Epoch[] {
  const reached = epochs.filter(({ startLogOffset }) => startLogOffset <= endLogOffset);
  return [...reached, { epoch, startLogOffset: endLogOffset, token: randomUUID() }].slice(-MAX_EPOCHS);
}

/**
 * Where two logs part: the earlier of their ends of the last epoch that they share. Within an epoch
 * one leader wrote everything, so they agree up to there. Undefined if they share none.
 */
export function commonEnd(left: History, right: History): number | undefined {
  const endOf = ({ epochs, endLogOffset }: History, index: number) =>
    Math.min(endLogOffset, epochs[index + 1]?.startLogOffset ?? Infinity);
  const rightIndexes = new Map(right.epochs.map(({ token }, index) => [token, index]));
  for (let index = left.epochs.length - 1; index >= 0; index--) {
    const rightIndex = rightIndexes.get((left.epochs[index] as Epoch).token);
    if (rightIndex !== undefined) return Math.min(endOf(left, index), endOf(right, rightIndex));
  }
  return undefined;
}
