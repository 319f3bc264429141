import { BackgroundLoop, SerialQueue } from "@/server/broker/scheduled/background-work";
import { BackupWriter } from "../backup/backup-writer";
import type { ArchiveDependencies } from "../dependencies";
import { type ArchiveError, asArchiveError, unlessDamaged } from "../errors";
import type { ArchivedSegment } from "../format/manifest";
import type { BlockCache } from "../read/block-cache";
import { isOfThisLog } from "./continuity";
import { Expiry, type TopicRetention } from "./expiry";
import { type ElectionHistory, Ownership } from "./ownership";
import { Uploader } from "./uploader";

const FIRST_RETRY_MS = 250;
/** An archive that does not answer is asked often, because reads wait for it too. */
const OUTAGE_RETRY_MS = 1000;
const MAX_RETRY_MS = 10_000;
/** These problems need a person, and each try at them is costly. */
const HOPELESS_RETRY_MS = 600_000;
const RECHECK_DAMAGE_MS = 600_000;

export interface ArchiveMember {
  isMaster(): boolean;
  elections(): ElectionHistory;
}

/** The archive's background work, one round at a time. A replica only reads. */
export class ArchiveWriter {
  readonly ownership: Ownership;
  readonly uploader: Uploader;
  readonly backups: BackupWriter;
  private readonly expiry: Expiry;
  private readonly loop: BackgroundLoop;
  private readonly rounds = new SerialQueue();
  /** On the monotonic clock. */
  private reviewAtMs = 0;
  private retryAtMs = 0;
  private retryMs = FIRST_RETRY_MS;
  private hasUnnamedObjects = false;
  private isFinishing = false;

  constructor(
    private readonly dependencies: ArchiveDependencies,
    private readonly member: ArchiveMember,
    cache: BlockCache,
    retention: TopicRetention,
  ) {
    const { clock, log } = dependencies;
    this.ownership = new Ownership(dependencies, () => member.elections());
    this.uploader = new Uploader(dependencies, this.ownership, (topics) => retention.longestKept(topics));
    this.backups = new BackupWriter(dependencies);
    this.expiry = new Expiry(dependencies, this.ownership, cache, retention, this.backups.kept);
    this.loop = new BackgroundLoop(clock, log, "Archiving", () => this.rounds.run(() => this.step()));
  }

  /** A segment has been sealed. */
  wake(): void {
    this.loop.wake();
  }

  /** Something other than the log has changed. */
  review(): void {
    this.reviewAtMs = 0;
    this.loop.wake();
  }

  /** A new master claims the archive afresh, so that the manifest names its election. */
  followRole(): void {
    if (this.member.isMaster()) void this.rounds.run(() => (this.ownership.isHeld = false));
    this.backups.followRole();
    this.retryAtMs = 0;
    this.review();
  }

  takeOver(): Promise<void> {
    return this.rounds.run(async () => {
      await this.ownership.takeOver();
      await this.backups.refresh();
      this.backups.followRole();
      this.dependencies.health.noteRound(null);
      this.retryAtMs = 0;
      this.review();
    });
  }

  /** Uploads what is left, even after a leader has stepped down. `onProgress` is called after each manifest. */
  async finish(onProgress: () => void): Promise<void> {
    this.isFinishing = true;
    this.backups.onProgress = onProgress;
    await this.loop.stop();
    await this.rounds.drained();
    if (this.member.isMaster()) await this.ownership.ensure();
    if (!this.ownership.isHeld) return;
    do onProgress();
    while (await this.uploader.uploadNext());
    if (!(await this.backups.run())) throw new Error("The store is not in a state that can be backed up.");
  }

  /** Returns when the next step is due. */
  private async step(): Promise<number> {
    const { store, clock, health, settings } = this.dependencies;
    const [nowMs, hadProblem] = [clock.monotonicMs(), health.problem !== null];
    const isBackupDue = this.member.isMaster() && this.backups.isDue;
    const isReview = nowMs >= this.reviewAtMs || hadProblem || isBackupDue || this.localDamage() !== undefined;
    if (nowMs < this.retryAtMs) return clock.nowMs() + Math.ceil(this.retryAtMs - nowMs);
    if (!isReview && !this.hasSealed()) return clock.nowMs() + Math.ceil(this.reviewAtMs - nowMs);
    if (isReview) this.reviewAtMs = nowMs + settings.cleanResourceInterval;
    try {
      const hasMore = await (this.member.isMaster() ? this.write(isReview) : this.watch());
      health.noteRound(null);
      if (hadProblem) store.local.reviewRetention();
      this.retryMs = FIRST_RETRY_MS;
      return clock.nowMs() + (hasMore ? 0 : FIRST_RETRY_MS);
    } catch (error) {
      // A stop cuts the round short, and reports for itself what the archive lacks.
      if (!this.isFinishing) this.noteFailure(asArchiveError(error));
      return clock.nowMs();
    }
  }

