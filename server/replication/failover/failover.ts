import { randomUUID } from "node:crypto";
import type { FailoverStatus, ShownCopy } from "@/lib/broker-calls/replication";
import { Refusal } from "@/server/broker/refusal";
import { MASTER_ID } from "@/server/protocol";
import { withNewEpoch } from "../epochs";
import { canWrite, describeCopy, type LogSummary } from "../log-summary";
import type { ReplicationMode, ModeDependencies, MemberRole } from "../mode";
import { PollingLoop, until } from "../polling";
import { Slave } from "../slave/slave";
import { holdsMark, MarkWriter } from "./acknowledged-mark";
import { Election } from "./election";
import { enrol, removeMember } from "./enrolment";
import { EtcdGroupKeys, type GroupState, type GroupView } from "./group-keys";
import { HAND_OVER_STEP_MS, prepareSuccessor } from "./hand-over";
import { checkInvariants } from "./invariants";
import { notReplicated, LeaderAckPolicy } from "./leader-policy";
import { EtcdLease } from "./lease";
import { PollErrorLog } from "./poll-error-log";
import { GroupStateRecorder, hasForgotten, newestVersion } from "./state-recorder";
import type { LeaderClaim } from "./weigh-evidence";

const POLL_MS = 200;

interface Leadership {
  epoch: number;
  policy: LeaderAckPolicy;
  lease: EtcdLease;
  mark: MarkWriter;
  stopListening: () => void;
}

/** A member of a replica group whose leader is elected through etcd. It is a follower whenever it does not lead. */
export class Failover implements ReplicationMode {
  slave: Slave | undefined;
  private leadership: Leadership | undefined;
  private election: Election | undefined;
  private readonly keys: EtcdGroupKeys;
  private readonly loop: PollingLoop;
  private readonly recorder: GroupStateRecorder;
  private readonly pollErrors: PollErrorLog;
  private view: GroupView | undefined;
  private followerId: number | undefined;
  private hasJustLed = false;
  /** The epoch of a leader that lacks records which this log holds. */
  private disputedEpoch: number | undefined;
  private confirmed = 0;

  constructor(private readonly dependencies: ModeDependencies) {
    const { broker, clock, store } = dependencies;
    this.keys = new EtcdGroupKeys(dependencies.settings);
    this.loop = new PollingLoop(clock, () => this.poll());
    this.recorder = new GroupStateRecorder(dependencies);
    this.pollErrors = new PollErrorLog(dependencies.log);
    store.setVisibleLimit(this.confirmed);
    broker.role.followerId = dependencies.settings.brokerId || 1;
    broker.sender.diverters.unshift(() => this.requirePolicy().checkQuorum());
    broker.sender.replicaWait = (endLogOffset, done) =>
      this.leadership
        ? this.leadership.policy.replicaWait(endLogOffset, done)
        : done(notReplicated("This broker is no longer the leader."));
    broker.admin.waits.push(async () => this.requirePolicy().replicateTables());
    this.follow();
  }

  /** Settles after the first poll of etcd, so that a single broker is usually the leader when it reports ready. */
  async start(): Promise<void> {
    await this.poll();
    this.loop.runNow();
  }

  currentRole(): MemberRole {
    if (this.leadership?.policy.isLeading) return { role: "LEADER", brokerId: MASTER_ID, epoch: this.leadership.epoch };
    return { role: "FOLLOWER", brokerId: this.followerId };
  }

  status(): FailoverStatus {
    const { state, leader, members, acknowledged } = this.view ?? {};
    const all = [...(members?.values() ?? [])];
    const inSync = all.filter(({ memberId }) => state?.inSync.includes(memberId));
    return {
      epoch: state?.epoch ?? 0,
      leader: leader?.brokerAddr ?? null,
      members: all.map(({ brokerAddr }) => brokerAddr),
      inSync: inSync.map(({ brokerAddr }) => brokerAddr),
      minInSyncReplicas: this.dependencies.settings.minInSyncReplicas,
      etcdError: this.pollErrors.etcdError,
      waiting: this.election?.waiting ?? null,
      acknowledgedLogOffset: acknowledged?.logOffset ?? 0,
    };
  }

