"use client";
import { useTranslations } from "next-intl";
import { memo } from "react";
import { MetricChart, MetricHeatMap, type MetricLine, RangePicker } from "@/components/charts";
import { Bytes, Duration, Figure, Figures, Page, QueryView } from "@/components/ui";
import type { FlushStatus } from "@/lib/broker-calls/store-health";
import { useFlushStatus } from "@/lib/hooks/store";
import { NodePicker, useChartNode } from "../node-picker";
import { RiskCard } from "./risk-card";

export function FlushPage() {
  const t = useTranslations("flush");
  const actions = (
    <>
      <NodePicker />
      <RangePicker />
    </>
  );
  return (
    <Page title={t("title")} description={t("description")} actions={actions}>
      <QueryView query={useFlushStatus()}>
        {(status) => (
          <>
            <RiskCard status={status} />
            <KeyFigures status={status} />
            <Charts />
          </>
        )}
      </QueryView>
    </Page>
  );
}

function KeyFigures({ status: { syncTimeMs, positions, unflushedAgeMs } }: { status: FlushStatus }) {
  const t = useTranslations("flush.figures");
  const hint = t("sinceStart", { count: syncTimeMs.count });
  return (
    <Figures>
      <Figure label={t("p50")} value={<Duration ms={syncTimeMs.p50} />} hint={hint} />
      <Figure label={t("p99")} value={<Duration ms={syncTimeMs.p99} />} hint={hint} />
      <Figure label={t("max")} value={<Duration ms={syncTimeMs.max} />} hint={hint} />
      <Figure label={t("unflushed")} value={<Bytes value={positions.written - positions.flushed} />} hint={t("now")} />
      <Figure label={t("unflushedAge")} value={<Duration ms={unflushedAgeMs} />} hint={t("now")} />
    </Figures>
  );
}

/** The figures above change every second, which must not redraw eight charts. */
const Charts = memo(function Charts() {
  const t = useTranslations("flush.charts");
  const node = useChartNode();
  if (!node) return null;
  const card = (name: "syncTime" | "heat" | "unflushed" | "age" | "groupCommit" | "dispatch" | "send" | "written") => ({
    title: t(`${name}.title`),
    description: t(`${name}.help`),
  });
  const line = (metric: MetricLine["metric"], label: string, stat?: MetricLine["stat"]) => ({
    ...node,
    metric,
    label,
    stat,
  });
  const spread = (metric: MetricLine["metric"]) => [
    line(metric, "p50", "p50"),
    line(metric, "p99", "p99"),
    line(metric, t("max"), "max"),
  ];
  return (
    <div className="grid gap-4 lg:grid-cols-2">
      <MetricChart {...card("syncTime")} lines={spread("syncTime")} />
      <MetricHeatMap {...card("heat")} {...node} metric="syncTime" />
      <MetricChart
        {...card("send")}
        stacked
        lines={[
          line("appendTime", t("append")),
          line("flushWaitTime", t("flushWait")),
          line("replicaWaitTime", t("replicaWait")),
        ]}
      />
      <MetricChart
        {...card("groupCommit")}
        lines={[line("groupCommitSize", t("mean")), line("groupCommitSize", t("max"), "max")]}
      />
      <MetricChart {...card("unflushed")} lines={[line("unflushedBytes", t("sampled"), "max")]} />
      <MetricChart {...card("age")} lines={[line("unflushedAge", t("sampled"), "max")]} />
      <MetricChart {...card("dispatch")} lines={[line("dispatchLagBytes", t("sampled"), "max")]} />
      <MetricChart {...card("written")} lines={[line("logBytes", t("appended"))]} />
    </div>
  );
});