  private hasSealed(): boolean {
    const { store, catalog } = this.dependencies;
    const sealedAt = (catalog.manifest?.endLogOffset ?? Infinity) + store.geometry.segmentBytes;
    return this.member.isMaster() && store.positions().dispatched > sealedAt;
  }

  private noteFailure(error: ArchiveError): void {
    const { clock, health } = this.dependencies;
    health.noteRound(error);
    const isHopeless = error.kind === "bad-segment" || error.kind === "unsupported";
    const waitMs = health.outage ? Math.min(this.retryMs, OUTAGE_RETRY_MS) : this.retryMs;
    this.retryAtMs = clock.monotonicMs() + (isHopeless ? HOPELESS_RETRY_MS : waitMs);
    this.retryMs = Math.min(MAX_RETRY_MS, this.retryMs * 2);
  }

  private async watch(): Promise<boolean> {
    const { catalog, health, store } = this.dependencies;
    const newest = (await health.listManifests(catalog.manifest !== null)).at(-1);
    if (newest !== catalog.manifest?.sequence) {
      this.ownership.isHeld = false;
      if (newest !== undefined && store.status().state === "disk-full") await this.fetchManifest(newest);
    }
    await catalog.save();
    await this.backups.refresh();
    await this.recheckDamage();
    return false;
  }

  /** A full replica follows no master, so none sends it the manifest that would let it make room. */
  private async fetchManifest(sequence: number): Promise<void> {
    const { catalog, store, transfers } = this.dependencies;
    // The master may have removed it since it was listed.
    const manifest = await transfers.readManifest(sequence).catch(unlessDamaged);
    if (!manifest || !(await isOfThisLog(store, manifest))) return;
    catalog.adopt(manifest);
    await catalog.save();
    store.local.reviewRetention();
  }

  /** Returns whether it has more to do at once. */
  private async write(isReview: boolean): Promise<boolean> {
    const { ownership } = this;
    if ((isReview || !ownership.isHeld) && (await ownership.ensure())) this.hasUnnamedObjects = true;
    const hasUploaded = await this.upload().catch(async (error: unknown) => {
      // A full archive gets room only from this.
      this.hasUnnamedObjects = true;
      if (ownership.isHeld && asArchiveError(error).kind !== "unreachable") await this.tidy().catch(() => {});
      ownership.isHeld = false;
      throw error;
    });
    if (isReview) await this.tidy();
    if (isReview && this.backups.isDue) await this.backups.run();
    return hasUploaded || this.reviewAtMs === 0;
  }

  private async upload(): Promise<boolean> {
    const damaged = this.localDamage();
    if (damaged) await this.uploader.uploadAgain(damaged);
    this.hasUnnamedObjects ||= damaged !== undefined;
    const hasUploaded = await this.uploader.uploadNext();
    if (hasUploaded || damaged) this.dependencies.store.local.reviewRetention();
    return hasUploaded;
  }

  private async tidy(): Promise<void> {
    if (this.hasUnnamedObjects) await this.uploader.removeUnnamed();
    // After a claim, the backups are not yet known.
    if (this.hasUnnamedObjects) await this.backups.refresh();
    const { hasMore, hasDropped } = await this.expiry.run();
    if (hasMore) this.reviewAtMs = 0;
    this.hasUnnamedObjects = hasDropped;
    if (hasDropped) await this.uploader.removeUnnamed();
    this.hasUnnamedObjects = false;
    await this.recheckDamage();
  }

  private damagedSegments(): ArchivedSegment[] {
    const { catalog, health } = this.dependencies;
    if (health.damaged.size === 0) return [];
    return catalog.manifest?.segments.filter(({ name }) => health.damaged.has(name)) ?? [];
  }

  private localDamage(): ArchivedSegment | undefined {
    const minLogOffset = this.dependencies.store.local.minLogOffset();
    return this.member.isMaster() ? this.damagedSegments().find((it) => it.baseOffset >= minLogOffset) : undefined;
  }

  /** Somebody may have put the objects back. One segment in a round, since each is read whole. */
  private async recheckDamage(): Promise<void> {
    const { health, transfers, clock } = this.dependencies;
    const named = this.damagedSegments();
    for (const name of health.damaged.keys()) if (!named.some((it) => it.name === name)) health.damaged.delete(name);
    const isDue = ({ name }: ArchivedSegment) =>
      clock.monotonicMs() - health.damaged.get(name)!.foundAtMs >= RECHECK_DAMAGE_MS;
    const segment = named.find(isDue);
    if (!segment) return;
    const verifying = health.reading(segment, () => transfers.verifySegment(segment.name));
    await verifying.then(() => health.damaged.delete(segment.name)).catch(() => {});
  }
}
