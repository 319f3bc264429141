import { dirname } from "node:path";
import type { SegmentInfo } from "@/server/store/store";
import { isArchivedTopic } from "../catalog";
import type { ArchiveDependencies } from "../dependencies";
import { ArchiveError } from "../errors";
import { type ArchivedSegment, type Manifest, segmentName, sequenceOfSegment } from "../format/manifest";
import { withoutDeletedTopics, withSegment } from "../format/manifest-changes";
import type { SegmentUpload } from "../transfer/upload-segment";
import { headAt } from "./continuity";
import type { Ownership } from "./ownership";

/** Small segments that wait together share a manifest, for this long. */
const BATCH_MS = 250;

/** Moves sealed segments into the archive, and removes the objects that no manifest names. */
export class Uploader {
  bytesPerSecond: number | null = null;
  /** Since the start. */
  uploadedBytes = 0;
  /** By name: when this process last read the whole segment back. The oldest is first. */
  readonly verifiedAtMs = new Map<string, number>();

  constructor(
    private readonly dependencies: ArchiveDependencies,
    private readonly ownership: Ownership,
    private readonly longestKept: (topics: string[]) => string | null,
  ) {}

  /** Archives the next segments. Returns whether there were any. */
  async uploadNext(): Promise<boolean> {
    const { store, catalog, clock } = this.dependencies;
    const { segmentBytes } = store.geometry;
    const before = catalog.manifest!;
    const { flushed, dispatched } = store.positions();
    if (dispatched <= before.endLogOffset + segmentBytes) return false;
    if (flushed < dispatched) await store.flush();
    const segments = await store.segments();
    const [settled, deletions, queueStarts] = [
      store.local.settledLogOffset(),
      store.topicDeletions(),
      this.queueStarts(),
    ];
    // The record after a segment must be settled too, since it vouches for the segment.
    const ready = segments.filter(
      (it) => it.baseOffset >= before.endLogOffset && it.baseOffset + segmentBytes < (settled ?? 0),
    );
    if (ready[0]?.baseOffset !== before.endLogOffset) return false;
    const startMs = clock.monotonicMs();
    let next = withoutDeletedTopics(before, deletions);
    for (const local of ready) {
      const { segment, runs } = await this.upload(local, queueStarts, endsOf(next));
      next = withSegment(next, segment, runs, deletions);
      if (clock.monotonicMs() - startMs >= BATCH_MS) break;
    }
    await store.local.saveSyncedOffset();
    await this.ownership.commit(next);
    const elapsedMs = Math.max(1, clock.monotonicMs() - startMs);
    this.bytesPerSecond = ((next.endLogOffset - before.endLogOffset) * 1000) / elapsedMs;
    return true;
  }

  /** Replaces a damaged segment that is still on the disk. */
  async uploadAgain(damaged: ArchivedSegment): Promise<void> {
    const { store, catalog, health, log } = this.dependencies;
    const { baseOffset } = damaged;
    const local = (await store.segments()).find((it) => it.baseOffset === baseOffset);
    const before = catalog.manifest!;
    if (!local || store.local.settledLogOffset() === null) return;
    const queueStarts = this.queueStarts();
    const ends = endsOf(before);
    for (const end of ends) end[2] = await store.local.reads.offsetAtLogOffset(end[0], end[1], baseOffset);
    const { segment } = await this.upload(local, queueStarts, ends);
    const segments = before.segments.map((it) => (it.name === damaged.name ? segment : it));
    await this.ownership.commit({ ...before, segments });
    health.damaged.delete(damaged.name);
    log.info(`The archive's segment at offset ${baseOffset} was damaged, and has been uploaded again.`);
  }

  /**
   * A later owner uploads under a higher sequence, so even a deposed broker removes nothing of its work. After a failed
   * upload, claim the archive again before the next one: a removal that timed out may still hit the old name.
   */
  async removeUnnamed(): Promise<void> {
    const { catalog, transfers } = this.dependencies;
    const { segments, setAside, sequence } = catalog.manifest!;
    const named = new Set([...segments.map(({ name }) => name), ...setAside]);
    for (const name of await transfers.listSegments()) {
      if (!named.has(name) && sequenceOfSegment(name)! <= sequence) await transfers.removeSegment(name);
    }
  }

  private queueStarts() {
    return this.dependencies.store.local.queueStarts().filter(({ topic }) => isArchivedTopic(topic));
  }

  private async upload(
    local: SegmentInfo,
    queueStarts: SegmentUpload["queueStarts"],
    queueEnds: SegmentUpload["queueEnds"],
  ) {
    const { store, catalog, transfers, settings, clock } = this.dependencies;
    const { baseOffset, sizeBytes, path } = local;
    const name = segmentName(baseOffset, catalog.manifest!.sequence);
    const place = { name, baseOffset, logDirectory: dirname(path), geometry: store.geometry };
    const { runs, ...uploaded } = await transfers
      .uploadSegment({ ...place, isIndexing: settings.messageIndexEnable, queueStarts, queueEnds })
      .catch(async (error: unknown) => {
        const logOffset = error instanceof ArchiveError ? error.logOffset : undefined;
        if (logOffset !== undefined) await store.faults.reportDamage([logOffset], "check");
        throw error;
      });
    if ((await headAt(store, baseOffset + sizeBytes)) !== uploaded.nextHead)
      throw new ArchiveError("unreachable", "The log was cut while a segment was being archived.");
    this.uploadedBytes += uploaded.sizeBytes;
    this.verifiedAtMs.set(name, clock.monotonicMs());
    const isCorrected = local.lastWriteMs !== null && local.lastWriteMs !== local.lastStoreTimestamp;
    const lastWriteMs = isCorrected ? Math.min(local.lastWriteMs!, clock.nowMs()) : uploaded.lastStoreTimestamp;
    const neededBy = this.longestKept(runs.map(({ topic }) => topic));
    return { segment: { name, baseOffset, ...uploaded, lastWriteMs, neededBy }, runs };
  }
}

function endsOf({ topics }: Manifest): SegmentUpload["queueEnds"] {
  return topics.flatMap(({ topic, queues }) =>
    queues
      .filter(({ minOffset, endOffset }) => minOffset < endOffset)
      .map(({ queueId, endOffset }): SegmentUpload["queueEnds"][number] => [topic, queueId, endOffset]),
  );
}
