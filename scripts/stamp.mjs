// Lets a step of the set-up be skipped while its inputs are unchanged.
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";

export const root = path.dirname(import.meta.dirname);

const isTestCode = (file) => /\.test\.tsx?$|[\\/]testing[\\/]/.test(file);

function filesOf(input) {
  const location = path.join(root, input);
  if (!existsSync(location)) return [];
  if (!statSync(location).isDirectory()) return [input];
  return readdirSync(location).flatMap((name) => filesOf(path.join(input, name)));
}

export function fingerprint(inputs) {
  const hash = createHash("sha256").update(`${process.versions.modules} ${process.platform} ${process.arch}`);
  for (const file of inputs.flatMap(filesOf).sort()) {
    if (!isTestCode(file)) hash.update(file).update(readFileSync(path.join(root, file)));
  }
  return hash.digest("hex");
}

export async function unlessCurrent(stampFile, inputs, step) {
  const stamp = path.join(root, stampFile);
  const current = fingerprint(inputs);
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === current) return;
  rmSync(stamp, { force: true });
  await step();
  writeFileSync(stamp, current);
}
