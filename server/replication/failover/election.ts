import { lastEpochOf } from "../epochs";
import type { Parts } from "../parts";
import type { GroupState, GroupView } from "./group-keys";

const DEFERENCE_MS = 1500;

export interface Candidate {
  memberId: string;
  hasEmptyLog: boolean;
  /** It has followed a leader since it started or last led, so its log and its network are known to be good. */
  hasFollowed: boolean;
}

/** How long a member lets others go first once there is no leader. Infinity if it may not lead at all. */
export function candidacyDelayMs(
  state: GroupState | undefined,
  { memberId, hasEmptyLog, hasFollowed }: Candidate,
): number {
  // When failover is turned on for an existing master, that one must found the group.
  if (!state) return hasEmptyLog ? DEFERENCE_MS : 0;
  if (!state.inSync.includes(memberId)) return Infinity;
  if (state.successor !== undefined) return state.successor === memberId ? 0 : 2 * DEFERENCE_MS;
  // A member that has just started may have lost its unsynced tail in a power cut.
  return hasFollowed || state.inSync.length === 1 ? 0 : DEFERENCE_MS;
}

/** The state that a winner writes. A leader that vanished leaves the set at once, if the minimum allows. */
export function stateAfterElection(
  state: GroupState | undefined,
  { file, settings }: Pick<Parts, "file" | "settings">,
): GroupState {
  const { memberId, epochs } = file.content;
  const members = state?.inSync ?? [memberId];
  const survivors = members.filter((id) => id === memberId || id !== state?.lastLeader);
  const keepsAll = state?.successor === memberId || survivors.length < settings.minInSyncReplicas;
  const epoch = Math.max(state?.epoch ?? 0, lastEpochOf(epochs)) + 1;
  return { version: 1, epoch, inSync: keepsAll ? members : survivors, lastLeader: memberId };
}

/** The brokerId for a member's times as a follower: the one it had, the one it asks for, or the lowest free one. */
export function chooseBrokerId(
  { members }: GroupView,
  memberId: string,
  brokerAddr: string,
  configuredId: number,
): number {
  const entries = [...members];
  const [ownId] =
    entries.find(([, member]) => member.memberId === memberId) ??
    entries.find(([, member]) => member.brokerAddr === brokerAddr) ??
    [];
  if (ownId !== undefined) return ownId;
  if (configuredId > 0 && !members.has(configuredId)) return configuredId;
  let brokerId = 1;
  while (members.has(brokerId)) brokerId++;
  return brokerId;
}
