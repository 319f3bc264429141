import type { ArchiveDependencies } from "../dependencies";
import { unlessDamaged } from "../errors";
import { type Backup, sequenceOfBackup } from "../format/backup-format";
import type { ArchivedSegment, Manifest } from "../format/manifest";

const HOUR_MS = 3_600_000;
/** With its tail too, so that a restore has one to fall back on. */
const NEWEST_KEPT = 2;

/** Where the unbroken run of segments that ends at the manifest's end starts. */
export function unbrokenFrom({ segments, segmentBytes, endLogOffset }: Manifest): number {
  let from = endLogOffset;
  for (let index = segments.length - 1; segments[index]?.baseOffset === from - segmentBytes; index--)
    from -= segmentBytes;
  return from;
}

/** The backups in the archive, and which of them stay. */
export class KeptBackups {
  /** Of this archive, oldest first. */
  own: Backup[] = [];
  /** Null stands for one that cannot be read. */
  private listed = new Map<string, Backup | null>();

  constructor(private readonly dependencies: ArchiveDependencies) {}

  get newest(): Backup | undefined {
    return this.own.at(-1);
  }

  get oldest(): Backup | undefined {
    return this.own.find(({ name }) => !this.newest?.setAside.includes(name));
  }

  /** A backup never changes, so each is read once. */
  async refresh(): Promise<void> {
    const { transfers, catalog } = this.dependencies;
    const names = await transfers.listBackups();
    for (const name of names) {
      if (!this.listed.has(name)) this.listed.set(name, await transfers.readBackup(name).catch(unlessDamaged));
    }
    this.listed = new Map(names.map((name) => [name, this.listed.get(name) ?? null]));
    this.own = [...this.listed.values()].flatMap((it) =>
      it && it.archiveId === catalog.manifest?.archiveId ? it : [],
    );
  }

  add(backup: Backup): void {
    this.listed.set(backup.name, backup);
    this.own.push(backup);
  }

  /**
   * The newest backup keeps every segment that a restore would fetch. Older ones keep none against a topic's retention,
   * but they do keep those that hold only scheduled messages.
   */
  needs({ baseOffset, neededBy }: ArchivedSegment): boolean {
    return baseOffset >= ((neededBy === null ? this.oldest : this.newest)?.fromLogOffset ?? Infinity);
  }

  /** Call it after `refresh`, and never during a backup. Like the uploader, it leaves a later writer's objects alone. */
  async sweep(storedParts: Iterable<string>): Promise<void> {
    const { transfers, catalog } = this.dependencies;
    const { sequence, archiveId } = catalog.manifest!;
    if ([...this.listed.keys()].some((name) => sequenceOfBackup(name) > sequence)) return;
    const whole = new Set([...this.own.slice(-NEWEST_KEPT).map(({ name }) => name), ...(this.newest?.setAside ?? [])]);
    const kept = new Set([...whole, ...this.thinned()]);
    const used = new Set<string>();
    for (const [name, backup] of this.listed) {
      // One that cannot be read may be the newest, and a person may yet mend it.
      if (!backup && name > (this.newest?.name ?? "")) return;
      const isForeign = backup !== null && backup.archiveId !== archiveId;
      if (!backup || !(isForeign || kept.has(name))) {
        await transfers.removeBackup(name);
        this.listed.delete(name);
        this.own = this.own.filter((it) => it !== backup);
        continue;
      }
      const tail = isForeign || whole.has(name) ? backup.tail : [];
      for (const part of [...tail, ...backup.files.flatMap(({ parts }) => parts)]) used.add(part.name);
    }
    for (const name of storedParts) {
      if (!used.has(name) && sequenceOfBackup(name) <= sequence) await transfers.removeBackupPart(name);
    }
  }

  /** All of the last hour, then the last of each hour, back to the one that was the newest at the retention's start. */
  private thinned(): string[] {
    const { catalog, settings, clock } = this.dependencies;
    const { segments, segmentBytes, endLogOffset } = catalog.manifest!;
    const archived = new Set(segments.map(({ baseOffset }) => baseOffset));
    const hasItsSegments = (backup: Backup) => {
      for (let at = backup.fromLogOffset; at < Math.min(endLogOffset, backup.endLogOffset); at += segmentBytes)
        if (!archived.has(at)) return false;
      return true;
    };
    const nowMs = clock.nowMs();
    const hourOf = ({ takenAtMs }: Backup) => Math.floor(takenAtMs / HOUR_MS);
    const isKept = (backup: Backup, next: Backup) =>
      next.takenAtMs > nowMs - settings.archiveBackupReservedTime * HOUR_MS &&
      (next.takenAtMs > nowMs - HOUR_MS || hourOf(next) !== hourOf(backup)) &&
      hasItsSegments(backup);
    return this.own.filter((it, index) => isKept(it, this.own[index + 1] ?? it)).map(({ name }) => name);
  }
}
