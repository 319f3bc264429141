import { findByKeyCall, recordAtCall, scanCall } from "@/lib/broker-calls/messages";
import type { Broker } from "@/server/broker/broker";
import { findByKey, recordAt } from "@/server/broker/scan/find";
import { scanSlice } from "@/server/broker/scan/scan";
import type { Dispatcher } from "../dispatcher";

export function registerMessageCalls(dispatcher: Dispatcher, { store, clock }: Pick<Broker, "store" | "clock">): void {
  dispatcher.call(scanCall, async (request) => ({ ranges: await scanSlice(store, clock, request) }));
  dispatcher.call(findByKeyCall, (request) => findByKey(store, request));
  dispatcher.call(recordAtCall, async ({ logOffset }) => ({ record: await recordAt(store, logOffset) }));
}
