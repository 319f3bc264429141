import { describeGroupCall, listGroupsCall, resetOffsetsCall } from "@/lib/broker-calls/groups";
import type { Broker } from "@/server/broker/broker";
import { describeGroup, listGroups, type GroupReportParts } from "@/server/broker/reports/group-report";
import type { Dispatcher } from "../dispatcher";

export function registerGroupCalls(dispatcher: Dispatcher, parts: GroupReportParts & Pick<Broker, "resets">): void {
  dispatcher.call(listGroupsCall, async ({ topic }) => ({
    groups: await listGroups(parts, topic),
    nowMs: parts.clock.nowMs(),
  }));
  dispatcher.call(describeGroupCall, ({ group }) => describeGroup(parts, group));
  dispatcher.call(resetOffsetsCall, async ({ group, queues }) => ({ queues: await parts.resets.reset(group, queues) }));
}
