import type { Disk } from "./disk";

/** Null when the file is missing. */
export function readWholeFile(disk: Disk, path: string): Buffer | null {
  if (disk.stat(path) === null) return null;
  const file = disk.open(path, "read");
  try {
    const bytes = Buffer.allocUnsafe(file.size());
    return bytes.subarray(0, file.readSync(bytes, 0));
  } finally {
    file.close();
  }
}

/** Overwrites in place and syncs. A crash meanwhile can leave any mix of old and new bytes. */
export async function writeWholeFile(disk: Disk, path: string, bytes: Buffer): Promise<void> {
  const file = disk.open(path, "create");
  try {
    await file.write(bytes, 0);
    file.resize(bytes.length);
    await file.sync();
  } finally {
    file.close();
  }
}
