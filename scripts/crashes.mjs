// Bundles the crash simulation and runs it. docs/durability.md explains its options.
import { spawnSync } from "node:child_process";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";

const root = path.resolve(import.meta.dirname, "..");

export function bundleSimulation(plugins = []) {
  return build({
    absWorkingDir: root,
    entryPoints: ["server/broker/testing/crash/main.ts"],
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
    write: false,
    plugins,
  }).then(({ outputFiles }) => outputFiles[0].text);
}

export function runSimulation(bundle, args, stdio = ["pipe", "inherit", "inherit"]) {
  const options = { cwd: root, input: bundle, encoding: "utf8", stdio };
  return spawnSync(process.execPath, ["--input-type=module", "-", ...args], options);
}

if (import.meta.url === pathToFileURL(process.argv[1]).href) {
  process.exitCode = runSimulation(await bundleSimulation(), process.argv.slice(2)).status ?? 1;
}
