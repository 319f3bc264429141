// Reads settings from the file, the environment and the flags. Each of these overrides the one before.
import { readFileSync, statSync } from "node:fs";
import { errorCode, errorMessage, GantryError } from "@/server/base/errors";
import { MIB } from "./define";
import { parseProperties } from "./properties";
import type { SettingSource } from "./settings";

export interface Assignment {
  key: string;
  value: string;
  source: SettingSource;
  /** Where a person finds it, such as "broker.conf line 3". */
  origin: string;
}

const MAX_FILE_BYTES = MIB;

function readSettingsFile(file: string): Buffer {
  try {
    const stats = statSync(file);
    if (stats.isDirectory()) throw new Error("it is a folder");
    if (stats.size > MAX_FILE_BYTES) throw new Error("it is larger than 1 MiB");
    return readFileSync(file);
  } catch (error) {
    const cause = errorCode(error) === "ENOENT" ? "it does not exist" : errorMessage(error);
    throw new GantryError("bad-setting", `Cannot read the settings file ${file}: ${cause}. Check the path after -c.`);
  }
}

export function fromFile(file: string): Assignment[] {
  const bytes = readSettingsFile(file);
  try {
    return parseProperties(bytes).map(({ line, ...rest }) => ({
      ...rest,
      source: "file",
      origin: `${file} line ${line}`,
    }));
  } catch (error) {
    throw new GantryError("bad-setting", `${file} ${errorMessage(error)}`);
  }
}

/** Variables named after a flag rather than after its setting. */
const FLAG_VARIABLES = new Map([
  ["GANTRY_HOST", "bindAddress"],
  ["GANTRY_PORT", "consolePort"],
  ["GANTRY_NAMESRV_PORT", "namesrvListenPort"],
]);
/** The commands for a running console read these, and are often used in the shell that starts, backs up or restores a broker. */
const CLIENT_VARIABLES = ["GANTRY_URL", "GANTRY_TOKEN", "GANTRY_CLUSTER"];
const NOT_SETTINGS = new Set(["GANTRY_ADMIN_PASSWORD", "GANTRY_DATA", "GANTRY_CONFIG", ...CLIENT_VARIABLES]);

export function fromEnvironment(environment: Record<string, string | undefined>): Assignment[] {
  return Object.entries(environment).flatMap(([name, value]) => {
    // Kubernetes describes a service named "gantry" in GANTRY_PORT=tcp://…, GANTRY_PORT_9880_TCP and GANTRY_SERVICE_*.
    // One named "gantry-ldap" gets GANTRY_LDAP_PORT and so on.
    const isServiceLink = /^GANTRY_SERVICE_|_SERVICE_(HOST|PORT)|_PORT_\d/.test(name) || value?.startsWith("tcp://");
    if (!name.startsWith("GANTRY_") || value === undefined || NOT_SETTINGS.has(name) || isServiceLink) return [];
    const key = FLAG_VARIABLES.get(name) ?? name.slice("GANTRY_".length);
    return { key, value, source: "environment" as const, origin: name };
  });
}

/** One `--set key=value`. */
export function fromSetFlag(text: string): Assignment {
  const separator = text.indexOf("=");
  if (separator < 1) throw new GantryError("bad-setting", "--set takes key=value, as in --set fileReservedTime=48.");
  return { key: text.slice(0, separator).trim(), value: text.slice(separator + 1), source: "flag", origin: "--set" };
}
