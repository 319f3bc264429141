import type { FlushStatus } from "@/lib/broker-calls/store-health";
import type { Broker } from "../broker";

type Parts = Pick<Broker, "store" | "settings" | "clock">;

export function unflushedAgeMs({ store, clock }: Pick<Parts, "store" | "clock">): number {
  return Math.max(0, clock.nowMs() - (store.oldestUnflushedAtMs() ?? Infinity));
}

export interface ReplicaLags {
  bytes: number[];
  timesMs: number[];
}

/** A master that waits for replicas can still be the only copy: under failover it goes on without a slow one. */
function replicationOf({ store, settings }: Parts, lags: ReplicaLags): FlushStatus["replication"] {
  if (store.role === "slave") return "slave";
  if (lags.bytes.length === 0) return "none";
  if (settings.brokerRole !== "SYNC_MASTER" && settings.etcdEndpoints.length === 0) return "async";
  return Math.min(...lags.timesMs) > settings.slaveTimeout ? "behind" : "sync";
}

/** Bytes whose send is still waiting for a sync or a replica are not at risk: nobody has been promised them. */
export function flushStatus(parts: Parts, lags: ReplicaLags): FlushStatus {
  const { store, settings } = parts;
  const positions = store.positions();
  const { written, committed, flushed, min } = positions;
  const isSyncFlush = settings.flushDiskType === "SYNC_FLUSH";
  const replication = replicationOf(parts, lags);
  const nearest = Math.min(...lags.bytes);
  const onlyHereBytes = { none: written - min, async: nearest, behind: nearest, sync: 0, slave: 0 }[replication];
  const { syncLatency } = store.metrics;
  const percentileMs = (fraction: number) =>
    syncLatency.count > 0 ? (syncLatency.percentile(fraction) ?? 0) / 1000 : null;
  return {
    writePath: store.writePath,
    isSyncFlush,
    replication,
    replicas: lags.bytes.length,
    flushIntervalMs: settings.flushIntervalCommitLog,
    positions,
    unflushedAgeMs: unflushedAgeMs(parts),
    syncTimeMs: { count: syncLatency.count, p50: percentileMs(0.5), p99: percentileMs(0.99), max: percentileMs(1) },
    atRiskBytes: {
      processDies: isSyncFlush ? 0 : written - committed,
      powerFails: isSyncFlush ? 0 : written - flushed,
      diskDies: onlyHereBytes,
    },
  };
}
