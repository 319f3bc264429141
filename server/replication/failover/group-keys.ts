/**
 * A replica group's keys in etcd, under /gantry/<cluster>/<brokerName>/:
 *   state         { version, epoch, inSync, lastLeader, successor? }  changed only by compare-and-swap
 *   leader        { memberId, brokerAddr, haServerAddr }   held by the leader's lease
 *   members/<id>  { memberId, brokerAddr }                 the brokerId that a member uses as a follower
 */
import { z } from "zod";
import type { Parts } from "../parts";
import { EtcdClient, type EtcdEntry } from "./etcd-client";

const stateSchema = z.object({
  version: z.literal(1),
  epoch: z.int(),
  /** Member ids. Each of these holds every acknowledged message, and only these can be elected. */
  inSync: z.array(z.string()),
  /** The member that the last leader handed over to. */
  successor: z.string().optional(),
  lastLeader: z.string(),
});
export type GroupState = z.infer<typeof stateSchema>;

const memberSchema = z.object({ memberId: z.string(), brokerAddr: z.string() });
const leaderSchema = memberSchema.extend({ haServerAddr: z.string() });
export type Member = z.infer<typeof memberSchema>;
export type Leader = z.infer<typeof leaderSchema>;

export interface GroupView {
  state: GroupState | undefined;
  /** "0" while there is no state. */
  stateRevision: string;
  leader: (Leader & { lease: string }) | undefined;
  members: Map<number, Member & { revision: string }>;
}

export class GroupKeys {
  readonly etcd: EtcdClient;
  private readonly prefix: string;

  constructor(settings: Parts["settings"]) {
    this.etcd = new EtcdClient(settings);
    this.prefix = `/gantry/${settings.brokerClusterName}/${settings.brokerName}/`;
  }

  async read(): Promise<GroupView> {
    const view: GroupView = { state: undefined, stateRevision: "0", leader: undefined, members: new Map() };
    for (const entry of await this.etcd.readPrefix(this.prefix)) {
      const [name, brokerId] = entry.key.slice(this.prefix.length).split("/");
      if (name === "state") Object.assign(view, { state: parse(stateSchema, entry), stateRevision: entry.revision });
      if (name === "leader") view.leader = { ...parse(leaderSchema, entry), lease: entry.lease };
      if (name === "members")
        view.members.set(Number(brokerId), { ...parse(memberSchema, entry), revision: entry.revision });
    }
    return view;
  }

  removeMember(brokerId: number): Promise<void> {
    return this.etcd.delete(`${this.prefix}members/${brokerId}`);
  }

  /** Each of these three resolves with false if another member changed the keys since `view` was read. */
  enrol(view: GroupView, brokerId: number, member: Member): Promise<boolean> {
    const key = `${this.prefix}members/${brokerId}`;
    return this.etcd.swap([[key, view.members.get(brokerId)?.revision ?? "0"]], [{ key, value: member }]);
  }

  claim(view: GroupView, state: GroupState, leader: Leader, lease: string): Promise<boolean> {
    const [stateKey, leaderKey] = [`${this.prefix}state`, `${this.prefix}leader`];
    return this.etcd.swap(
      [
        [stateKey, view.stateRevision],
        [leaderKey, "0"],
      ],
      [
        { key: stateKey, value: state },
        { key: leaderKey, value: leader, lease },
      ],
    );
  }

  /** Every election changes the state, so a deposed leader's write cannot succeed. */
  writeState(view: GroupView, state: GroupState): Promise<boolean> {
    const key = `${this.prefix}state`;
    return this.etcd.swap([[key, view.stateRevision]], [{ key, value: state }]);
  }
}

function parse<Schema extends z.ZodType>(schema: Schema, { key, value }: EtcdEntry): z.output<Schema> {
  try {
    return schema.parse(JSON.parse(value));
  } catch {
    throw new Error(`The key ${key} in etcd holds something that this version of Gantry did not write`);
  }
}
