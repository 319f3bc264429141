import { createHash } from "node:crypto";
import { join } from "node:path";
import type { Disk } from "../disk/disk";
import { readWholeFile } from "../disk/files";
import { systemDisk } from "../disk/system-disk";

/** Every file under a folder, by its name within it, in order. */
export function listFiles(directory: string, disk: Disk = systemDisk()): string[] {
  return disk.list(directory).flatMap(({ name, isDirectory }) => {
    return isDirectory ? listFiles(join(directory, name), disk).map((file) => `${name}/${file}`) : name;
  });
}

export function fingerprint(directory: string, disk: Disk = systemDisk()): Record<string, string> {
  const hash = (file: string) =>
    createHash("sha1")
      .update(readWholeFile(disk, join(directory, file))!)
      .digest("hex");
  return Object.fromEntries(listFiles(directory, disk).map((file) => [file, hash(file)]));
}

export function overwrite(disk: Disk, path: string, position: number, bytes: Buffer): void {
  const file = disk.open(path, "write");
  file.writeSync(bytes, position);
  file.close();
}

export function flipBit(disk: Disk, path: string, position: number, bit = 0): void {
  overwrite(disk, path, position, Buffer.of(readWholeFile(disk, path)![position]! ^ (1 << bit)));
}

export function cutFile(disk: Disk, path: string, sizeBytes: number): void {
  const file = disk.open(path, "write");
  file.resize(sizeBytes);
  file.close();
}
