import type { FailoverStatus } from "@/lib/broker-calls/replication";
import { errorMessage } from "@/server/base/errors";
import { Refusal } from "@/server/broker/refusal";
import { MASTER_ID } from "@/server/protocol";
import { withNewEpoch } from "../epochs";
import type { Mode, ModeParts, Standing } from "../mode";
import { Slave } from "../slave/slave";
import { Loop, until } from "../waiting";
import { candidacyDelayMs, chooseBrokerId, stateAfterElection } from "./election";
import { GroupKeys, type GroupState, type GroupView } from "./group-keys";
import { Lease } from "./lease";
import { notReplicated, Term } from "./term";

const POLL_MS = 200;
const HAND_OVER_STEP_MS = 1200;

interface Office {
  epoch: number;
  term: Term;
  lease: Lease;
  stopListening: () => void;
}

/** One member of a replica group whose leader etcd decides. It follows until it is elected, and again after. */
export class Failover implements Mode {
  slave: Slave | undefined;
  private office: Office | undefined;
  private readonly keys: GroupKeys;
  private readonly loop: Loop;
  private view: GroupView | undefined;
  private etcdError: string | null = null;
  private followerId: number | undefined;
  private leaderlessSinceMs: number | undefined;
  private hasFollowed = false;
  private confirmed = 0;

  constructor(private readonly parts: ModeParts) {
    const { broker, clock, store } = parts;
    this.keys = new GroupKeys(parts.settings);
    this.loop = new Loop(clock, () => this.poll());
    store.setVisibleLimit(this.confirmed);
    broker.role.followerId = parts.settings.brokerId || 1;
    broker.sender.diverters.unshift(() => this.requireTerm().checkQuorum());
    broker.sender.replicaWait = (endLogOffset, done) =>
      this.office
        ? this.office.term.replicaWait(endLogOffset, done)
        : done(notReplicated("This broker is no longer the leader."));
    broker.admin.waits.push(async () => this.requireTerm().replicateTables());
    this.follow();
  }

  /** Settles after the first look at etcd, so that a lone broker is usually the leader by the time it is ready. */
  async start(): Promise<void> {
    await this.poll();
    this.loop.hurry();
  }

  standing(): Standing {
    if (this.office?.term.isInOffice) return { role: "LEADER", brokerId: MASTER_ID, epoch: this.office.epoch };
    return { role: "FOLLOWER", brokerId: this.followerId };
  }

  status(): FailoverStatus {
    const { state, leader, members } = this.view ?? {};
    const all = [...(members?.values() ?? [])];
    const inSync = all.filter(({ memberId }) => state?.inSync.includes(memberId));
    return {
      epoch: state?.epoch ?? 0,
      leader: leader?.brokerAddr ?? null,
      members: all.map(({ brokerAddr }) => brokerAddr),
      inSync: inSync.map(({ brokerAddr }) => brokerAddr),
      minInSyncReplicas: this.parts.settings.minInSyncReplicas,
      etcdError: this.etcdError,
    };
  }

  /** Stops taking writes, lets the successor catch up, and resigns in its favour. Resolves with its epoch. */
  async handOver(address: string): Promise<number> {
    const { broker, master, clock } = this.parts;
    const { office } = this;
    if (!office || !broker.role.isMaster) throw new Refusal("not-master", "Only the leader can hand over.");
    const successor = master.roster.all().find((replica) => replica.address === address && replica.link)?.id;
    if (successor === undefined || !this.view?.state?.inSync.includes(successor)) {
      throw new Refusal("bad-request", `${address} is not a connected, in-sync follower, so it cannot take over.`);
    }
    await broker.delivery.finish();
    if (office !== this.office || !broker.role.isMaster)
      throw new Refusal("not-master", "The leader changed meanwhile.");
    const tablesSequence = master.pushTables();
    broker.role.set("slave", `It is handing over to ${address}.`);
    try {
      const isReady = await until(clock, HAND_OVER_STEP_MS, () => office.term.hasCaughtUp(successor, tablesSequence));
      if (!isReady || !(await this.nameSuccessor(office, successor))) {
        throw new Refusal("busy", `${address} was not ready in time, so the leader stays. Try again.`);
      }
    } catch (error) {
      if (this.office === office) broker.role.set("master");
      throw error;
    }
    await this.stepDown(`It handed over to ${address}`);
    this.loop.hurry();
    await until(clock, HAND_OVER_STEP_MS, () => (this.view?.state?.epoch ?? 0) > office.epoch);
    return office.epoch + 1;
  }

