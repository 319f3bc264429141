import { readFileSync } from "node:fs";
import { fromJSON, type ServiceDefinition } from "@grpc/proto-loader";

/** The build writes it beside the bundled code; see scripts/grpc-definition.mjs. */
const BUILT_FILE = new URL("./rocketmq-v2.json", import.meta.url);

export function loadMessagingService(json = readFileSync(BUILT_FILE, "utf8")): ServiceDefinition {
  const root = JSON.parse(json) as Parameters<typeof fromJSON>[0];
  const definitions = fromJSON(root, { longs: Number, enums: String, defaults: true });
  return definitions["apache.rocketmq.v2.MessagingService"] as ServiceDefinition;
}
