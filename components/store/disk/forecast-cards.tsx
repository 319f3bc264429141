"use client";
import { CalendarCheck, CircleCheck } from "lucide-react";
import { useTranslations } from "next-intl";
import { Badge, Card, Count, DataTable, EmptyState, ExpectedTime, QueryView, Rate } from "@/components/ui";
import type { Cleanup, Forecast } from "@/lib/broker-calls/retention";
import { useFormat } from "@/lib/hooks/format";
import { useDiskLosses } from "@/lib/hooks/store";
import { GroupLink, SegmentLink } from "../links";

const ROWS = 6;

export function TriggerBadge({ trigger }: Pick<Cleanup, "trigger">) {
  const t = useTranslations("disk.triggers");
  return <Badge tone={trigger === "forced" ? "warn" : trigger === "manual" ? "accent" : "neutral"}>{t(trigger)}</Badge>;
}

export function NextSegmentsCard({
  forecast: { nextSegments, sustainedRetentionMs, horizonMs },
  isArchived,
}: {
  forecast: Forecast;
  isArchived: boolean;
}) {
  const ofArchive = useTranslations("archive");
  const t = useTranslations("disk.next");
  const format = useFormat();
  const help =
    sustainedRetentionMs === null ? t("help") : t("sustained", { span: format.duration(sustainedRetentionMs) });
  return (
    <Card flush title={t("title")} description={isArchived ? ofArchive("nextHelp") : help}>
      <DataTable
        label={t("title")}
        rows={nextSegments.slice(0, ROWS)}
        rowKey={(row) => row.baseOffset}
        empty={<EmptyState icon={<CalendarCheck />} title={t("none", { span: format.duration(horizonMs) })} />}
        columns={[
          { id: "file", header: t("segment"), cell: (row) => <SegmentLink baseOffset={row.baseOffset} /> },
          { id: "trigger", header: t("why"), cell: (row) => <TriggerBadge trigger={row.trigger} /> },
          { id: "at", header: t("when"), align: "right", cell: (row) => <ExpectedTime value={row.deletedAt} /> },
        ]}
      />
    </Card>
  );
}

export function ExpectedLossesCard() {
  const t = useTranslations("disk.losses");
  const ofArchive = useTranslations("archive");
  const lost = (messages: number) => (
    <span className="text-bad font-medium">
      <Count value={messages} />
    </span>
  );
  return (
    <Card flush title={t("title")} description={t("help")}>
      <QueryView query={useDiskLosses()}>
        {({ forecast }) => (
          <DataTable
            label={t("title")}
            urlKey="losses"
            pageSize={ROWS}
            rows={forecast.losses}
            rowKey={(row) => row.group}
            empty={
              forecast.areLossesUnknown ? (
                <EmptyState title={ofArchive("lossesUnknown")} />
              ) : (
                <EmptyState icon={<CircleCheck />} title={t("none")} />
              )
            }
            columns={[
              { id: "group", header: t("group"), cell: (row) => <GroupLink group={row.group} /> },
              {
                id: "pace",
                header: t("pace"),
                align: "right",
                hideBelow: "sm",
                cell: (row) =>
                  row.isPaceUnknown ? (
                    <span className="text-muted">{t("paceUnknown")}</span>
                  ) : (
                    <Rate value={row.messagesPerSecond} />
                  ),
              },
              { id: "messages", header: t("messages"), align: "right", cell: (row) => lost(row.messages) },
              { id: "from", header: t("from"), align: "right", cell: (row) => <ExpectedTime value={row.firstAt} /> },
            ]}
          />
        )}
      </QueryView>
    </Card>
  );
}
