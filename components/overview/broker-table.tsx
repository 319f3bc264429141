"use client";
import { useTranslations } from "next-intl";
import { Badge, Card, type Column, Copyable, Dash, DataTable, EmptyState, QueryView } from "@/components/ui";
import type { BrokerNode } from "@/lib/api/cluster";
import { useBrokers } from "@/lib/hooks/brokers";

const productNames = { gantry: "Gantry", rocketmq: "Apache RocketMQ" };
const states = ["serving", "read-only", "damaged", "unreachable"] as const;
const stateTones = { serving: "good", "read-only": "warn", damaged: "bad", unreachable: "bad" } as const;

export function BrokerTable() {
  const t = useTranslations();
  const columns: Column<BrokerNode>[] = [
    {
      id: "name",
      header: t("common.broker"),
      cell: ({ brokerName, brokerId }) => (
        <>
          <span className="font-mono text-[13px] wrap-anywhere">{brokerName}</span>{" "}
          <span className="text-muted text-xs whitespace-nowrap">{t("overview.node", { brokerId })}</span>
        </>
      ),
    },
    {
      id: "address",
      header: t("overview.address"),
      hideBelow: "sm",
      cell: ({ address }) => <Copyable value={address} className="whitespace-nowrap" />,
    },
    {
      id: "kind",
      header: t("overview.product"),
      hideBelow: "sm",
      cell: ({ kind }) => (kind ? productNames[kind] : <Dash />),
    },
    {
      id: "state",
      header: t("common.status"),
      cell: (node) => {
        const state = states.find((known) => known === node.state);
        return <Badge tone={state && stateTones[state]}>{state ? t(`overview.states.${state}`) : node.state}</Badge>;
      },
    },
  ];
  const empty = <EmptyState title={t("overview.noBrokers")}>{t("overview.noBrokersHelp")}</EmptyState>;
  return (
    <Card flush title={t("overview.brokers")}>
      <QueryView query={useBrokers()}>
        {({ items }) => (
          <DataTable
            label={t("overview.brokers")}
            urlKey="brokers-"
            pageSize={10}
            rows={items}
            rowKey={(node) => node.address}
            columns={columns}
            empty={empty}
          />
        )}
      </QueryView>
    </Card>
  );
}
