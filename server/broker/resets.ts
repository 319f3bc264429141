import type { Clock } from "@/server/base/clock";
import type { StoreReader } from "@/server/store/store";
import type { Admin } from "./admin";
import type { Groups } from "./groups";
import { ensure, newMap } from "./maps";
import type { Member, Members } from "./members";
import type { Offsets } from "./offsets";
import { checkQueueExists } from "./queue-facts";
import { Refusal } from "./refusal";
import { WHOLE_GROUP, type ResetHolds } from "./reset-holds";
import type { Role } from "./role";
import { Signal } from "./signal";
import type { Topics } from "./topics";

export interface ResetTarget {
  topic: string;
  queueId: number;
  offset: number;
  /** One member of a broadcast group. Without it, every member moves. */
  clientId?: string | null;
}

export interface ResetResult {
  topic: string;
  queueId: number;
  clientId: string | null;
  before: number | null;
  after: number;
}

interface Parts {
  store: Pick<StoreReader, "minOffset" | "maxOffset">;
  role: Role;
  topics: Topics;
  groups: Groups;
  offsets: Offsets;
  holds: ResetHolds;
  members: Members;
  admin: Pick<Admin, "publish">;
  clock: Clock;
}

/** Moves a group's position, whether it is running or not. `ResetHolds` then keeps it there. */
export class Resets {
  readonly applied = new Signal<[group: string, topic: string, queueId: number, offset: number]>();

  constructor(private readonly parts: Parts) {}

  /** All of the queues move or, with a refusal, none. `timestampMs` only goes into the clients' notice. */
  async reset(group: string, targets: readonly ResetTarget[], timestampMs?: number): Promise<ResetResult[]> {
    const { role, groups, offsets, holds, members, admin, clock } = this.parts;
    role.requireMaster();
    const broadcasters = members.ofGroup(group).filter((member) => member.broadcast);
    const results = targets.flatMap((target) => this.plan(group, target, broadcasters));
    groups.require(group);
    for (const { topic, queueId, clientId, after } of results) {
      holds.place(group, topic, queueId, clientId ?? WHOLE_GROUP, after);
      if (clientId === null) offsets.set(group, topic, queueId, after);
      this.applied.emit(group, topic, queueId, after);
    }
    await admin.publish("resets", "offsets");
    for (const member of members.ofGroup(group)) notify(member, results, timestampMs ?? clock.nowMs());
    return results;
  }

  private plan(
    group: string,
    { topic, queueId, offset, clientId }: ResetTarget,
    broadcasters: Member[],
  ): ResetResult[] {
    const { store, topics, offsets } = this.parts;
    checkQueueExists(topics.require(topic), queueId);
    const after = Math.min(Math.max(offset, store.minOffset(topic, queueId)), store.maxOffset(topic, queueId));
    const chosen = broadcasters.filter((member) => !clientId || member.clientId === clientId);
    if (clientId && chosen.length === 0) {
      throw new Refusal("not-online", `${clientId} is not a connected broadcast member of ${group}.`);
    }
    if (chosen.length === 0)
      return [{ topic, queueId, clientId: null, before: offsets.get(group, topic, queueId) ?? null, after }];
    return chosen.map((member) => {
      const before = member.pulls.get(topic)?.get(queueId)?.queueOffset ?? null;
      return { topic, queueId, clientId: member.clientId, before, after };
    });
  }
}

function notify(member: Member, results: ResetResult[], timestampMs: number): void {
  const byTopic = new Map<string, Map<number, number>>();
  for (const { topic, queueId, clientId, after } of results) {
    if (clientId === null || clientId === member.clientId)
      ensure(byTopic, topic, newMap<number, number>).set(queueId, after);
  }
  for (const [topic, offsets] of byTopic) {
    member.peer.notify({ kind: "offsets-reset", group: member.group, topic, timestampMs, offsets });
  }
}
