import { listSettings, type Setting, updateSettings } from "@/lib/api/settings";
import { describeSettingsCall, updateSettingsCall } from "@/lib/broker-calls/broker";
import type { AdminClient, BrokerRef } from "../admin/admin-client";
import { brokerConfig } from "../groups/rocketmq-requests";
import { handle } from "../http/handler";
import { notFound } from "../http/problem";

const SECRET_KEY = /password|secret|credential|token|accessKey|AuthenticationUser/i;

async function chosenNode(
  admin: AdminClient,
  { broker, brokerId }: { broker?: string; brokerId?: number },
): Promise<BrokerRef> {
  const nodes = (await admin.nodes()).filter(
    (node) => (broker ?? node.brokerName) === node.brokerName && (brokerId ?? node.brokerId) === node.brokerId,
  );
  const node = (broker === undefined ? nodes.find(({ embedded }) => embedded) : undefined) ?? nodes[0];
  if (node) return node;
  throw notFound(`${(await admin.broker(broker)).brokerName} has no node with the id ${brokerId}.`);
}

async function rocketmqSettings(admin: AdminClient, node: BrokerRef): Promise<Setting[]> {
  const untold = {
    area: "broker",
    type: "text",
    default: null,
    source: null,
    unit: null,
    choices: null,
    expected: "",
    help: "",
    live: false,
  } as const;
  return [...(await brokerConfig(admin, node))]
    .map(([key, value]) => ({ ...untold, key, value: SECRET_KEY.test(key) ? null : value }))
    .sort((a, b) => a.key.localeCompare(b.key));
}

export const settingHandlers = [
  handle(listSettings, async ({ services: { admin }, query }) => {
    const node = await chosenNode(admin, query);
    const isGantry = await admin.supports(node, describeSettingsCall);
    const items = isGantry
      ? (await admin.call(node, describeSettingsCall, {})).settings
      : await rocketmqSettings(admin, node);
    return { items, nextCursor: null, brokerName: node.brokerName, isGantry };
  }),

  handle(updateSettings, async ({ services: { admin }, query, body, audit }) => {
    const node = await chosenNode(admin, query);
    audit({ target: node.brokerId === 0 ? node.brokerName : `${node.brokerName}/${node.brokerId}` });
    const wanted = Object.entries(body.values).map(([key, value]) => ({ key, value: String(value) }));
    const { changes } = await admin.call(node, updateSettingsCall, { changes: wanted });
    const values = (when: "before" | "after") =>
      Object.fromEntries(changes.map((change) => [change.key, change[when]]));
    audit({ before: values("before"), after: values("after") });
    return { changes };
  }),
];