  async forget(address: string): Promise<void> {
    const { members, state } = await this.keys.read();
    for (const [brokerId, { memberId, brokerAddr }] of members) {
      if (brokerAddr !== address) continue;
      if (state?.inSync.includes(memberId)) throw new Refusal("bad-request", `${address} is still in the in-sync set.`);
      await this.keys.removeMember(brokerId);
    }
  }

  /** A leader resigns, so that the next one need not wait for the lease to end. */
  async stop(): Promise<void> {
    await this.loop.stop();
    await Promise.all([this.stepDown("It is stopping"), this.slave?.stop()]);
    this.keys.etcd.close();
  }

  private async nameSuccessor(office: Office, successor: string): Promise<boolean> {
    const view = await this.keys.read();
    const { state } = view;
    return (
      state?.epoch === office.epoch &&
      state.inSync.includes(successor) &&
      this.keys.writeState(view, { ...state, successor })
    );
  }

  private requireTerm(): Term {
    if (this.office) return this.office.term;
    throw new Refusal("not-replicated", "This broker is no longer the leader.");
  }

  private confirm(logOffset: number): void {
    if (logOffset <= this.confirmed) return;
    this.confirmed = logOffset;
    this.parts.store.setVisibleLimit(logOffset);
  }

  private async poll(): Promise<number> {
    const { log } = this.parts;
    try {
      const { office } = this;
      const view = await this.keys.read();
      const before = this.view;
      this.view = view;
      if (office && office === this.office) await this.lead(office, view);
      else if (!office) await this.watch(view, before);
      if (this.etcdError !== null) log.info("etcd answers again");
      this.etcdError = null;
    } catch (error) {
      if (this.etcdError === null) log.warn(`Failover cannot go on for now. ${errorMessage(error)}`);
      this.etcdError = errorMessage(error);
    }
    return POLL_MS;
  }

  private async lead(office: Office, view: GroupView): Promise<void> {
    const { state, leader } = view;
    if (leader?.lease !== office.lease.id || state?.epoch !== office.epoch)
      return this.stepDown("etcd no longer names it");
    if (!this.canWrite()) return this.stepDown("Its store cannot write");
    if (office.term.isStranded()) return this.stepDown("It cannot reach enough of the in-sync set");
    await office.term.reviewSet(state.inSync, async (inSync) => {
      const isSaved = await this.keys.writeState(view, { ...state, inSync });
      if (isSaved) this.view = { ...view, state: { ...state, inSync } };
      if (isSaved && inSync.length !== state.inSync.length)
        this.parts.log.info(`In sync: ${this.status().inSync.join(", ")}`);
      return isSaved;
    });
  }

  private async watch(view: GroupView, before: GroupView | undefined): Promise<void> {
    const { clock, file, self, store } = this.parts;
    const { memberId } = file.content;
    const { leader, state } = view;
    if (leader?.lease !== before?.leader?.lease) this.slave?.reconnect("The leader changed");
    await this.enrol(view);
    if (leader) {
      this.leaderlessSinceMs = undefined;
      // This process holds the store's lock, so the earlier one that took this lease is dead.
      if (leader.memberId === memberId && leader.brokerAddr === self.brokerAddr)
        await this.keys.etcd.revokeLease(leader.lease);
      return;
    }
    this.leaderlessSinceMs ??= clock.monotonicMs();
    const { min, written } = store.positions();
    const delayMs = candidacyDelayMs(state, { memberId, hasEmptyLog: min === written, hasFollowed: this.hasFollowed });
    if (this.canWrite() && clock.monotonicMs() - this.leaderlessSinceMs >= delayMs) await this.stand(view);
  }

