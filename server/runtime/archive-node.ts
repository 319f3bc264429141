// Gives a store its archive, if `archiveUrl` names one.
import { join } from "node:path";
import type { Archive, ArchiveOptions } from "@/server/archive/archive";
import type { CatalogFile } from "@/server/archive/catalog";
import { CATALOG_FILE } from "@/server/archive/catalog-file";
import type { ObjectStore } from "@/server/archive/objects/object-store";
import { GantryError } from "@/server/base/errors";
import type { Disk } from "@/server/store/disk/disk";
import { storeFingerprint } from "./store-fingerprint";

/** Stands in for what `archiveUrl` names. */
interface StandIn {
  objects: ObjectStore;
  disk: Disk;
}

interface ArchiveNodeOptions extends Pick<ArchiveOptions, "store" | "settings" | "clock" | "log"> {
  standIn?: StandIn;
}

/** For a store that may have had one. After a restore nearly all of its messages are there, so it must not start. */
function goWithoutArchive({ store, log }: Pick<ArchiveNodeOptions, "store" | "log">): void {
  const { value, source } = store.loadMetadata(CATALOG_FILE, (text) => JSON.parse(text) as Partial<CatalogFile>);
  const saved = source === "file" ? value?.manifest : null;
  if (!saved) return;
  store.local.keepDeletionsOf(saved.topics.map(({ topic }) => topic));
  if ((saved.segments[0]?.baseOffset ?? Infinity) >= store.local.minLogOffset()) return;
  const cure = `Set archiveUrl. To give those messages up, delete ${join(store.directory, CATALOG_FILE)}.`;
  if (saved.isRestored) {
    throw new GantryError(
      "bad-setting",
      `This store was restored, and its older messages are only in its archive. ${cure}`,
    );
  }
  log.warn(
    `This store's older messages are only in its archive, but archiveUrl is not set, so consumers skip them. ${cure}`,
  );
}

async function transfersOnThisThread({ objects, disk }: StandIn) {
  const { createTransfers } = await import("@/server/archive/transfer/transfers");
  return { transfers: createTransfers(objects, disk), close() {} };
}

export async function openArchive({ standIn, ...options }: ArchiveNodeOptions): Promise<Archive | undefined> {
  if (!options.settings.archiveUrl) return void goWithoutArchive(options);
  const { Archive } = await import("@/server/archive/archive");
  const { startTransferThread } = await import("@/server/archive/transfer/transfer-thread");
  const transfers = standIn ? await transfersOnThisThread(standIn) : startTransferThread(options.settings);
  return Archive.open({ ...options, ...transfers, storeFingerprint: storeFingerprint(options.store) });
}
