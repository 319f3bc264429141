// A backup is one small object that names its parts. It exists only once they all do, and later backups share them.
import { z } from "zod";
import { storeState } from "@/server/store/files/state-file";
import { manifestSchema } from "./manifest";
import { FORMAT_VERSION } from "./packed-json";

export const BACKUPS_FOLDER = "backups";
export const BACKUP_PARTS_FOLDER = "backup-parts";
export const BACKUP_SUFFIX = ".json.gz";
export const FILE_PART_BYTES = 1024 * 1024;

export const backupKey = (name: string) => `${BACKUPS_FOLDER}/${name}${BACKUP_SUFFIX}`;
export const backupPartKey = (name: string) => `${BACKUP_PARTS_FOLDER}/${name}`;

/**
 * The sequence of the writer's manifest, which keeps two brokers apart as it does for segments, and a count of the
 * writer's own. Names sort in the order that they were made. A part's name starts with that of its first backup.
 */
export const backupName = (sequence: number, count: number) =>
  [sequence, count].map((number) => String(number).padStart(13, "0")).join("-");

const NAME = /^(\d{13})-\d{13}(-[a-z\d-]+)?$/;
export const isBackupName = (name: string) => NAME.test(name);
export const sequenceOfBackup = (name: string) => Number(NAME.exec(name)?.[1]);

/** Not a file of the broker's: the rest of what a restore needs, as `factsSchema`. */
export const FACTS_FILE = "facts.json";
export const STORE_FILES = "store/";
export const DATA_FILES = "data/";
/** What is backed up from the data folder. Anything else there is the operator's, such as a TLS key. */
export const DATA_FILE = /^(console\.db|cluster-[^/\\]+\.db|settings\.json|accounts\.json|namesrv\/kvConfig\.json)$/;
const STORE_FILE = /^store\/(config|gantry)\/(?!\.\.?$)[^/\\]+$/;

const count = z.int().min(0);
const name = z.string().regex(NAME);

/** A restore writes to this path, so it must stay inside the folders. */
const isKnownPath = (path: string) =>
  path === FACTS_FILE ||
  STORE_FILE.test(path) ||
  (path.startsWith(DATA_FILES) && DATA_FILE.test(path.slice(DATA_FILES.length)));

const fileSchema = z.object({
  path: z.string().refine(isKnownPath),
  sizeBytes: count,
  /** Each holds up to 1 MiB of the file, in gzip. The hash is of the file's bytes. */
  parts: z.array(z.object({ name, sha256: z.string() })),
});
export type BackupFile = z.infer<typeof fileSchema>;
export type FilePart = BackupFile["parts"][number];

/** Whole records of one segment, as they are in the log, and perhaps its end marker. */
const logPartSchema = z.object({
  name,
  fromLogOffset: count,
  /** After an end marker, this is the next segment's start. */
  toLogOffset: count,
  crc32: count,
  firstStoreTimestamp: z.number(),
  /** As `nextHead` in the manifest. Null, like `last`, for a lone end marker. */
  firstHead: count.nullable(),
  last: z.object({ logOffset: count, head: count }).nullable(),
});
export type LogPart = z.infer<typeof logPartSchema>;

export const backupSchema = z.object({
  version: z.literal(FORMAT_VERSION),
  name,
  /** Null for a one-off copy, which needs no manifest. */
  archiveId: z.string().nullable(),
  writerId: z.string(),
  takenAtMs: z.number(),
  segmentBytes: z.int().min(1),
  /** A restore puts the log on the disk from this segment on, for the scheduled messages that wait in it. */
  fromLogOffset: count,
  endLogOffset: count,
  /** The log that no archived segment held, up to `endLogOffset`. Only the newest backups keep these objects. */
  tail: z.array(logPartSchema),
  files: z.array(fileSchema),
  /** Such a file is here in its last readable version, if it had one. */
  unreadable: z.array(z.object({ file: z.string(), cause: z.string() })),
  /** The last backups of other histories of the log. They are kept whole. */
  setAside: z.array(name),
});
export type Backup = z.infer<typeof backupSchema>;

export const factsSchema = z.object({
  state: storeState,
  /** The manifest at that time, with only the number of its segments. */
  archive: manifestSchema
    .pick({ endLogOffset: true, nextHead: true, topics: true })
    .extend({ segmentCount: count })
    .nullable(),
});
export type BackupFacts = z.infer<typeof factsSchema>;

/** A log that has this record has all that the backup had. Null if the backup has no tail. */
export const lastRecordOf = ({ tail }: Backup) => tail.findLast(({ last }) => last)?.last ?? null;
