import type { RemoteLog } from "@/server/store/repair/fetched-copy";
import { isDamage } from "../errors";
import type { Transfers } from "../transfer/transfers";
import { fetchStretch } from "./fetch-log";
import { cannotRestore, planRestore } from "./restore-plan";

/** The archived segments and the last backup's tail, for a repair. What is damaged there is left out, with a warning. */
export async function archivedLog(
  name: string,
  transfers: Transfers,
  warn: (warning: string) => void,
): Promise<RemoteLog> {
  const { history, segmentBytes } = await planRestore(transfers);
  return {
    name,
    async fetch(target, from, to) {
      if (target.geometry.segmentBytes !== segmentBytes)
        throw cannotRestore(`${name} is not a copy of this log: its segments have another size. Nothing was changed.`);
      for (const stretch of history.stretches) {
        if (stretch.toLogOffset <= from || stretch.fromLogOffset >= to) continue;
        await fetchStretch(target, history, stretch, { from, to }).catch((error: unknown) => {
          if (!isDamage(error)) throw error;
          warn(error.message);
        });
      }
    },
  };
}
