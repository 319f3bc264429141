import { resolve } from "node:path";
import type { StoreContext } from "../context";
import type { Disk } from "../disk/disk";
import { StorePaths } from "../files/paths";
import { listSegmentFiles, type LogFiles } from "../log/log-tail";
import type { LogGap } from "../recovery/log-check";
import { LogCopy } from "./restore-from-copy";

/** Holds the record after a gap, which proves a copy by being the same in both. */
const BYTES_AFTER_GAP = 8 * 1024 * 1024;

/** A copy of the log that is not in segment files, such as an archive. */
export interface RemoteLog {
  name: string;
  /** Writes what it has of these log offsets into the target's segment files. */
  fetch(target: LogFiles, from: number, to: number): Promise<void>;
}

/** On the store's own disk, since a missing log can be far larger than the folder for temporary files. */
const folderIn = (storeDirectory: string) => resolve(storeDirectory, "fetched-for-repair");

export const removeFetchedCopy = (disk: Disk, storeDirectory: string) => disk.remove(folderIn(storeDirectory));

/** Fetches the gaps and their neighbours. Null if it has none of that. The caller holds the store's lock. */
export async function fetchCopy(
  context: StoreContext,
  remote: RemoteLog,
  gaps: LogGap[],
  deletions: ReadonlyMap<string, number>,
): Promise<LogCopy | null> {
  const { disk, geometry, paths } = context;
  const folder = folderIn(paths.root);
  await disk.remove(folder);
  disk.makeDirectory(folder);
  const target = { disk, geometry, paths: new StorePaths(folder, folder) };
  let fetchedTo = 0;
  for (const { from, to, previousLogOffset } of gaps) {
    await remote.fetch(target, Math.max(fetchedTo, previousLogOffset ?? from), to + BYTES_AFTER_GAP);
    fetchedTo = to + BYTES_AFTER_GAP;
  }
  return listSegmentFiles(target).length > 0 ? new LogCopy(context, folder, deletions, remote.name) : null;
}
