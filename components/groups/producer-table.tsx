"use client";
import { Send } from "lucide-react";
import { useTranslations } from "next-intl";
import { Card, type Column, Copyable, DataTable, EmptyState, QueryView, Time } from "@/components/ui";
import type { Producer } from "@/lib/api/groups";
import { useProducers } from "@/lib/hooks/groups";
import { ClientKind } from "./group-values";

export function ProducerTable() {
  const t = useTranslations("groups");
  const columns: Column<Producer>[] = [
    {
      id: "group",
      header: t("producerGroup"),
      className: "font-mono text-[13px] wrap-anywhere",
      sortBy: (row) => row.group,
      cell: (row) => row.group,
    },
    {
      id: "client",
      header: t("clientId"),
      sortBy: (row) => row.clientId,
      cell: (row) => <Copyable value={row.clientId} />,
    },
    { id: "address", header: t("address"), hideBelow: "md", cell: (row) => <Copyable value={row.address} /> },
    {
      id: "kind",
      header: t("client"),
      hideBelow: "md",
      sortBy: (row) => row.language,
      cell: (row) => <ClientKind client={row} />,
    },
    {
      id: "brokers",
      header: t("brokers"),
      hideBelow: "xl",
      className: "font-mono text-[13px]",
      cell: (row) => row.brokers.join(", "),
    },
    {
      id: "seen",
      header: t("lastHeartbeat"),
      hideBelow: "sm",
      sortBy: (row) => row.lastSeenMs,
      cell: (row) => <Time relative value={row.lastSeenMs} />,
    },
  ];
  const empty = (
    <EmptyState icon={<Send />} title={t("noProducers")}>
      {t("noProducersHelp")}
    </EmptyState>
  );
  return (
    <Card flush>
      <QueryView query={useProducers()}>
        {({ items }) => (
          <DataTable
            label={t("producers")}
            urlKey="producers-"
            rows={items}
            rowKey={(row) => `${row.group} ${row.clientId}`}
            columns={columns}
            defaultSort="group"
            empty={empty}
          />
        )}
      </QueryView>
    </Card>
  );
}