  /** Its log, as it describes it to the other members. */
  copy(): LogSummary {
    const { dependencies, recorder } = this;
    const copy = describeCopy(dependencies, { canLead: canWrite(dependencies.store), isWitness: recorder.isWitness });
    const acknowledgedLogOffset = recorder.acknowledgedLogOffset(this.confirmed);
    return { ...copy, acknowledgedLogOffset, mayLackTail: recorder.mayLackTail };
  }

  /** Whether its log has all that etcd knows to have been acknowledged. Null if etcd knows of nothing. */
  async holdsAcknowledged(): Promise<boolean | null> {
    const mark = this.view?.acknowledged;
    return mark?.tail ? holdsMark(this.dependencies.store, mark) : null;
  }

  /** Becomes the leader because an admin chose this copy. Resolves with the new epoch. */
  choose(shown: ShownCopy[]): Promise<number> {
    return this.loop.betweenSteps(async () => {
      const view = await this.keys.read();
      const leader = this.leadership ? this.dependencies.self : view.leader;
      if (leader)
        throw new Refusal("bad-request", `${leader.brokerAddr} leads the group, so there is nothing to choose.`);
      const claim = await (this.election ?? new Election(this.dependencies, () => this.copy())).choose(view, shown);
      await this.claimLeadership(view, claim);
      if (!this.leadership) throw new Refusal("busy", "The group changed meanwhile. Compare the copies again.");
      return claim.epoch;
    });
  }

  /** Resigns in favour of a follower, and resolves with its epoch. */
  async handOver(address: string): Promise<number> {
    const { broker, clock } = this.dependencies;
    const { leadership } = this;
    if (!leadership || !broker.role.isMaster) throw new Refusal("not-master", "Only the leader can hand over.");
    const inSync = this.view?.state?.inSync ?? [];
    const isCurrent = () => leadership === this.leadership;
    await prepareSuccessor(address, { ...leadership, inSync, isCurrent }, this.keys, this.dependencies);
    await this.stepDown(`It handed over to ${address}`);
    this.loop.runNow();
    await until(clock, HAND_OVER_STEP_MS, () => (this.view?.state?.epoch ?? 0) > leadership.epoch);
    return leadership.epoch + 1;
  }

  forget(address: string): Promise<void> {
    return removeMember(this.keys, address);
  }

  /** A leader resigns, so that the next one need not wait for the lease to end. */
  async stop(): Promise<void> {
    await this.loop.stop();
    const { leadership, view } = this;
    leadership?.mark.refill();
    if (leadership && view) await Promise.allSettled([leadership.mark.write(view, this.confirmed)]);
    await Promise.all([this.stepDown("It is stopping"), this.slave?.stop()]);
    await Promise.allSettled([this.recorder.noteConfirmed(this.confirmed, true)]);
    this.keys.etcd.close();
  }

  private requirePolicy(): LeaderAckPolicy {
    if (this.leadership) return this.leadership.policy;
    throw new Refusal("not-replicated", "This broker is no longer the leader.");
  }

  private confirm(logOffset: number): void {
    if (logOffset <= this.confirmed) return;
    this.confirmed = logOffset;
    this.dependencies.store.setVisibleLimit(logOffset);
    if (this.leadership?.mark.wake()) this.loop.runNow();
  }

  private async poll(): Promise<number> {
    try {
      const { leadership, view: before } = this;
      checkInvariants(this.dependencies, leadership?.epoch, this.confirmed);
      // Taken before the read, because a leader may report a newer epoch while the read is under way.
      const remembered = newestVersion(this.dependencies.file.content);
      const view = (this.view = await this.keys.read());
      const isForgotten = hasForgotten(view, remembered);
      // A follower whose disk is full must still see who leads.
      if (!isForgotten) this.recorder.noteView(view).catch(() => {});
      this.recorder.noteConfirmed(this.confirmed, !view.leader).catch(() => {});
      // Write the dispute before giving up the lease, which keeps out members that have not noticed the loss.
      const cause = "etcd has gone back to an earlier state";
      if (isForgotten) await this.dispute(view, cause).finally(() => this.stepDown(cause));
      if (leadership && leadership === this.leadership) await this.lead(leadership, view);
      else if (!leadership) await this.watch(view, before);
      this.pollErrors.clear();
    } catch (error) {
      this.pollErrors.note(error);
    }
    return POLL_MS;
  }

