import type { Settings } from "../settings";
import { defaultSettings } from "../table";

/** Defaults, but with free ports, small files, and a capacity that does not depend on the machine's disk. */
export function testSettings(overrides: Partial<Settings> = {}): Settings {
  return {
    ...defaultSettings(),
    brokerName: "broker-a",
    listenPort: 0,
    namesrvListenPort: 0,
    grpcListenPort: 0,
    consolePort: 0,
    mappedFileSizeCommitLog: 8 * 1024 * 1024,
    mappedFileSizeConsumeQueue: 20_000,
    maxHashSlotNum: 1000,
    maxIndexNum: 20_000,
    storeCapacityBytes: 1024 ** 4,
    logLevel: "silent",
    ...overrides,
  };
}
