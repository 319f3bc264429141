// The package's public API. All that is exported here must keep working in every later release.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import type { Assignment } from "@/server/config/assignments";
import { resolveConfiguration } from "@/server/config/resolve";
import { launch } from "./launch";
import type { Gantry, GantryOptions, startGantry as declared } from "./public-types";
import { StopList } from "./stop-list";

export type { Gantry, GantryOptions };

const FREE_PORTS = { listenPort: 0, namesrvListenPort: 0, grpcListenPort: 0, consolePort: 0 };
const EMBEDDED_DEFAULTS = { ...FREE_PORTS, brokerName: "broker-a", logLevel: "warn" };
/** A throwaway broker must not refuse sends because a build machine's disk is 90% full. */
const TEMPORARY_DEFAULTS = { storeCapacityBytes: 16 * 1024 ** 3 };

function assignmentsOf(settings: NonNullable<GantryOptions["settings"]>, source: Assignment["source"]): Assignment[] {
  return Object.entries(settings).flatMap(([key, value]) =>
    value === undefined ? [] : { key, value: String(value), source, origin: "settings" },
  );
}

export const startGantry: typeof declared = (options = {}) =>
  StopList.starting(async (stops) => {
    const dataDir = options.dataDir ?? (await mkdtemp(path.join(tmpdir(), "gantry-")));
    if (options.dataDir === undefined) stops.add(() => rm(dataDir, { recursive: true, force: true }));
    const defaults = { ...EMBEDDED_DEFAULTS, ...(options.dataDir === undefined && TEMPORARY_DEFAULTS) };
    const assignments = [...assignmentsOf(defaults, "default"), ...assignmentsOf(options.settings ?? {}, "flag")];
    const configuration = resolveConfiguration(dataDir, assignments);
    for (const warning of configuration.warnings) process.emitWarning(warning, "GantryWarning");

    const console = options.console ? "own-thread" : "none";
    const running = await launch({
      configuration,
      mode: "broker-and-namesrv",
      topics: options.topics,
      console,
      adminPassword: options.adminPassword,
    });
    stops.add(() => running.stop());
    void running.died.then((error) => process.emitWarning(`The embedded Gantry died: ${error.stack}`, "GantryWarning"));

    const { namesrvAddr = "", brokerAddr = "", grpcAddr = "", consoleUrl, setupUrl } = running.info;
    const addresses = { namesrvAddr, brokerAddr, grpcAddr, consoleUrl, setupUrl: setupUrl ?? undefined };
    return { ...addresses, dataDir: configuration.dataDir, stop: stops.stop, [Symbol.asyncDispose]: stops.stop };
  });