  private async enrol(view: GroupView): Promise<void> {
    const { file, self, settings } = this.parts;
    const member = { memberId: file.content.memberId, brokerAddr: self.brokerAddr };
    const brokerId = chooseBrokerId(view, member.memberId, member.brokerAddr, settings.brokerId);
    const listed = view.members.get(brokerId);
    if (listed?.memberId !== member.memberId || listed.brokerAddr !== member.brokerAddr) {
      await file.save();
      if (!(await this.keys.enrol(view, brokerId, member))) return;
    }
    if (brokerId === this.followerId) return;
    this.followerId = this.parts.broker.role.followerId = brokerId;
    this.parts.announce();
  }

  private canWrite(): boolean {
    const { state } = this.parts.store.status();
    return state === "writable" || state === "disk-full";
  }

  private async stand(view: GroupView): Promise<void> {
    const { clock, settings, self } = this.parts;
    const state = stateAfterElection(view.state, this.parts);
    const lease = await Lease.grant(this.keys.etcd, clock, settings.leaderLeaseSeconds);
    try {
      if (await this.keys.claim(view, state, { memberId: state.lastLeader, ...self }, lease.id))
        await this.takeOffice(state, lease);
    } finally {
      if (this.office?.lease !== lease) {
        await lease.release();
        this.follow();
      }
    }
  }

  private async takeOffice({ epoch, inSync, lastLeader: memberId }: GroupState, lease: Lease): Promise<void> {
    const { store, file, master, broker, log } = this.parts;
    lease.keep(() => void this.stepDown("Its lease in etcd could not be renewed in time"));
    const { slave } = this;
    this.slave = undefined;
    await slave?.stop();
    store.dropPartialRecord();
    if (memberId !== file.content.memberId) return;
    await file.save({
      epochs: withNewEpoch({ epochs: file.content.epochs, endLogOffset: store.positions().written }, epoch),
    });
    if (!lease.isHeld) return;
    const confirmedLogOffset = Math.min(this.confirmed, store.positions().written);
    const term = new Term({
      parts: this.parts,
      master,
      lease,
      memberId,
      inSync,
      confirmedLogOffset,
      onConfirmed: (end) => this.confirm(end),
    });
    this.confirmed = confirmedLogOffset;
    store.setVisibleLimit(confirmedLogOffset);
    this.office = { epoch, term, lease, stopListening: store.onCommitted(() => term.onAck()) };
    this.leaderlessSinceMs = undefined;
    master.feed(term);
    store.setRole("master");
    term.onAck();
    broker.role.set("master");
    broker.topics.refresh();
    log.info(
      `Elected leader of ${this.parts.settings.brokerName} in epoch ${epoch}, at log offset ${store.positions().written}`,
    );
  }

  /** Everything that stops acknowledgements happens before the first await. */
  private async stepDown(cause: string): Promise<void> {
    const { office } = this;
    if (!office) return;
    const { store, master, broker, log } = this.parts;
    this.office = undefined;
    this.hasFollowed = false;
    office.stopListening();
    office.term.end();
    broker.role.set("slave", `${cause}.`);
    store.setRole("slave");
    master.suspend(cause);
    log.warn(`No longer the leader of epoch ${office.epoch}. ${cause}.`);
    this.parts.announce();
    this.follow();
    await office.lease.release();
  }

  private follow(): void {
    if (this.loop.stopped) return;
    this.slave ??= new Slave(this.parts, {
      client: this.parts.client,
      knownEpoch: () => this.view?.state?.epoch ?? 0,
      findMaster: () =>
        this.view?.leader?.memberId === this.parts.file.content.memberId ? undefined : this.view?.leader,
      onConfirmed: (logOffset) => {
        this.hasFollowed = true;
        this.confirm(logOffset ?? 0);
      },
    });
  }
}
