import type { UpstreamStatus } from "@/lib/broker-calls/replication";
import { errorMessage } from "@/server/base/errors";
import { Refusal } from "@/server/broker/refusal";
import { openSocket, type ClientOptions } from "@/server/protocol";
import { goDirect } from "@/server/protocol/direct-socket";
import { GANTRY_HEARTBEAT_MS, ReplicaRefusal } from "../notices";
import type { BrokerAddresses, Parts } from "../parts";
import { Loop } from "../waiting";
import { Wire, type Frame } from "../wire";
import { pollApacheMaster, type MasterRange } from "./apache-poller";
import { discardLog, greetApache, greetGantry, probe } from "./greeting";
import { LogReceiver } from "./log-receiver";
import { TableReceiver } from "./table-receiver";

const RETRY_MS = 500;
/** Asking the name servers for the master means registering with them, topics and all. */
const SEARCH_MS = 1000;
const REFUSED_RETRY_MS = 3000;
const RESYNC_CONTACT_MS = 30_000;

export interface SlaveOptions {
  findMaster(): Promise<BrokerAddresses | undefined> | BrokerAddresses | undefined;
  client: ClientOptions;
  /** Under failover, the newest epoch that etcd has shown. */
  knownEpoch?: () => number;
  /** Told what can no longer be rolled back, by a leader whose history this log is known to share. */
  onConfirmed(logOffset: number | null): void;
}

/** Follows a master, whichever that is, until it is stopped. */
export class Slave {
  private readonly loop: Loop;
  private readonly stopping = new AbortController();
  private wire: Wire | undefined;
  private following: Promise<void> = Promise.resolve();
  private resyncing: Promise<unknown> | undefined;
  private upstream: UpstreamStatus = {
    state: "connecting",
    cause: null,
    masterAddress: null,
    masterKind: null,
    lastContactAt: null,
    lagBytes: null,
    lackingBytes: 0,
  };
  private heardAtMs = 0;

  constructor(
    private readonly parts: Parts,
    private readonly options: SlaveOptions,
  ) {
    this.loop = new Loop(parts.clock, () => this.step());
    this.loop.hurry();
  }

  status(): UpstreamStatus {
    return { ...this.upstream };
  }

  /** Drops the present master, if any, and looks for one at once. */
  reconnect(cause: string): void {
    this.wire?.close(new Error(cause));
    this.loop.hurry();
  }

  /** Deletes the log and copies the master's afresh. Resolves with the bytes that were deleted. */
  async resync(): Promise<number> {
    const { store, clock, log } = this.parts;
    const { lastContactAt, state } = this.upstream;
    if (this.resyncing) throw new Refusal("busy", "A resync is already under way.");
    if (state === "segment-size") throw new Refusal("bad-request", `A resync cannot cure this. ${this.upstream.cause}`);
    const isMasterThere = state === "following" || state === "diverged" || state === "behind-retention";
    if (!isMasterThere || clock.nowMs() - (lastContactAt ?? 0) > RESYNC_CONTACT_MS) {
      throw new Refusal(
        "bad-request",
        "The master cannot be reached, so this may be the only copy of the log. Nothing was deleted.",
      );
    }
    const { min, written } = store.positions();
    this.wire?.close(new Error("A resync was asked for"));
    this.resyncing = this.following.catch(() => undefined).then(() => discardLog(this.parts));
    try {
      await this.resyncing;
    } finally {
      this.resyncing = undefined;
    }
    log.warn(`Deleted this slave's log (${written - min} bytes) to copy the master's afresh`);
    this.update({ state: "connecting", cause: null, lagBytes: null, lackingBytes: 0 });
    this.loop.hurry();
    return written - min;
  }

  /** No byte is taken from the moment of the call. It settles when nothing more will touch the store. */
  async stop(): Promise<void> {
    this.stopping.abort();
    this.wire?.close(new Error("Replication stopped"));
    await Promise.allSettled([this.loop.stop(), this.resyncing]);
  }

  private update(changes: Partial<UpstreamStatus>): void {
    Object.assign(this.upstream, changes);
  }

  private async step(): Promise<number> {
    if (this.resyncing) return RETRY_MS;
    try {
      await (this.following = this.followOnce());
      return SEARCH_MS;
    } catch (error) {
      if (this.stopping.signal.aborted || this.resyncing) return RETRY_MS;
      const problem = error instanceof ReplicaRefusal ? error.problem : null;
      const cause = errorMessage(error);
      const cure =
        problem === "diverged" || problem === "behind-retention"
          ? " Resync it from the console's Replication page."
          : "";
      if (cause !== this.upstream.cause)
        this.parts.log.warn(
          `Cannot follow the master ${this.upstream.masterAddress ?? "of this slave"}. ${cause}${cure}`,
        );
      this.update({ state: problem ?? "failing", cause });
      return problem ? REFUSED_RETRY_MS : RETRY_MS;
    }
  }

