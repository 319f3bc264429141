import * as calls from "@/lib/broker-calls/pending";
import type { Broker } from "@/server/broker/broker";
import { Pending } from "@/server/broker/held/pending";
import type { Dispatcher } from "../dispatcher";

export function registerPendingCalls(dispatcher: Dispatcher, broker: Broker): void {
  const pending = new Pending(broker);
  dispatcher.call(calls.pendingSummaryCall, () => pending.summary());
  dispatcher.call(calls.listDelayedCall, (input) => pending.delayed(input));
  dispatcher.call(calls.listOpenTransactionsCall, (input) => pending.open(input));
  dispatcher.call(calls.listSetAsideCall, (input) => pending.setAside(input));
  dispatcher.call(calls.checkAgainCall, async ({ logOffset }) => ({
    askedClientId: (await broker.delivery.checkAgain(logOffset)) ?? null,
  }));
  dispatcher.call(calls.fatesCall, async ({ logOffsets }) => {
    const fates: calls.Fate[] = [];
    for (const logOffset of logOffsets) fates.push(await pending.fate(logOffset));
    return { fates };
  });
}
