import type { ArchiveStatus } from "@/lib/broker-calls/archive";
import type { Readings } from "@/lib/broker-calls/metrics";
import { retentionHoursOf } from "@/lib/topic-attributes";
import { errorMessage } from "@/server/base/errors";
import type { Broker } from "@/server/broker/broker";
import { asRefusal, Refusal } from "@/server/broker/refusal";
import type { SegmentInfo, StoreArchive, TopicShare } from "@/server/store/store";
import type { BackupSource } from "./backup/backup-writer";
import { Catalog, isArchivedTopic } from "./catalog";
import type { ArchiveDependencies } from "./dependencies";
import { watchExpiry } from "./expiry-events";
import { manifestSchema } from "./format/manifest";
import { ArchiveHealth } from "./health";
import { BlockCache } from "./read/block-cache";
import { TieredReads } from "./read/tiered-reads";
import { archiveStatus } from "./status";
import type { OpenTransfers } from "./transfer/transfer-thread";
import { UnarchivedCount } from "./unarchived-count";
import { ArchiveWriter } from "./write/archive-writer";
import { CleanupCheck } from "./write/cleanup-check";
import type { ElectionHistory } from "./write/ownership";

const HOUR_MS = 3_600_000;
/** A stop gives up on an archive that takes longer than this for its first answer, or for a segment at this rate. */
const STOP_PATIENCE_MS = 5000;
const STOP_BYTES_PER_MS = 20_000;

export interface ArchiveOptions
  extends Pick<ArchiveDependencies, "store" | "settings" | "clock" | "log">, OpenTransfers {
  /** Differs between a store's folder and any copy of it. */
  storeFingerprint: string;
}

type ArchivedBroker = Pick<Broker, "role" | "topics">;

/** The entry point of the archive for one store. Open it before the broker, which reads through it, and then start it. */
export class Archive implements StoreArchive {
  readonly reads: TieredReads;
  private readonly dependencies: ArchiveDependencies;
  private readonly cache: BlockCache;
  private readonly writer: ArchiveWriter;
  private readonly unarchivedCount: UnarchivedCount;
  private readonly startedAtMs: number;
  private readonly unsubscribes: (() => void)[] = [];
  private broker: ArchivedBroker | undefined;
  private elections: () => ElectionHistory = () => ({ address: "", epochs: [] });

  private constructor(private readonly options: ArchiveOptions) {
    const { store, transfers, clock, log, storeFingerprint } = options;
    const [catalog, health] = [new Catalog(store, storeFingerprint), new ArchiveHealth(transfers, clock, log)];
    const dependencies = (this.dependencies = { ...options, catalog, health });
    this.cache = new BlockCache(dependencies);
    this.reads = new TieredReads(dependencies, this.cache);
    this.unarchivedCount = new UnarchivedCount(store);
    this.startedAtMs = clock.nowMs();
    const member = { isMaster: () => this.isMaster, elections: () => this.elections() };
    this.writer = new ArchiveWriter(dependencies, member, this.cache, this);
    catalog.changing.add((next) => watchExpiry(dependencies, next));
    catalog.changing.add(() => () => void this.continueQueues());
    const check = new CleanupCheck(dependencies, this.writer.uploader.verifiedAtMs);
    store.beforeCleanup((plan) => check.check(plan));
  }

  /** It waits for no answer from the archive. */
  static async open(options: ArchiveOptions): Promise<Archive> {
    const archive = new Archive(options);
    options.store.attachArchive(archive);
    await archive.continueQueues();
    return archive;
  }

  /** Call it before `start`. */
  backUp(source: BackupSource): void {
    this.writer.backups.source = source;
    this.writer.backups.followRole();
  }

  start(broker: ArchivedBroker, elections = this.elections): void {
    const { store } = this.dependencies;
    const { segmentBytes } = store.geometry;
    Object.assign(this, { broker, elections });
    let sealedAt = 0;
    this.unsubscribes.push(
      store.onDispatch((_topic, _queueId, _queueOffset, { logOffset }) => {
        if (logOffset < sealedAt) return;
        sealedAt = logOffset - (logOffset % segmentBytes) + segmentBytes;
        if (this.isMaster) this.writer.wake();
        else void this.continueQueues();
      }),
      broker.role.changed.add(() => {
        sealedAt = 0;
        void this.continueQueues();
        this.writer.followRole();
      }),
    );
    this.writer.review();
  }

  /** The manifest, as a table that a master copies to its replicas. */
  readonly table = {
    revision: () => this.dependencies.catalog.manifest,
    export: () => JSON.stringify(this.dependencies.catalog.manifest),
    import: async (text: string): Promise<void> => {
      const { catalog, store, log } = this.dependencies;
      const manifest = manifestSchema.safeParse(JSON.parse(text)).data;
      if (!manifest) return;
      catalog.adopt(manifest);
      await catalog.save().catch((error) => log.warn(`The archive's manifest is not saved: ${errorMessage(error)}`));
      store.local.reviewRetention();
    },
  };

  keeps = isArchivedTopic;

  keptFromLogOffset(): number {
    const { catalog, health, store } = this.dependencies;
    const kind = health.problem?.kind;
    if (kind === "missing" || kind === "foreign" || kind === "diverged") return 0;
    const minLogOffset = store.local.minLogOffset();
    const segments = health.damaged.size > 0 ? (catalog.manifest?.segments ?? []) : [];
    const damaged = segments.find(({ name, baseOffset }) => baseOffset >= minLogOffset && health.damaged.has(name));
    return Math.min(catalog.safeLogOffset, damaged?.baseOffset ?? Infinity);
  }

