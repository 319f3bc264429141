import type { ArchiveDependencies } from "../dependencies";
import { isDamage } from "../errors";
import { type Backup, FILE_PART_BYTES } from "../format/backup-format";
import { PART_BYTES } from "../format/segment-format";

/** A tail can be as long as a segment, which is too much to download for every backup. */
const BYTES_PER_BACKUP = 2 * PART_BYTES;

interface Check {
  sizeBytes: number;
  run(): Promise<unknown>;
}

/** Reads again, in turn, the objects that one backup hands on to the next, since the storage can damage them later. */
export class ReuseCheck {
  /** The name that has waited longest for its check comes first. */
  private readonly waiting = new Set<string>();
  private readonly damaged = new Set<string>();

  constructor(private readonly dependencies: Pick<ArchiveDependencies, "transfers" | "log">) {}

  /** The names that are known to be damaged, of the backup itself and of its parts. */
  async findDamaged(backup: Backup): Promise<ReadonlySet<string>> {
    const { waiting, damaged } = this;
    const checks = this.checksOf(backup);
    for (const names of [waiting, damaged]) for (const name of names) if (!checks.has(name)) names.delete(name);
    for (const name of checks.keys()) if (!damaged.has(name)) waiting.add(name);
    let readBytes = 0;
    for (const name of [...waiting]) {
      if (readBytes >= BYTES_PER_BACKUP) break;
      const check = checks.get(name)!;
      readBytes += check.sizeBytes;
      const isSound = await this.passes(check);
      waiting.delete(name);
      (isSound ? waiting : damaged).add(name);
    }
    return damaged;
  }

  private checksOf({ name, tail, files }: Backup): Map<string, Check> {
    const { transfers } = this.dependencies;
    const checks = new Map<string, Check>([[name, { sizeBytes: 0, run: () => transfers.readBackup(name) }]]);
    for (const { sizeBytes, parts } of files) {
      for (const part of parts)
        checks.set(part.name, {
          sizeBytes: Math.min(sizeBytes, FILE_PART_BYTES),
          run: () => transfers.checkFilePart(part),
        });
    }
    for (const part of tail)
      checks.set(part.name, {
        sizeBytes: part.toLogOffset - part.fromLogOffset,
        run: () => transfers.checkLogPart(part),
      });
    return checks;
  }

  private async passes(check: Check): Promise<boolean> {
    try {
      await check.run();
      return true;
    } catch (error) {
      if (!isDamage(error)) throw error;
      this.dependencies.log.warn(`${error.message} The next backup will not need it, but earlier ones may.`);
      return false;
    }
  }
}
