"use client";
import { useTranslations } from "next-intl";
import { MetricChart, RangePicker } from "@/components/charts";
import { Toolbar } from "@/components/ui";
import { useResets } from "@/lib/hooks/groups";

export function GroupHistory({ group }: { group: string }) {
  const t = useTranslations();
  const marks = useResets(group).data?.items.map(({ at, undoes }) => ({
    at,
    label: t(undoes === null ? "reset.mark" : "reset.undo"),
  }));
  return (
    <>
      <Toolbar className="justify-end">
        <RangePicker />
      </Toolbar>
      <div className="grid gap-4 xl:grid-cols-2">
        <MetricChart title={t("groups.lag")} marks={marks} lines={[{ metric: "lagMessages", group, by: "topic" }]} />
        <MetricChart
          title={t("groups.oldestUnread")}
          marks={marks}
          lines={[{ metric: "lagTime", group, by: "topic" }]}
        />
        <MetricChart title={t("groups.rate")} marks={marks} lines={[{ metric: "messagesOut", group, by: "topic" }]} />
        <MetricChart title={t("groups.members")} lines={[{ metric: "consumers", group, by: "broker" }]} />
      </div>
    </>
  );
}
