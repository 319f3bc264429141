import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { ArchiveStatus } from "@/lib/broker-calls/archive";
import { errorMessage } from "@/server/base/errors";
import type { Broker } from "@/server/broker/broker";
import { oldestScheduledLogOffset } from "@/server/broker/scheduled/oldest-needed";
import { CATALOG_FILE } from "../catalog-file";
import type { ArchiveDependencies } from "../dependencies";
import { ArchiveError } from "../errors";
import { type Backup, backupName, lastRecordOf, type LogPart } from "../format/backup-format";
import { FORMAT_VERSION } from "../format/packed-json";
import { PART_BYTES } from "../format/segment-format";
import { headAt } from "../write/continuity";
import { filesOfImage } from "./image-files";
import { KeptBackups, unbrokenFrom } from "./kept-backups";
import { ReuseCheck } from "./reuse-check";

const POSTPONE_MS = 1000;
/** While more than this waits for the uploader, and more than two segments, a backup would only upload it all twice. */
const MAX_TAIL_BYTES = 64 * 1024 * 1024;
/** A backup is overdue when it is this much later than its interval. */
const OVERDUE_MS = 300_000;

export interface BackupSource {
  broker: Pick<Broker, "saveTables" | "scheduler" | "offsets">;
  /** Without it, only the store is backed up. */
  dataDir?: string;
}

/** Backs up what sealed segments do not hold: the rest of the log, the broker's tables and the data folder's files. */
export class BackupWriter {
  readonly kept: KeptBackups;
  source: BackupSource | undefined;
  isRunning = false;
  onProgress = () => {};
  /** The newest backup, if it is one of this log. */
  private current: Backup | undefined;
  /** When the archive was last known to have everything. An idle broker makes no new backup. */
  private upToDateAtMs: number | undefined;
  /** On the monotonic clock. */
  private lastDoneMs = -Infinity;
  private owedSinceMs: number | undefined;
  private postponedToMs = 0;
  private count = 0;
  private lastWarning = "";
  private readonly reuseCheck: ReuseCheck;

  constructor(private readonly dependencies: ArchiveDependencies) {
    this.kept = new KeptBackups(dependencies);
    this.reuseCheck = new ReuseCheck(dependencies);
  }

  get isDue(): boolean {
    const { clock, settings } = this.dependencies;
    const dueMs = Math.max(this.postponedToMs, this.lastDoneMs + settings.archiveBackupInterval);
    return this.source !== undefined && clock.monotonicMs() >= dueMs;
  }

  /** Call it at the start too. A new master backs up at once. */
  followRole(): void {
    this.lastDoneMs = -Infinity;
    this.upToDateAtMs = undefined;
    this.owedSinceMs = this.dependencies.clock.monotonicMs();
  }

  status(isMaster: boolean): ArchiveStatus["backup"] {
    const { settings, clock } = this.dependencies;
    const { current, kept } = this;
    const waitedMs = clock.monotonicMs() - (this.owedSinceMs ?? Infinity);
    return {
      intervalMs: settings.archiveBackupInterval,
      takenAtMs: current ? (this.upToDateAtMs ?? current.takenAtMs) : null,
      toLogOffset: current?.endLogOffset ?? null,
      restorableFromMs: current ? (kept.oldest ?? current).takenAtMs : null,
      isOverdue: isMaster && waitedMs > settings.archiveBackupInterval + OVERDUE_MS,
      unreadable: current?.unreadable ?? [],
    };
  }

  /** Learns what backups there are. A master must do so before it lets any segment expire. */
  async refresh(): Promise<void> {
    if (!this.source) return;
    await this.kept.refresh();
    const { newest } = this.kept;
    this.current = newest && (await this.continues(newest)) ? newest : undefined;
  }

  /** Only while the archive is this broker's. Returns false if the backup has to wait. */
  async run(): Promise<boolean> {
    const { transfers, clock } = this.dependencies;
    if (!this.source) return true;
    this.isRunning = true;
    try {
      await this.refresh();
      const storedParts = new Set(await transfers.listBackupParts());
      const isDone = await this.backUp(this.source, storedParts).catch(async (error: unknown) => {
        // What a failed backup leaves behind must not fill the archive.
        const isFull = error instanceof ArchiveError && error.kind === "full";
        if (isFull) await this.refresh().then(async () => this.kept.sweep(await transfers.listBackupParts()));
        throw error;
      });
      if (!isDone) this.postponedToMs = clock.monotonicMs() + POSTPONE_MS;
      else await this.kept.sweep(storedParts);
      if (isDone) this.lastDoneMs = this.owedSinceMs = clock.monotonicMs();
      return isDone;
    } finally {
      this.isRunning = false;
    }
  }