  private async lead(leadership: Leadership, view: GroupView): Promise<void> {
    const { state, leader } = view;
    if (leader?.lease !== leadership.lease.id || state?.epoch !== leadership.epoch)
      return this.stepDown("etcd no longer names it");
    if (state.isDisputed) return this.stepDown("Another member may hold acknowledged messages that it lacks");
    if (!canWrite(this.dependencies.store)) return this.stepDown("Its store cannot write");
    if (leadership.policy.hasLostQuorum()) return this.stepDown("It cannot reach enough of the in-sync set");
    await leadership.mark.write(view, this.confirmed);
    await leadership.policy.reviewSet(state.inSync, (inSync) => this.changeSet(leadership, view, state, inSync));
    // A clone of this disk may have taken over its entry.
    await this.enrol(view);
  }

  /** The change is saved in the store before it takes effect, so that it is still known if etcd loses its data. */
  private async changeSet(
    leadership: Leadership,
    view: GroupView,
    before: GroupState,
    inSync: string[],
  ): Promise<boolean> {
    const state = { ...before, inSync, setChanges: (before.setChanges ?? 0) + 1 };
    await this.recorder.noteView(view);
    if (!(await this.keys.writeState(view, state))) return false;
    this.view = { ...view, state };
    await this.recorder.noteView(this.view);
    leadership.mark.refill();
    if (inSync.length !== before.inSync.length)
      this.dependencies.log.info(`In sync: ${this.status().inSync.join(", ")}`);
    return true;
  }

  private async watch(view: GroupView, before: GroupView | undefined): Promise<void> {
    const { file, self } = this.dependencies;
    const { leader, state } = view;
    if (leader?.lease !== before?.leader?.lease) this.slave?.reconnect("The leader changed");
    if (leader || state?.epoch !== before?.state?.epoch) this.election = undefined;
    if (state && !state.isDisputed && state.epoch === this.disputedEpoch)
      return this.dispute(view, "The leader lacks messages that this copy holds");
    await this.enrol(view);
    if (leader) {
      // This process holds the store's lock, so the earlier one that took this lease is dead.
      if (leader.memberId === file.content.memberId && leader.brokerAddr === self.brokerAddr)
        await this.keys.etcd.revokeLease(leader.lease);
      else this.allowCleanupIfFull();
      return;
    }
    this.election ??= new Election(this.dependencies, () => this.copy());
    const claim = await this.election.consider(view, this.hasJustLed);
    if (claim) await this.claimLeadership(view, claim);
  }

  /**
   * A cleanup takes only what is confirmed, and a member that starts with a full disk cannot follow the leader to learn
   * of any. So it goes on from what was confirmed before it stopped.
   */
  private allowCleanupIfFull(): void {
    const { store, file } = this.dependencies;
    if (store.status().state !== "disk-full") return;
    this.confirm(Math.min(file.content.acknowledgedLogOffset ?? 0, store.positions().committed));
  }

  /** Stops the group until its copies have been compared. The next poll shows whether the write succeeded. */
  private async dispute(view: GroupView, cause: string): Promise<void> {
    const { state } = view;
    if (!state || state.isDisputed || !(await this.keys.writeState(view, { ...state, isDisputed: true }))) return;
    this.dependencies.log.warn(`${cause}, so the group stops until its copies have been compared.`);
  }

  private async enrol(view: GroupView): Promise<void> {
    const brokerId = await enrol(this.keys, view, this.dependencies);
    if (brokerId === undefined || brokerId === this.followerId) return;
    this.followerId = this.dependencies.broker.role.followerId = brokerId;
    this.dependencies.announce();
  }