  private async followOnce(): Promise<void> {
    const { state, cause } = this.parts.store.status();
    if (state !== "writable") throw new Error(cause ?? "Its store cannot write.");
    const master = await this.options.findMaster();
    if (!master) return this.update({ state: "no-master", cause: null });
    this.update({ masterAddress: master.brokerAddr });
    if (this.upstream.state === "no-master") this.update({ state: "connecting" });
    const challenge = await this.withWire(master, async (wire) => {
      const answer = await probe(wire);
      this.update({ masterKind: answer ? "gantry" : "apache" });
      this.noteContact();
      if (answer) await this.followGantry(wire, answer.nonce);
      return answer;
    });
    if (challenge) return;
    if (this.options.knownEpoch) throw new Error("It is not a Gantry broker, so it cannot be the leader.");
    await this.withWire(master, (wire) => this.followApache(wire, master.brokerAddr));
  }

  private async withWire<Result>(master: BrokerAddresses, use: (wire: Wire) => Promise<Result>): Promise<Result> {
    const { clock, settings, store } = this.parts;
    const socket = await openSocket(master.haServerAddr, { signal: this.stopping.signal });
    const wire = (this.wire = new Wire(goDirect(socket), "slave"));
    this.heardAtMs = clock.monotonicMs();
    const watchdog = clock.every(GANTRY_HEARTBEAT_MS, () => {
      if (clock.monotonicMs() - this.heardAtMs <= settings.haHousekeepingInterval) return;
      wire.close(new Error(`Nothing was heard for ${settings.haHousekeepingInterval} ms`));
    });
    try {
      if (this.stopping.signal.aborted || this.resyncing) throw new Error("Replication stopped");
      store.dropPartialRecord();
      await store.flush();
      await store.saveSlaveRole();
      return await use(wire);
    } finally {
      watchdog.cancel();
      wire.close(new Error("The link ended"));
    }
  }

  private async followGantry(wire: Wire, nonce: string): Promise<void> {
    const { client, knownEpoch, onConfirmed } = this.options;
    const greeting = { credentials: client.credentials, knownEpoch: knownEpoch?.() };
    const { brokerAddr, startLogOffset } = await greetGantry(wire, nonce, this.parts, greeting);
    const log = new LogReceiver(wire, this.parts.store, startLogOffset);
    const tables = new TableReceiver(wire, this.parts);
    this.update({ masterAddress: brokerAddr });
    await this.receive(wire, log, GANTRY_HEARTBEAT_MS, (frame) => {
      if (frame.kind === "bytes") return appendAroundDeletions(frame.logOffset, frame.bytes, log, tables);
      if (frame.kind === "tables") return tables.receive(frame);
      if (frame.kind !== "progress") return;
      this.noteRange(frame);
      onConfirmed(frame.confirmedLogOffset);
    }).finally(() => tables.settled());
  }

  private async followApache(wire: Wire, brokerAddr: string): Promise<void> {
    const first = await greetApache(wire, this.parts);
    const log = new LogReceiver(wire, this.parts.store, 0);
    const take = (frame: Frame) => void (frame.kind === "bytes" && log.append(frame.logOffset, frame.bytes));
    const stopPolling = pollApacheMaster(brokerAddr, this.parts, this.options.client, (result) => {
      this.update({ cause: result instanceof Error ? result.message : null });
      if (!(result instanceof Error)) this.noteRange(result);
    });
    await this.receive(wire, log, this.parts.settings.haSendHeartbeatInterval, take, first).finally(stopPolling);
  }

  /** Runs a link that has been greeted, and rejects with the cause of its end. */
  private async receive(
    wire: Wire,
    log: LogReceiver,
    heartbeatMs: number,
    take: (frame: Frame) => void,
    first?: Frame,
  ): Promise<never> {
    const heartbeat = this.parts.clock.every(heartbeatMs, () => log.report());
    try {
      this.parts.log.info(
        `Following the master ${this.upstream.masterAddress} from log offset ${this.parts.store.replicatedOffset}`,
      );
      this.update({ state: "following", cause: null });
      if (first && wire.isOpen) take(first);
      log.reportProgress();
      wire.flow((frame) => {
        this.noteContact();
        take(frame);
      });
      throw await wire.closed;
    } finally {
      heartbeat.cancel();
      log.stop();
    }
  }

  private noteContact(): void {
    this.heardAtMs = this.parts.clock.monotonicMs();
    this.upstream.lastContactAt = this.parts.clock.nowMs();
  }

  private noteRange({ minLogOffset, endLogOffset }: MasterRange): void {
    const { min, written } = this.parts.store.positions();
    const lackingBytes = written > min ? Math.max(0, min - minLogOffset) : 0;
    if (lackingBytes > 0 && this.upstream.lackingBytes === 0 && this.upstream.masterKind === "apache") {
      this.parts.log.warn(
        `This slave lacks the first ${lackingBytes} bytes that its master retains: an Apache master sends an empty slave only its last segment. To have them, start the slave from a copy of the master's store.`,
      );
    }
    this.update({ lagBytes: Math.max(0, endLogOffset - Math.max(written, minLogOffset)), lackingBytes });
  }
}

/** A deletion must fall between the same two records as it did on the master. */
function appendAroundDeletions(logOffset: number, bytes: Buffer, log: LogReceiver, tables: TableReceiver): void {
  const cut = tables.nextDeletionLogOffset - logOffset;
  const isCut = cut > 0 && cut < bytes.length;
  log.append(logOffset, isCut ? bytes.subarray(0, cut) : bytes);
  tables.catchUp();
  if (isCut) appendAroundDeletions(logOffset + cut, bytes.subarray(cut), log, tables);
}
