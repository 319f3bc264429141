import type { Move, Reset, ResetPreview } from "@/lib/api/resets";
import { queueKey } from "@/lib/queue-key";
import { type GroupServices, groupSourceFor } from "../groups/source";
import { moveTo, totalsOf } from "./moves";
import type { Plan } from "./plan";

export function previewOf({ steps, memberCount, unreachable }: Plan): ResetPreview {
  const moves = steps.map(({ queue, wanted }) => moveTo(queue, wanted));
  return { moves, ...totalsOf(moves), memberCount, unreachable };
}

/** A running group goes on after the plan is made, so the moves are those that the brokers report. */
export async function applyPlan(
  services: GroupServices,
  group: string,
  plan: Plan,
): Promise<Pick<Reset, "moves" | "results">> {
  const changes = new Map<string, { before: number | null; after: number }>();
  const planned = previewOf(plan).moves;
  const results = await services.admin.applyTo(
    async (broker) => {
      const { brokerName } = broker;
      const targets = planned
        .filter((move) => move.brokerName === brokerName)
        .map(({ topic, queueId, clientId, after }) => ({ topic, queueId, clientId, offset: after }));
      for (const change of await (await groupSourceFor(services, broker)).reset(group, targets)) {
        changes.set(queueKey({ ...change, brokerName }), change);
      }
    },
    planned.map((move) => move.brokerName),
  );
  const moves = plan.steps.flatMap(({ queue, wanted }): Move[] => {
    const change = changes.get(queueKey(queue));
    if (!change) return [];
    const committedOffset = change.before ?? queue.committedOffset;
    const maxOffset = Math.max(queue.maxOffset, committedOffset ?? 0);
    return [{ ...moveTo({ ...queue, committedOffset, maxOffset }, change.after), clamped: change.after !== wanted }];
  });
  return {
    moves,
    results: [...results, ...plan.unreachable.map(({ brokerName, error }) => ({ brokerName, ok: false, error }))],
  };
}
