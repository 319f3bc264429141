import type { RawFinding } from "@/lib/api/findings";
import { type DiskStatus, diskStatusCall } from "@/lib/broker-calls/retention";
import { storePaths } from "@/lib/store-paths";
import type { AdminClient } from "../admin/admin-client";

const HOUR_MS = 3_600_000;
/** The forecast reaches further, but a five-minute rate says little about next week. */
const WARN_AHEAD_MS = 24 * HOUR_MS;
const GROUPS_WARNED_OF = 5;

export async function storeFindings({ admin }: { admin: AdminClient }): Promise<RawFinding[]> {
  const { results } = await admin.fanOut(async (broker) =>
    (await admin.supports(broker, diskStatusCall))
      ? admin.call(broker, diskStatusCall, { lossesWithinMs: WARN_AHEAD_MS })
      : null,
  );
  return results.flatMap(({ broker, value }) => (value ? diskFindings(broker.brokerName, value) : []));
}

export function diskFindings(broker: string, status: DiskStatus): RawFinding[] {
  const { nowMs, usage, policy, forecast } = status;
  const findings: RawFinding[] = [];
  const isSoon = (atMs: number | null | undefined): atMs is number => atMs != null && atMs - nowMs < WARN_AHEAD_MS;
  const timeTo = (atMs: number) => Math.max(1000, Math.round((atMs - nowMs) / 1000) * 1000);
  const add = (kind: string, severity: RawFinding["severity"], values: RawFinding["values"]) =>
    findings.push({
      kind: `disk.findings.${kind}`,
      severity,
      href: storePaths({ broker }).disk,
      values: { broker, ...values },
    });
  const usedRatio = usage.usedBytes / usage.capacityBytes;
  const promisedMs = policy.fileReservedTime * HOUR_MS;

  const refusedAt = forecast.watermarks.find(({ name, isPassed }) => name === "refuse" && !isPassed)?.reachedAt;
  if (status.state === "writable" && isSoon(refusedAt)) {
    add("fullSoon", refusedAt - nowMs < HOUR_MS ? "critical" : "warning", { usedRatio, inMs: timeTo(refusedAt) });
  }
  const forcedAt = forecast.nextSegments.find(({ trigger }) => trigger === "forced")?.deletedAt;
  if (status.isRetentionCut) add("cutShort", "warning", { promisedMs, retainedMs: status.retainedMs ?? 0 });
  else if (isSoon(forcedAt)) add("forcedSoon", "warning", { usedRatio, promisedMs, inMs: timeTo(forcedAt) });
  for (const { group, messages, firstAt } of forecast.losses
    .filter((loss) => isSoon(loss.firstAt))
    .slice(0, GROUPS_WARNED_OF)) {
    add("unreadLoss", firstAt - nowMs < HOUR_MS ? "critical" : "warning", { group, messages, inMs: timeTo(firstAt) });
  }
  return findings;
}
