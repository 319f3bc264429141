import { randomUUID } from "node:crypto";
import type { ArchiveDependencies } from "../dependencies";
import { ArchiveError, isDamage, unlessDamaged } from "../errors";
import { type ArchiveWriterId, type Manifest, manifestKey } from "../format/manifest";
import { rewound } from "../format/manifest-changes";
import { FORMAT_VERSION } from "../format/packed-json";
import { commonLogEnd, headAt } from "./continuity";

/** Older manifests are of use only to a person who mends an archive by hand. */
const MANIFESTS_KEPT = 3;

/** A broker's place in its failover group. Without failover it has seen no election. */
export interface ElectionHistory {
  address: string;
  /** Oldest first. A leader's own is the last. */
  epochs: readonly { epoch: number; token: string }[];
}

const fenced = ({ brokerName, address }: ArchiveWriterId) =>
  new ArchiveError("fenced", `The broker ${brokerName} at ${address} has taken the archive over.`);

/** Two brokers raced, or an answer was lost. The next claim finds out which. */
export class LostRace extends ArchiveError {
  constructor() {
    super("unreachable", "The archive changed while this broker was writing to it.");
  }
}

/**
 * The right to change the archive. Manifests are numbered and never overwritten, so of two brokers that write the next
 * one, one fails. It then reads the winner's, and goes on only if it is the rightful successor.
 */
export class Ownership {
  /** This broker wrote the newest manifest, as far as it knows. */
  isHeld = false;
  private hasTestedStorage = false;
  /** As of the claim. A leader that steps down later learns of its successor's election, and must not sign with that. */
  private me!: ArchiveWriterId;

  constructor(
    private readonly dependencies: ArchiveDependencies,
    private readonly elections: () => ElectionHistory,
  ) {}

  /** Claims the archive, unless it is still this broker's. Returns whether it had to. */
  async ensure(): Promise<boolean> {
    const { catalog, health } = this.dependencies;
    const wasHeld = this.isHeld;
    this.me = this.identify();
    this.isHeld = false;
    await catalog.saveBeforeClaim();
    const newest = (await health.listManifests(catalog.manifest !== null)).at(-1);
    this.isHeld = wasHeld && newest === catalog.manifest?.sequence;
    if (this.isHeld) return false;
    const found = newest === undefined ? this.empty() : await this.rightfully(await this.read(newest));
    await this.write(this.withoutGap(found), newest);
    return true;
  }

  async commit(next: Manifest): Promise<void> {
    if (!this.isHeld) throw new LostRace();
    this.isHeld = false;
    // An archive that was emptied meanwhile must not get a manifest that names what it has lost.
    if ((await this.dependencies.health.listManifests(true)).at(-1) !== next.sequence) throw new LostRace();
    await this.write(next, next.sequence);
  }

  /** An admin's decision that this log is the true one. What the archive has of another is set aside, not deleted. */
  async takeOver(): Promise<void> {
    const { catalog, health, store, transfers } = this.dependencies;
    this.isHeld = false;
    this.me = this.identify();
    const own = catalog.manifest;
    const newest = (await health.listManifests(false)).at(-1);
    const found = newest === undefined ? null : await transfers.readManifest(newest).catch(unlessDamaged);
    if (found) await this.requireOurs(found);
    const foundEnd = found && (await commonLogEnd(store, found));
    const base = (foundEnd === null ? null : found) ?? (newest === undefined ? null : own) ?? this.empty();
    const end = foundEnd ?? (await commonLogEnd(store, base)) ?? store.local.minLogOffset();
    const next = await rewound(base, Math.min(end, base.endLogOffset), (topic, queueId) =>
      store.local.reads.offsetAtLogOffset(topic, queueId, end),
    );
    const kept = new Set(next.segments.map(({ name }) => name));
    const setAside = (await transfers.listSegments()).filter((name) => !kept.has(name));
    const archiveId = own?.archiveId ?? next.archiveId;
    const sequence = Math.max(newest ?? 0, own?.sequence ?? 0);
    await this.write({ ...this.withoutGap(next), archiveId, sequence, setAside }, newest);
  }

  private identify(): ArchiveWriterId {
    const { catalog, settings } = this.dependencies;
    const { address, epochs } = this.elections();
    const { epoch = 0, token = "" } = epochs.at(-1) ?? {};
    return { id: catalog.writerId, brokerName: settings.brokerName, address, epoch, token };
  }

