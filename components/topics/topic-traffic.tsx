"use client";
import { useTranslations } from "next-intl";
import { MetricChart, RangePicker } from "@/components/charts";
import { Toolbar } from "@/components/ui";

export function TopicTraffic({ topic }: { topic: string }) {
  const t = useTranslations("topics.traffic");
  return (
    <>
      <Toolbar className="justify-end">
        <RangePicker />
      </Toolbar>
      <div className="grid gap-4 lg:grid-cols-2">
        <MetricChart
          title={t("messages")}
          lines={[
            { metric: "messagesIn", topic, label: t("in") },
            { metric: "messagesOut", topic, label: t("out") },
          ]}
        />
        <MetricChart
          title={t("bytes")}
          lines={[
            { metric: "bytesIn", topic, label: t("in") },
            { metric: "bytesOut", topic, label: t("out") },
          ]}
        />
      </div>
      <MetricChart title={t("lag")} lines={[{ metric: "lagMessages", topic, by: "group", label: t("lag") }]} />
    </>
  );
}
