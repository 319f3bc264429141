import type { MetricSample, Reading, Readings } from "@/lib/broker-calls/metrics";
import type { FlushStatus, Recovery } from "@/lib/broker-calls/store-health";
import type { Disk } from "@/server/store/disk/disk";
import type { Broker } from "../broker";
import { flushStatus } from "./flush-status";
import { LogView } from "./log-view";
import { brokerReadings } from "./readings";
import { RetentionView } from "./retention-view";

/** What the console's Store pages and its metric history ask of a broker. */
export class StoreView {
  readonly log: LogView;
  readonly retention: RetentionView;
  /** Parts outside the broker, such as replication, add their figures here. */
  readonly metricSources: (() => Readings)[] = [];

  constructor(
    private readonly broker: Broker,
    disk: Disk,
  ) {
    this.log = new LogView(broker, disk);
    this.retention = new RetentionView(broker);
  }

  async metrics(): Promise<MetricSample> {
    const readings = { ...(await brokerReadings(this.broker)), ...this.outsideReadings() };
    return { startedAt: this.broker.traffic.startedAtMs, readings };
  }

  flush(): FlushStatus {
    const { replicaLagBytes = [], replicaLagTime = [] } = this.outsideReadings();
    const values = (readings: Reading[]) => readings.map(([, value]) => Number(value));
    return flushStatus(this.broker, { bytes: values(replicaLagBytes), timesMs: values(replicaLagTime) });
  }

  recovery(): Recovery {
    const { store } = this.broker;
    const { state, cause, faults } = store.status();
    return { directory: store.directory, state, cause, faults: [...faults], reports: store.recoveryReports() };
  }

  async stop(): Promise<void> {
    await Promise.all([this.log.stop(), this.retention.stop()]);
  }

  private outsideReadings(): Readings {
    return this.metricSources.reduce<Readings>((all, source) => ({ ...all, ...source() }), {});
  }
}