  private async claimLeadership(view: GroupView, claim: LeaderClaim): Promise<void> {
    const { clock, settings, self, file } = this.dependencies;
    const { epoch, inSync, basis } = claim;
    const { memberId } = file.content;
    const token = randomUUID();
    const state: GroupState = { version: 1, epoch, inSync, lastLeader: memberId, token, setChanges: 0 };
    const lease = await EtcdLease.grant(this.keys.etcd, clock, settings.leaderLeaseSeconds);
    try {
      if (await this.keys.claim(view, state, { memberId, ...self }, lease.id, basis === "chosen"))
        await this.becomeLeader(claim, token, memberId, lease);
    } finally {
      if (this.leadership?.lease !== lease) {
        await lease.release();
        this.follow();
      }
    }
  }

  private async becomeLeader(
    { inSync, ...record }: LeaderClaim,
    token: string,
    memberId: string,
    lease: EtcdLease,
  ): Promise<void> {
    const { epoch } = record;
    const { store, file, master, broker, log } = this.dependencies;
    lease.keep(() => void this.stepDown("Its lease in etcd could not be renewed in time"));
    const { slave } = this;
    this.slave = undefined;
    await slave?.stop();
    store.dropPartialRecord();
    if (memberId !== file.content.memberId) return;
    const { written } = store.positions();
    await file.save({
      epochs: withNewEpoch({ epochs: file.content.epochs, endLogOffset: written }, { ...record, token }),
      lastState: { epoch, token, setChanges: 0, inSync },
      acknowledgedLogOffset: Math.min(written, file.content.acknowledgedLogOffset ?? 0),
      copiedFrom: undefined,
    });
    this.recorder.witnessFrom(written);
    if (!lease.isHeld) return;
    const confirmedLogOffset = Math.min(this.confirmed, written);
    const policy = new LeaderAckPolicy(this.dependencies, {
      lease,
      memberId,
      inSync,
      confirmedLogOffset,
      onConfirmed: (end) => this.confirm(end),
    });
    this.confirmed = confirmedLogOffset;
    store.setVisibleLimit(confirmedLogOffset);
    const mark = new MarkWriter(this.keys, this.dependencies);
    this.leadership = { epoch, policy, lease, mark, stopListening: store.onCommitted(() => policy.onAck()) };
    this.election = undefined;
    master.feed(policy);
    store.setRole("master");
    policy.onAck();
    broker.role.set("master");
    broker.topics.refresh();
    const how = record.basis === "chosen" ? "Chosen by an admin as" : "Elected";
    log.info(`${how} leader of ${this.dependencies.settings.brokerName} in epoch ${epoch}, at log offset ${written}`);
  }

  /** Everything that stops acknowledgements happens before the first await. */
  private async stepDown(cause: string): Promise<void> {
    const { leadership } = this;
    if (!leadership) return;
    const { store, master, broker, log } = this.dependencies;
    this.leadership = undefined;
    this.hasJustLed = true;
    leadership.stopListening();
    leadership.policy.end();
    broker.role.set("slave", `${cause}.`);
    store.setRole("slave");
    master.suspend(cause);
    log.warn(`No longer the leader of epoch ${leadership.epoch}. ${cause}.`);
    this.dependencies.announce();
    this.follow();
    await leadership.lease.release();
  }

  private follow(): void {
    if (this.loop.stopped) return;
    this.slave ??= new Slave(this.dependencies, {
      client: this.dependencies.client,
      knownEpoch: () => this.view?.state?.epoch ?? 0,
      findMaster: () =>
        this.view?.leader?.memberId === this.dependencies.file.content.memberId ? undefined : this.view?.leader,
      onConfirmed: (logOffset) => {
        this.hasJustLed = false;
        this.confirm(logOffset ?? 0);
      },
      onLogSettled: () => {
        const { store } = this.dependencies;
        this.confirmed = Math.min(this.confirmed, store.positions().written);
        store.setVisibleLimit(this.confirmed);
        this.recorder.noteConfirmed(this.confirmed, true).catch(() => {});
      },
      onLinked: (masterEndLogOffset) => this.recorder.witnessFrom(masterEndLogOffset),
      onDispute: (epoch) => (this.disputedEpoch = epoch),
    });
  }
}