  private empty(): Manifest {
    const { store } = this.dependencies;
    return {
      ...{ version: FORMAT_VERSION, archiveId: randomUUID(), sequence: 0, writtenAtMs: 0, writer: this.me },
      ...{ segmentBytes: store.geometry.segmentBytes, endLogOffset: store.local.minLogOffset(), nextHead: null },
      ...{ segments: [], topics: [], setAside: [] },
    };
  }

  /** The store's copy stands in for a damaged manifest, and for the one that the store was restored from. */
  private async read(sequence: number): Promise<Manifest> {
    const { catalog, transfers } = this.dependencies;
    try {
      const found = await transfers.readManifest(sequence);
      const own = catalog.manifest;
      return own?.isRestored && own.sequence === sequence && own.archiveId === found.archiveId ? own : found;
    } catch (error) {
      if (isDamage(error) && catalog.manifest?.sequence === sequence) return catalog.manifest;
      throw error;
    }
  }

  private async requireOurs({ archiveId, writer, endLogOffset, nextHead, segmentBytes }: Manifest): Promise<void> {
    const { catalog, store } = this.dependencies;
    const isKnown =
      archiveId === catalog.manifest?.archiveId ||
      writer.id === catalog.writerId ||
      this.elections().epochs.some(({ token }) => token === writer.token) ||
      (nextHead !== null && nextHead === (await headAt(store, endLogOffset)));
    if (isKnown && segmentBytes === store.geometry.segmentBytes) return;
    throw new ArchiveError(
      "foreign",
      `The archive belongs to another broker, ${writer.brokerName} at ${writer.address}. Give this one an archiveUrl of its own.`,
    );
  }

  /** Throws unless this broker may go on from the manifest. */
  private async rightfully(found: Manifest): Promise<Manifest> {
    const { catalog, store } = this.dependencies;
    await this.requireOurs(found);
    const [me, last, known] = [this.me, found.writer, catalog.manifest];
    // Without elections, a successor is a broker that had learnt of the last writer: its replica, or its restored copy.
    const isSuccessor =
      me.epoch > 0
        ? me.epoch > last.epoch || me.token === last.token
        : last.id === me.id || last.id === (known?.writer.id ?? last.id);
    if (!isSuccessor || last.brokerName !== me.brokerName) throw fenced(last);
    if (known?.archiveId === found.archiveId && found.sequence < known.sequence) {
      throw new ArchiveError("damaged", `The archive has lost ${manifestKey(known.sequence)}.`);
    }
    const { endLogOffset, nextHead } = found;
    const continues =
      endLogOffset < store.local.minLogOffset() ||
      (nextHead === null
        ? endLogOffset <= store.positions().written
        : nextHead === (await headAt(store, endLogOffset)));
    if (continues) return found;
    throw new ArchiveError(
      "diverged",
      `This log does not continue the archive's, which ends at offset ${endLogOffset}.`,
    );
  }

  /** Segments can have been deleted while the broker ran without `archiveUrl`. */
  private withoutGap(manifest: Manifest): Manifest {
    const { store, log } = this.dependencies;
    const endLogOffset = store.local.minLogOffset();
    if (manifest.endLogOffset >= endLogOffset) return manifest;
    log.warn(`The log from offset ${manifest.endLogOffset} to ${endLogOffset} was deleted without being archived.`);
    return { ...manifest, endLogOffset, nextHead: null };
  }

  private async write({ isRestored, ...content }: Manifest, previous: number | undefined): Promise<void> {
    const { catalog, health, transfers, clock } = this.dependencies;
    const next = { ...content, sequence: content.sequence + 1, writtenAtMs: clock.nowMs(), writer: this.me };
    if (!(await transfers.createManifest(next))) throw new LostRace();
    // After a long pause the sequence can be free only because its manifest has been removed again.
    const sequences = await health.listManifests(true);
    if (sequences.at(-1) !== next.sequence || sequences.at(-2) !== previous) throw new LostRace();
    if (!this.hasTestedStorage && (await transfers.createManifest(next))) {
      throw new ArchiveError("unsupported", "The storage ignores If-None-Match, so it cannot keep two brokers apart.");
    }
    this.hasTestedStorage = this.isHeld = true;
    catalog.adopt(next);
    await catalog.save();
    for (const sequence of sequences.slice(0, -MANIFESTS_KEPT)) await transfers.removeManifest(sequence);
  }
}
