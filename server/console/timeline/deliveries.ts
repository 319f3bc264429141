// Says where one message stands with one group. Pure.
import type { Delivery, TimelineEvent } from "@/lib/api/timeline";
import { compileFilter, FilterSyntaxError } from "@/server/filter";
import type { GroupProgress, Located } from "../messages/source";

const AFTER_FAILURE: TimelineEvent["kind"][] = ["retry-scheduled", "retried", "dead-lettered", "redriven"];

export function showsFailure({ kind }: TimelineEvent): boolean {
  return kind === "trace-failed" || AFTER_FAILURE.includes(kind);
}

/** The subscription that leaves the message out, if every member's does. */
export function excludingFilter({ subscriptions }: GroupProgress, message: Located): string | undefined {
  const properties = new Map(Object.entries(message.properties));
  const excludes = ({ type, expression }: GroupProgress["subscriptions"][number]) => {
    try {
      return !compileFilter(type, expression).matches(properties);
    } catch (error) {
      if (error instanceof FilterSyntaxError) return false;
      throw error;
    }
  };
  return subscriptions.every(excludes) ? subscriptions[0]?.expression : undefined;
}

/** For a group of which no failure is known. `isComplete` is whether every failure would have been found. */
export function plainDelivery(progress: GroupProgress, message: Located, isComplete: boolean): Delivery {
  const { group, offsets, subscriptions } = progress;
  const filter = excludingFilter(progress, message);
  if (filter !== undefined) return { group, state: "filtered", filter };
  const next = offsets.get(message.queueId);
  if (next === undefined) return { group, state: "waiting" };
  if (next <= message.queueOffset) return { group, state: "waiting", ahead: message.queueOffset - next };
  return { group, state: isComplete ? "passed" : "unknown", isFilterUnknown: subscriptions.length === 0 || undefined };
}

/** Each failure leaves a schedule record, a retry record or both, or a dead letter. */
function countFailures(events: TimelineEvent[]): number {
  const stored = events.filter(({ kind }) => AFTER_FAILURE.includes(kind));
  const leftRecords = stored.filter(
    ({ kind }, index) => kind !== "redriven" && !(kind === "retried" && stored[index - 1]?.kind === "retry-scheduled"),
  );
  const traced = events.filter(({ kind }) => kind === "trace-failed");
  return Math.max(1, leftRecords.length, traced.length);
}

/** `events` are this group's, oldest first; `retryOffsets` is where it stands on its retry topic. */
export function failedDelivery(
  group: string,
  events: TimelineEvent[],
  retryOffsets: Map<number, number> | undefined,
  isComplete: boolean,
): Delivery {
  const failed = { group, state: "failed", failures: countFailures(events) } as const;
  const last = events.findLast(({ kind }) => AFTER_FAILURE.includes(kind));
  if (!last) {
    // An ordered consumer retries in place, so only its traces tell.
    const endedWell =
      events.findLast(({ kind }) => kind === "trace-failed" || kind === "trace-succeeded")?.kind === "trace-succeeded";
    return { ...failed, outcome: endedWell ? "retry-passed" : "unknown" };
  }
  if (last.kind === "dead-lettered") return { ...failed, outcome: "dead-lettered" };
  if (last.kind === "retry-scheduled") return { ...failed, outcome: "retrying" };
  const hasPassed = (retryOffsets?.get(last.record.queueId) ?? 0) > last.record.queueOffset;
  if (hasPassed && !isComplete) return { ...failed, outcome: "unknown" };
  const wasRedriven = last.kind === "redriven";
  return {
    ...failed,
    outcome: hasPassed ? (wasRedriven ? "redrive-passed" : "retry-passed") : wasRedriven ? "redriven" : "retrying",
  };
}
