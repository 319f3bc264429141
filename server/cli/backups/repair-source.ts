import { existsSync } from "node:fs";
import { join } from "node:path";
import { BACKUPS_FOLDER } from "@/server/archive/format/backup-format";
import { MANIFESTS_FOLDER } from "@/server/archive/format/manifest";
import { plainDisk } from "@/server/store/disk/system-disk";
import type { RepairOptions } from "@/server/store/repair/repair";
import { configurationOf, DEFAULT_DATA_DIR } from "../options";

function isArchive(from: string): boolean {
  const has = (name: string) => existsSync(join(from, name));
  return /^\s*[a-z\d]{2,}:\/\//i.test(from) || (!has("commitlog") && (has(MANIFESTS_FOLDER) || has(BACKUPS_FOLDER)));
}

/** What `gantry repair --from` names: a folder with segments, or else an archive or what `gantry backup` wrote. */
export async function repairSource(
  from: string | undefined,
  endpoint: string | undefined,
): Promise<Pick<RepairOptions, "copyDirectory" | "remoteLog">> {
  if (from === undefined || !isArchive(from)) return { copyDirectory: from };
  const { openPlace } = await import("./place");
  const { archivedLog } = await import("@/server/archive/restore/archived-log");
  const { createTransfers } = await import("@/server/archive/transfer/transfers");
  const { settings } = configurationOf({
    data: DEFAULT_DATA_DIR,
    set: endpoint ? [`archiveEndpoint=${endpoint}`] : [],
  });
  const { url, objects } = await openPlace(from, settings);
  const warn = (warning: string) => console.error(`Warning: ${warning}`);
  return { remoteLog: await archivedLog(url, createTransfers(objects, plainDisk()), warn) };
}
