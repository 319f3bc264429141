import { createHash } from "node:crypto";
import { crc32, gunzipSync, gzipSync } from "node:zlib";
import { errorMessage } from "@/server/base/errors";
import type { Disk } from "@/server/store/disk/disk";
import { objectBad, objectMissing } from "../errors";
import {
  type Backup,
  BACKUP_PARTS_FOLDER,
  BACKUP_SUFFIX,
  type BackupFile,
  backupKey,
  backupPartKey,
  BACKUPS_FOLDER,
  backupSchema,
  DATA_FILES,
  FILE_PART_BYTES,
  type FilePart,
  isBackupName,
  type LogPart,
} from "../format/backup-format";
import { packJson, unpackJson } from "../format/packed-json";
import type { ObjectStore } from "../objects/object-store";
import { putVerified } from "../transfer/part-writer";
import { listDataFiles, readDataFile } from "./data-files";
import { type LogUpload, uploadLogPart } from "./upload-log";

const sha256Of = (bytes: Uint8Array) => createHash("sha256").update(bytes).digest("base64url");

export interface FilesUpload {
  backupName: string;
  files: Map<string, Uint8Array>;
  dataDir: string | undefined;
  /** Their parts are in the storage, and are used again where the bytes are the same. */
  earlier: BackupFile[];
}

/** The work on a backup's bytes, as a part of `Transfers`. */
export function backupTransfers(objects: ObjectStore, disk: Disk) {
  async function required(key: string): Promise<Buffer> {
    const bytes = await objects.get(key);
    if (!bytes) throw objectMissing(key);
    return bytes;
  }

  async function uploadBackupFiles(upload: FilesUpload): Promise<Pick<Backup, "files" | "unreadable">> {
    const { backupName, dataDir, earlier } = upload;
    const stored = new Map(earlier.flatMap(({ parts }) => parts.map(({ sha256, name }) => [sha256, name] as const)));
    const [files, unreadable]: [Backup["files"], Backup["unreadable"]] = [[], []];
    async function add(path: string, bytes: Uint8Array): Promise<void> {
      const parts: FilePart[] = [];
      for (let at = 0; at < bytes.length; at += FILE_PART_BYTES) {
        const part = bytes.subarray(at, at + FILE_PART_BYTES);
        const sha256 = sha256Of(part);
        const name = stored.get(sha256) ?? `${backupName}-f${files.length}-${parts.length}`;
        if (!stored.has(sha256)) await putVerified(objects, backupPartKey(name), gzipSync(part, { level: 1 }));
        stored.set(sha256, name);
        parts.push({ name, sha256 });
      }
      files.push({ path, sizeBytes: bytes.length, parts });
    }
    for (const [path, bytes] of upload.files) await add(path, bytes);
    for (const file of dataDir ? listDataFiles(dataDir) : []) {
      // A damaged console.db must not keep the messages from being backed up.
      const bytes = await readDataFile(dataDir!, file).catch((error: unknown) => {
        unreadable.push({ file, cause: errorMessage(error) });
        files.push(...earlier.filter(({ path }) => path === DATA_FILES + file));
      });
      if (bytes) await add(DATA_FILES + file, bytes);
    }
    return { files, unreadable };
  }

  async function readFilePart({ name, sha256 }: FilePart): Promise<Buffer> {
    const key = backupPartKey(name);
    const packed = await required(key);
    let bytes: Buffer;
    try {
      bytes = gunzipSync(packed, { maxOutputLength: FILE_PART_BYTES });
    } catch {
      throw objectBad(key);
    }
    if (sha256Of(bytes) !== sha256) throw objectBad(key);
    return bytes;
  }

  async function readLogPart(part: LogPart): Promise<Uint8Array> {
    const bytes = await required(backupPartKey(part.name));
    if (crc32(bytes) !== part.crc32) throw objectBad(backupPartKey(part.name));
    return bytes;
  }

  return {
    uploadLogPart: (upload: LogUpload) => uploadLogPart(objects, disk, upload),
    readLogPart,
    uploadBackupFiles,
    async readBackupFile({ parts }: BackupFile): Promise<Uint8Array> {
      const read: Buffer[] = [];
      for (const part of parts) read.push(await readFilePart(part));
      return Buffer.concat(read);
    },
    /** These two throw unless the part is sound, and pass no bytes to the broker's thread. */
    checkLogPart: async (part: LogPart) => void (await readLogPart(part)),
    checkFilePart: async (part: FilePart) => void (await readFilePart(part)),
    listBackupParts: async () => (await objects.list(BACKUP_PARTS_FOLDER)).filter(isBackupName),
    removeBackupPart: (name: string) => objects.remove(backupPartKey(name)),

    /** Their names, oldest first. */
    listBackups: async () =>
      (await objects.list(BACKUPS_FOLDER))
        .flatMap((name) => (name.endsWith(BACKUP_SUFFIX) ? name.slice(0, -BACKUP_SUFFIX.length) : []))
        .filter(isBackupName)
        .sort(),
    async readBackup(name: string): Promise<Backup> {
      const backup = unpackJson(backupKey(name), await required(backupKey(name)), backupSchema);
      if (backup.name !== name) throw objectBad(backupKey(name));
      return backup;
    },
    writeBackup: (backup: Backup) => putVerified(objects, backupKey(backup.name), packJson(backup)),
    removeBackup: (name: string) => objects.remove(backupKey(name)),
  };
}
