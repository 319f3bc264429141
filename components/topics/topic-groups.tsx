"use client";
import { Users } from "lucide-react";
import { useTranslations } from "next-intl";
import Link from "next/link";
import { Card, type Column, Count, DataTable, EmptyState, Sparkline } from "@/components/ui";
import { useTrends } from "@/lib/hooks/series";
import { paths } from "@/lib/paths";

export function TopicGroups({ topic, groups }: { topic: string; groups: string[] }) {
  const t = useTranslations("topics");
  const trend = useTrends({ metric: "lagMessages", by: "group", topic });
  const lagOf = (group: string) => trend(group).findLast((value) => value !== null);
  const name = (group: string) => (
    <Link prefetch={false} className="link font-mono text-[13px] wrap-anywhere" href={paths.group(group)}>
      {group}
    </Link>
  );
  const columns: Column<string>[] = [
    { id: "group", header: t("group"), sortBy: (group) => group, cell: name },
    { id: "lag", header: t("lag"), align: "right", sortBy: lagOf, cell: (group) => <Count value={lagOf(group)} /> },
    { id: "trend", header: t("trend"), className: "w-32", cell: (group) => <Sparkline values={trend(group)} /> },
  ];
  const empty = (
    <EmptyState icon={<Users />} title={t("noGroups")}>
      {t("noGroupsHelp")}
    </EmptyState>
  );
  return (
    <Card flush>
      <DataTable
        label={t("groups")}
        urlKey="g"
        rows={groups}
        rowKey={(group) => group}
        columns={columns}
        empty={empty}
      />
    </Card>
  );
}
