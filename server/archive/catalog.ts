import { randomUUID } from "node:crypto";
import { z } from "zod";
import { Emitter } from "@/server/base/emitter";
import { isBrokerOnlyTopic } from "@/server/broker/metadata/names";
import { isOutOfSpace } from "@/server/store/files/durable";
import type { Store } from "@/server/store/store";
import { CATALOG_FILE } from "./catalog-file";
import {
  type ArchivedQueue,
  type ArchivedSegment,
  type ArchivedTopic,
  type Manifest,
  manifestSchema,
} from "./format/manifest";

const catalogFileSchema = z.object({
  version: z.literal(1),
  writerId: z.string(),
  /** Of the folder that `writerId` belongs to. */
  fingerprint: z.string(),
  manifest: manifestSchema.nullable(),
  /** Where the log began at the store's first claim. It stands in for a first manifest that could not be saved. */
  claimedFromLogOffset: z.number().optional(),
});
export type CatalogFile = z.infer<typeof catalogFileSchema>;

/** Scheduled and half messages are copied forward while they wait, so the archive never has to serve them. */
export const isArchivedTopic = (topic: string) => !isBrokerOnlyTopic(topic);

/** The first index that passes a test which never fails again once it has passed, or the length. */
export function firstIndexWhere<Item>(items: readonly Item[], test: (item: Item) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (test(items[middle]!)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The store's copy of the newest manifest that it knows. With it, a broker starts while the archive is down. */
export class Catalog {
  /** Called just before a manifest takes effect. A listener may return what is to be done just after. */
  readonly changing = new Emitter<[next: Manifest], (() => void) | void>();
  readonly writerId: string;
  manifest: Manifest | null = null;
  private saved: Manifest | null | undefined;
  private savedEndLogOffset: number;
  private claimedFromLogOffset: number | undefined;
  private topics = new Map<string, { topic: ArchivedTopic; queues: Map<number, ArchivedQueue> }>();

  /** A copy of a store's folder has another fingerprint, and so becomes another writer. */
  constructor(
    private readonly store: Pick<Store, "local" | "geometry" | "loadMetadata" | "saveMetadata">,
    private readonly fingerprint: string,
  ) {
    const file = store.loadMetadata(CATALOG_FILE, (text) => catalogFileSchema.parse(JSON.parse(text))).value;
    const isOwn = file?.fingerprint === fingerprint;
    this.writerId = isOwn ? file.writerId : randomUUID();
    if (file?.manifest) this.index(file.manifest);
    this.claimedFromLogOffset = file?.claimedFromLogOffset;
    if (isOwn) this.saved = this.manifest;
    this.savedEndLogOffset = this.manifest?.endLogOffset ?? 0;
  }

  /** The log before this is archived, and the store will know so after a crash too. */
  get safeLogOffset(): number {
    return Math.min(this.savedEndLogOffset, this.manifest?.endLogOffset ?? 0);
  }

  /** Segments have left the disk of which this copy knows nothing. Only the archive can say what became of them. */
  get isStale(): boolean {
    return (this.manifest?.endLogOffset ?? this.claimedFromLogOffset ?? Infinity) < this.store.local.minLogOffset();
  }

  /** Takes effect at once. An older manifest of the same archive is ignored. */
  adopt(next: Manifest): void {
    if (next.archiveId === this.manifest?.archiveId && next.sequence <= this.manifest.sequence) return;
    const afterwards = this.changing.listeners.map((listener) => listener(next));
    this.index(next);
    for (const action of afterwards) action?.();
  }

  /** The writer's id must outlast a crash that follows its first use, and so must the fact that it may have archived. */
  saveBeforeClaim(): Promise<void> {
    if (!this.manifest && this.claimedFromLogOffset === undefined) {
      this.claimedFromLogOffset = this.store.local.minLogOffset();
      this.saved = undefined;
    }
    return this.save();
  }

  /** Does nothing if the file is up to date. */
  async save(): Promise<void> {
    const { manifest, writerId, fingerprint, claimedFromLogOffset } = this;
    if (manifest === this.saved) return;
    const file: CatalogFile = { version: 1, writerId, fingerprint, manifest, claimedFromLogOffset };
    try {
      await this.store.saveMetadata(CATALOG_FILE, JSON.stringify(file));
      this.saved = manifest;
    } catch (error) {
      // Only a cleanup can make room for the file. A crash before the next save leaves it stale.
      if (!isOutOfSpace(error) || !manifest) throw error;
    }
    this.savedEndLogOffset = manifest?.endLogOffset ?? 0;
  }

  /** Undefined as soon as the topic is deleted, before any manifest says so. */
  topic(name: string): ArchivedTopic | undefined {
    return this.live(name)?.topic;
  }

  queue(topic: string, queueId: number): ArchivedQueue | undefined {
    return this.live(topic)?.queues.get(queueId);
  }

  /** The segments that have left the disk and overlap a range of the log, oldest first. */
  remoteSegments(fromLogOffset = 0, toLogOffset = Infinity): ArchivedSegment[] {
    return this.manifest?.segments.slice(...this.remoteIndexes(fromLogOffset, toLogOffset)) ?? [];
  }

  /** The same, as indexes into the manifest's list. */
  remoteIndexes(fromLogOffset: number, toLogOffset: number): [from: number, to: number] {
    const segments = this.manifest?.segments ?? [];
    const { segmentBytes } = this.store.geometry;
    const end = Math.min(toLogOffset, this.store.local.minLogOffset());
    const from = firstIndexWhere(segments, ({ baseOffset }) => baseOffset + segmentBytes > fromLogOffset);
    return [
      from,
      Math.max(
        from,
        firstIndexWhere(segments, ({ baseOffset }) => baseOffset >= end),
      ),
    ];
  }

  /** On the disk too, or not. */
  segmentAt(logOffset: number): ArchivedSegment | undefined {
    const segments = this.manifest?.segments ?? [];
    const baseOffset = logOffset - (logOffset % this.store.geometry.segmentBytes);
    const segment = segments[firstIndexWhere(segments, (each) => each.baseOffset >= baseOffset)];
    return segment?.baseOffset === baseOffset ? segment : undefined;
  }

  private live(name: string) {
    const known = this.topics.get(name);
    return known && this.store.local.deletedBefore(name) <= known.topic.deletedBefore ? known : undefined;
  }

  private index(manifest: Manifest): void {
    const before = this.topics;
    this.manifest = manifest;
    this.topics = new Map();
    for (const topic of manifest.topics) {
      const known = before.get(topic.topic);
      const queues = known?.topic === topic ? known.queues : new Map(topic.queues.map((it) => [it.queueId, it]));
      this.topics.set(topic.topic, { topic, queues });
    }
  }
}
