import type { RawFinding } from "../api/findings";
import type { Group } from "../api/groups";
import { paths } from "../paths";

/** What is wrong with one group. The overview and the group's own page both show it. */
export function groupFindings(group: Group, nowMs: number): RawFinding[] {
  const findings: RawFinding[] = [];
  const name = group.group;
  function add(kind: string, severity: RawFinding["severity"], tab: string | undefined, values: RawFinding["values"]) {
    findings.push({
      kind: `findings.${kind}`,
      severity,
      href: paths.group(name, { tab }),
      values: { group: name, ...values },
    });
  }

  const ageMs = group.oldestUnreadAt === null ? "unknown" : Math.max(0, nowMs - group.oldestUnreadAt);
  const backlog = { lag: group.lag ?? 0, ageMs };
  const [stuck] = group.stuckQueues;
  if (group.state === "stuck" && stuck) {
    const { brokerName: broker, topic, queueId, queueOffset, sinceMs, clientId } = stuck;
    add("stuck", "critical", undefined, {
      broker,
      topic,
      queueId,
      queueOffset,
      clientId: clientId ?? "none",
      count: group.stuckQueues.length,
      stillMs: Math.max(0, nowMs - sinceMs),
    });
  }
  if (group.stranded > 0)
    add("stranded", "critical", undefined, { count: group.stranded, topics: group.strandedTopics.join(", ") });
  if (group.unreadableTopics.length > 0)
    add("topicNotReadable", "warning", undefined, { topics: group.unreadableTopics.join(", ") });
  if (group.state === "offline" && backlog.lag > 0) add("noMembers", "warning", undefined, backlog);
  if (group.state === "paused") add("paused", "info", undefined, backlog);
  // More members would not help a group that waits on a message which cannot be read.
  if (group.state === "behind" && ageMs !== "unknown" && (group.lagPerSecond ?? 0) > 0)
    add("fallingBehind", "warning", undefined, backlog);
  if (group.disagreeingTopics.length > 0)
    add("disagreement", "critical", "members", { topics: group.disagreeingTopics.join(", ") });
  for (const clientId of group.duplicateClientIds) add("duplicateClientId", "critical", "members", { clientId });
  for (const { topic, expression, kind, message, droppedCount, example } of group.filterMistakes) {
    const sample = example ? `${example.property} = ${JSON.stringify(example.value)}` : "";
    add(droppedCount > 0 ? "filterDropping" : "filterSuspect", "warning", "subscriptions", {
      topic,
      expression,
      // An ICU selector cannot hold a hyphen.
      mistake: kind.replaceAll("-", "_"),
      reason: message,
      count: droppedCount,
      sample,
    });
  }
  return findings;
}