  private async backUp(source: BackupSource, storedParts: Set<string>): Promise<boolean> {
    const { catalog, store, transfers } = this.dependencies;
    const manifest = catalog.manifest!;
    const { segmentBytes } = store.geometry;
    if (store.positions().written - manifest.endLogOffset > Math.max(2 * segmentBytes, MAX_TAIL_BYTES)) return false;
    const taken = await this.takeImage(source).catch((error: unknown) => this.warn(errorMessage(error)));
    const endLogOffset = taken?.image.state.dispatchedLogOffset ?? -1;
    if (!taken || endLogOffset < manifest.endLogOffset) return false;
    const { image, takenAtMs } = taken;
    const name = backupName(manifest.sequence, ++this.count);
    const { newest } = this.kept;
    const isOfThisLog = newest !== undefined && (await this.continues(newest));
    // Another writer may be about to remove its own parts.
    const earlier = isOfThisLog && newest.writerId === catalog.writerId ? newest : undefined;
    const damaged = earlier && (await this.reuseCheck.findDamaged(earlier));
    const isSound = (part: { name: string }) => storedParts.has(part.name) && !damaged?.has(part.name);
    const tail = await this.uploadTail(name, earlier?.tail.filter(isSound) ?? [], endLogOffset);
    image.files.delete(CATALOG_FILE);
    const files = await transfers.uploadBackupFiles({
      ...{ backupName: name, files: filesOfImage(image, manifest), dataDir: source.dataDir },
      earlier: earlier?.files.filter(({ parts }) => parts.every(isSound)) ?? [],
    });
    this.onProgress();
    const neededFrom = Math.min(taken.neededFrom, manifest.endLogOffset);
    const fromLogOffset = Math.max(
      neededFrom - (neededFrom % segmentBytes),
      image.state.minLogOffset,
      unbrokenFrom(manifest),
    );
    const setAside = [...(newest?.setAside ?? []), ...(newest && !isOfThisLog ? [newest.name] : [])];
    const backup: Backup = {
      ...{ version: FORMAT_VERSION, name, archiveId: manifest.archiveId, writerId: catalog.writerId, takenAtMs },
      ...{ segmentBytes, fromLogOffset, endLogOffset, tail, ...files, setAside },
    };
    if (damaged?.size || !isDeepStrictEqual(backup, { ...earlier, name, takenAtMs })) {
      await transfers.writeBackup(backup);
      this.kept.add(backup);
    }
    [this.current, this.upToDateAtMs, this.lastWarning] = [this.kept.newest, takenAtMs, ""];
    return true;
  }

  /** What a kill would leave at one moment. Null while a power cut or a failover could still undo some of it. */
  private async takeImage({ broker }: BackupSource) {
    const { store, clock } = this.dependencies;
    const { state, cause } = store.status();
    // Such a store keeps its tables in memory, so the files would be older than the log.
    if (state === "damaged" || state === "read-only") throw new Error(cause ?? state);
    // On a full disk the tables are backed up as they were last saved.
    await broker.saveTables().catch(() => {});
    await store.flush();
    const lastByte = Math.max(0, store.positions().dispatched - 1);
    const scheduledFrom = await oldestScheduledLogOffset(store, broker.scheduler.progress.saved, broker.offsets);
    const image = store.local.image();
    const takenAtMs = clock.nowMs();
    const endLogOffset = image.state.dispatchedLogOffset;
    const hasLaterDeletion = image.state.deletions.some(([, before]) => before > endLogOffset);
    await store.flush();
    const isSettled = !hasLaterDeletion && (store.local.settledLogOffset() ?? -1) >= endLogOffset;
    return isSettled ? { image, takenAtMs, neededFrom: Math.min(lastByte, scheduledFrom) } : null;
  }

  /** Small parts are uploaded again as one with what follows, so a slow log has few of them however long it grows. */
  private async uploadTail(backupName: string, earlier: LogPart[], toLogOffset: number): Promise<LogPart[]> {
    const { catalog, store, transfers } = this.dependencies;
    const { geometry } = store;
    const tail: LogPart[] = [];
    const end = () => tail.at(-1)?.toLogOffset ?? catalog.manifest!.endLogOffset;
    for (const part of earlier) if (part.fromLogOffset === end() && part.toLogOffset <= toLogOffset) tail.push(part);
    const isSmall = ({ fromLogOffset: from, toLogOffset: to }: LogPart) =>
      to % geometry.segmentBytes > 0 && to - from <= Math.min(PART_BYTES / 8, 2 * (toLogOffset - to));
    while (tail.length > 0 && isSmall(tail.at(-1)!)) tail.pop();
    const logDirectory = dirname((await store.segments())[0]?.path ?? "");
    while (end() < toLogOffset) {
      const uploading = transfers.uploadLogPart({
        backupName,
        logDirectory,
        geometry,
        fromLogOffset: end(),
        toLogOffset,
      });
      const part = await uploading.catch(async (error: unknown) => {
        const logOffset = error instanceof ArchiveError ? error.logOffset : undefined;
        if (logOffset !== undefined) await store.faults.reportDamage([logOffset], "check");
        throw error;
      });
      tail.push(part!);
      this.onProgress();
    }
    return tail;
  }

  /** A record that has left the disk was archived, and the claim has compared the logs there. */
  private async continues(backup: Backup): Promise<boolean> {
    const { store } = this.dependencies;
    const last = lastRecordOf(backup);
    if (backup.endLogOffset > store.positions().written) return false;
    const head = last && (await headAt(store, last.logOffset));
    return !last || head === last.head || last.logOffset < store.local.minLogOffset();
  }

  private warn(cause: string): null {
    if (cause !== this.lastWarning) this.dependencies.log.warn(`The backup must wait: ${cause}`);
    this.lastWarning = cause;
    return null;
  }
}