  retentionMs(topic: string): number {
    const own = retentionHoursOf(this.broker?.topics.get(topic)?.attributes);
    return (own ?? this.dependencies.settings.archiveReservedTime) * HOUR_MS || Infinity;
  }

  longestKept(topics: string[]): string | null {
    const longer = (a: string | null, b: string) => (a !== null && this.retentionMs(a) >= this.retentionMs(b) ? a : b);
    return topics.reduce(longer, null);
  }

  segments(): SegmentInfo[] {
    const { catalog, store } = this.dependencies;
    const { segmentBytes } = store.geometry;
    return catalog
      .remoteSegments()
      .map(({ name, baseOffset, firstStoreTimestamp, lastStoreTimestamp, lastWriteMs }) => ({
        ...{ baseOffset, firstStoreTimestamp, lastStoreTimestamp, lastWriteMs },
        ...{ path: name, sizeBytes: segmentBytes, usedBytes: segmentBytes, isArchived: true },
      }));
  }

  async contentsOf(baseOffset: number): Promise<TopicShare[] | null> {
    const segment = this.dependencies.catalog.segmentAt(baseOffset);
    const open = segment && (await this.cache.open(segment).catch(() => undefined));
    return open?.directory.contents.map(([topic, records, bytes]) => ({ topic, records, bytes })) ?? null;
  }

  readLog(logOffset: number, lengthBytes: number): Promise<Buffer> {
    return this.reads.readLog(logOffset, lengthBytes);
  }

  status(): Promise<ArchiveStatus> {
    const { isMaster, startedAtMs, unarchivedCount } = this;
    const facts = {
      keptFromLogOffset: this.keptFromLogOffset(),
      uploadBytesPerSecond: this.writer.uploader.bytesPerSecond,
      backup: this.writer.backups.status(isMaster),
    };
    return archiveStatus(this.dependencies, { isMaster, startedAtMs, unarchivedCount, ...facts });
  }

  async readings(): Promise<Readings> {
    const { problem, archived, waiting, unarchived, damagedSegments, backup } = await this.status();
    const ageMs = (sinceMs: number | null) => Math.max(0, this.dependencies.clock.nowMs() - (sinceMs ?? Infinity));
    const values = {
      archiveHealthy: Number(problem === null),
      archiveBytes: archived.bytes,
      archiveLagBytes: waiting.bytes,
      archiveLagTime: ageMs(waiting.sinceMs),
      unarchivedBytes: unarchived.bytes,
      archiveBackupAge: ageMs(backup.takenAtMs ?? this.startedAtMs),
      archiveDamagedSegments: damagedSegments,
      archiveUploadedBytes: this.writer.uploader.uploadedBytes,
      archiveFetchedBytes: this.cache.fetchedBytes,
      archiveCacheBytes: this.cache.sizeBytes,
    };
    return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, [[[], value]]]));
  }

  async takeOver(): Promise<void> {
    this.broker?.role.requireMaster();
    if (!(await this.status()).canTakeOver) {
      throw new Refusal("bad-request", "The archive has no problem that taking it over would end.");
    }
    await this.writer.takeOver().catch((error) => Promise.reject(asRefusal(error)));
  }

  /** Uploads the sealed segments that are left and a last backup, for as long as the archive takes them. Close the store after. */
  async stop(): Promise<void> {
    const { clock, log, store } = this.dependencies;
    for (const unsubscribe of this.unsubscribes) unsubscribe();
    const segmentMs = STOP_PATIENCE_MS + store.geometry.segmentBytes / STOP_BYTES_PER_MS;
    const mayBeUploading =
      this.writer.ownership.isHeld && (this.writer.backups.isRunning || (await this.status()).waiting.segments > 0);
    const failure = await new Promise((resolve) => {
      const end = (error?: unknown) => (timer.cancel(), resolve(error));
      const wait = (waitMs: number) => clock.after(waitMs, () => end(new Error("It took too long.")));
      let timer = wait(mayBeUploading ? segmentMs : STOP_PATIENCE_MS);
      const onProgress = () => (timer.cancel(), (timer = wait(segmentMs)));
      this.writer.finish(onProgress).then(() => end(), end);
    });
    if (failure) log.warn(`The archive did not get everything before the stop: ${errorMessage(failure)}`);
    this.options.close();
  }

  private get isMaster(): boolean {
    return this.broker?.role.isMaster ?? false;
  }

  /** A restored store, or a replica that began late, has never seen the queues that lie wholly in the archive. */
  private async continueQueues(): Promise<void> {
    const { catalog, store, log } = this.dependencies;
    const minLogOffset = store.local.minLogOffset();
    if (catalog.isStale || minLogOffset === 0) return;
    const ends = (catalog.manifest?.topics ?? []).flatMap(({ topic, queues }) =>
      queues
        .filter(
          (it) => it.lastLogEnd <= minLogOffset && it.endOffset >= Math.max(1, it.minOffset) && catalog.topic(topic),
        )
        .map(({ queueId, endOffset, lastLogEnd }) => ({ topic, queueId, endOffset, lastLogEnd })),
    );
    await store.local
      .continueQueues(ends)
      .catch((error) => log.warn(`The ends of archived queues are not saved: ${errorMessage(error)}`));
  }
}
