import type { Clock } from "@/server/base/clock";
import type { Groups } from "./groups";
import type { Members, Membership } from "./members";
import { isLegalTopicName, retryTopic } from "./names";
import type { ClientIdentity, Peer } from "./peer";
import type { Producers } from "./producers";
import type { Puller } from "./puller";
import type { Role } from "./role";
import type { Topics } from "./topics";

interface Parts {
  role: Role;
  topics: Topics;
  groups: Groups;
  members: Members;
  producers: Producers;
  puller: Pick<Puller, "disconnect">;
  clock: Clock;
}

/** What follows from a client's coming and going: its group, its retry topic, and the notice to rebalance. */
export class Clients {
  private readonly groupsToNotify = new Set<string>();

  constructor(private readonly parts: Parts) {
    parts.members.changed.add((group) => {
      if (this.groupsToNotify.size === 0) parts.clock.afterTurn(() => this.notifyGroups());
      this.groupsToNotify.add(group);
    });
  }

  /** A member of a group that does not exist is still listed, so that an operator can see it try. */
  consumerHeartbeat(client: ClientIdentity, membership: Membership): void {
    const { role, topics, groups, members } = this.parts;
    const config = groups.find(membership.group);
    const retries = retryTopic(membership.group);
    if (config && role.isMaster && isLegalTopicName(retries)) topics.ensure(retries, config.retryQueueNums);
    members.heartbeat(client, membership);
  }

  disconnect(peer: Peer): void {
    this.parts.puller.disconnect(peer);
    this.parts.members.disconnect(peer);
    this.parts.producers.disconnect(peer);
  }

  /** Once a turn, so that a large group that connects at once does not cost a notice for each pair of members. */
  private notifyGroups(): void {
    for (const group of this.groupsToNotify) {
      if (this.parts.groups.get(group)?.notifyConsumerIdsChangedEnable === false) continue;
      for (const member of this.parts.members.ofGroup(group)) member.peer.notify({ kind: "members-changed", group });
    }
    this.groupsToNotify.clear();
  }
}
