"use client";
import { SlidersHorizontal, Trash2 } from "lucide-react";
import { useTranslations } from "next-intl";
import { useState } from "react";
import { MetricChart, RangePicker } from "@/components/charts";
import {
  Button,
  Bytes,
  Duration,
  ExpectedTime,
  Figure,
  Figures,
  Notice,
  Page,
  Percent,
  QueryView,
} from "@/components/ui";
import type { DiskStatus } from "@/lib/broker-calls/retention";
import { useFormat } from "@/lib/hooks/format";
import { useCleanups, useDiskStatus } from "@/lib/hooks/store";
import { NodePicker, useChartNode, useNotWritableNotice } from "../node-picker";
import { ArchiveCard } from "./archive-card";
import { CleanupDialog } from "./cleanup-dialog";
import { CleanupHistory } from "./cleanup-history";
import { ExpectedLossesCard, NextSegmentsCard } from "./forecast-cards";
import { ProtectionCard } from "./protection-card";
import { RetentionDialog } from "./retention-dialog";
import { cleaningHours } from "./retention-effect";
import { SendersCard } from "./senders-card";
import { WATERMARK_TONES, WatermarkCard } from "./watermark-card";

const HOUR_MS = 3_600_000;
const MOST_MARKS = 1000;

export function DiskPage() {
  const t = useTranslations("disk");
  const disk = useDiskStatus();
  const broker = useChartNode()?.broker;
  const [dialog, setDialog] = useState<"cleanup" | "retention" | null>(null);
  const close = () => setDialog(null);
  const state = disk.data?.state;
  const frozen = state !== "writable" && state !== "disk-full" && t("frozen");
  useNotWritableNotice(state === "disk-full");
  const actions = (
    <>
      <NodePicker />
      <Button needs="admin" disabledReason={frozen} onClick={() => setDialog("retention")}>
        <SlidersHorizontal />
        {t("retention.open")}
      </Button>
      <Button needs="admin" disabledReason={frozen} onClick={() => setDialog("cleanup")}>
        <Trash2 />
        {t("cleanup.open")}
      </Button>
    </>
  );
  return (
    <Page title={t("title")} description={t("description")} actions={actions}>
      <QueryView query={disk}>
        {(status) => (
          <>
            {status.state === "disk-full" && (
              <Notice tone="bad" title={t("refusing")}>
                {status.cause}
              </Notice>
            )}
            <KeyFigures status={status} />
            {broker && <ProtectionCard status={status} broker={broker} />}
            {status.archive && <ArchiveCard archive={status.archive} />}
            <WatermarkCard status={status} />
            <UsageChart status={status} />
            {broker && <SendersCard broker={broker} />}
            <div className="grid gap-4 xl:grid-cols-2">
              <NextSegmentsCard forecast={status.forecast} isArchived={Boolean(status.archive)} />
              <ExpectedLossesCard />
            </div>
            <CleanupHistory />
            {dialog === "retention" && <RetentionDialog status={status} onClose={close} />}
            {dialog === "cleanup" && <CleanupDialog onClose={close} />}
          </>
        )}
      </QueryView>
    </Page>
  );
}

function KeyFigures({ status }: { status: DiskStatus }) {
  const { usage, policy, forecast, retainedMs, isRetentionCut, archive } = status;
  const ofArchive = useTranslations("archive");
  const t = useTranslations("disk.figures");
  const format = useFormat();
  const passed = forecast.watermarks.findLast(({ isPassed }) => isPassed);
  const [next] = forecast.nextSegments;
  return (
    <Figures>
      <Figure
        label={t("usage")}
        tone={passed && WATERMARK_TONES[passed.name]}
        value={<Percent value={usage.usedBytes / usage.capacityBytes} />}
        hint={t(usage.measuredAgainst, {
          used: format.bytes(usage.usedBytes),
          total: format.bytes(usage.capacityBytes),
        })}
      />
      <Figure
        label={t("growth")}
        value={<Bytes perSecond value={forecast.growthBytesPerSecond} />}
        hint={t("growthHint")}
      />
      {archive ? (
        <Figure
          label={t("promised")}
          value={
            archive.archiveReservedTime > 0 ? (
              <Duration ms={archive.archiveReservedTime * HOUR_MS} />
            ) : (
              ofArchive("noLimit")
            )
          }
          hint={ofArchive("onDiskFor", { span: format.duration(policy.fileReservedTime * HOUR_MS) })}
        />
      ) : (
        <Figure
          label={t("promised")}
          value={<Duration ms={policy.fileReservedTime * HOUR_MS} />}
          hint={t("deletedAt", { hours: cleaningHours(policy.deleteWhen) })}
        />
      )}
      <Figure
        label={t("achieved")}
        tone={isRetentionCut ? "warn" : undefined}
        value={<Duration ms={retainedMs} />}
        hint={t(isRetentionCut ? "cutShort" : "oldestMessage")}
      />
      <Figure
        label={t("nextCleanup")}
        value={<ExpectedTime value={next?.deletedAt} />}
        hint={next ? undefined : t("noneAhead")}
      />
    </Figures>
  );
}

function UsageChart({ status: { forecast } }: { status: DiskStatus }) {
  const t = useTranslations("disk");
  const format = useFormat();
  const node = useChartNode();
  const cleanups = useCleanups({ limit: MOST_MARKS }).data?.items ?? [];
  if (!node) return null;
  return (
    <MetricChart
      title={t("usageChart")}
      description={t("usageChartHelp")}
      actions={<RangePicker />}
      height={240}
      top={1}
      lines={[{ ...node, metric: "diskUsage", stat: "max", label: t("figures.usage") }]}
      thresholds={forecast.watermarks.map(({ name, ratio }) => ({
        value: ratio,
        label: t(`watermarks.${name}.name`),
        tone: WATERMARK_TONES[name],
      }))}
      marks={cleanups
        .filter(({ trigger }) => trigger !== "archive")
        .map(({ atMs, trigger, freedBytes }) => ({
          at: atMs,
          label: t("cleanupMark", { trigger: t(`triggers.${trigger}`), freed: format.bytes(freedBytes) }),
        }))}
    />
  );
}
