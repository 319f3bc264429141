"use client";
import { useTranslations } from "next-intl";
import {
  Badge,
  Bytes,
  Card,
  type Column,
  Count,
  DataTable,
  Duration,
  Figure,
  Figures,
  Notice,
  Page,
  QueryView,
  Time,
} from "@/components/ui";
import type { Recovery, StartReport } from "@/lib/broker-calls/store-health";
import { useRecovery } from "@/lib/hooks/store";
import { NodePicker } from "../node-picker";
import { Choices } from "./choices";
import { FaultList } from "./fault-list";
import { ReportSteps } from "./report-steps";

const OUTCOME_TONES = { sound: "good", recovered: "accent", damaged: "bad" } as const;
const STATE_TONES = {
  writable: "good",
  "disk-full": "bad",
  "read-only": "warn",
  damaged: "bad",
  closed: "neutral",
} as const;

export function RecoveryPage() {
  const t = useTranslations("recovery");
  return (
    <Page title={t("title")} description={t("description")} actions={<NodePicker />}>
      <QueryView query={useRecovery()}>{(recovery) => <RecoveryView recovery={recovery} />}</QueryView>
    </Page>
  );
}

function RecoveryView({ recovery: { state, cause, faults, reports, directory } }: { recovery: Recovery }) {
  const t = useTranslations("recovery");
  const columns = useColumns();
  const [latest, ...earlier] = reports;
  const isDamaged = state === "damaged" || faults.length > 0;
  return (
    <>
      {cause && (
        <Notice tone={STATE_TONES[state]} title={t(`headlines.${state}`)}>
          {cause}
        </Notice>
      )}
      <Figures>
        <Figure label={t("figures.state")} tone={STATE_TONES[state]} value={t(`states.${state}`)} />
        <Figure label={t("figures.started")} value={<Time relative value={latest?.startedAtMs} />} />
        <Figure
          label={t("figures.previousStop")}
          tone={latest?.previousStop === "crash" ? "warn" : undefined}
          value={latest && t(`stops.${latest.previousStop}`)}
        />
        <Figure label={t("figures.took")} value={<Duration ms={latest?.durationMs} />} />
        <Figure
          label={t("figures.checked")}
          value={<Bytes value={latest?.checkedBytes} />}
          hint={latest && t("figures.records", { count: latest.checkedRecords })}
        />
      </Figures>
      {faults.length > 0 && <FaultList faults={faults} />}
      {isDamaged && <Choices directory={directory} />}
      {latest && (
        <Card
          title={t("thisStart")}
          description={<span className="font-mono wrap-anywhere">{directory}</span>}
          actions={<Outcome report={latest} />}
        >
          <ReportSteps report={latest} />
        </Card>
      )}
      {earlier.length > 0 && (
        <Card flush title={t("earlierStarts")}>
          <DataTable
            label={t("earlierStarts")}
            pageSize={10}
            rows={earlier}
            rowKey={(report) => earlier.indexOf(report)}
            columns={columns}
            expand={(report) => <ReportSteps report={report} />}
          />
        </Card>
      )}
    </>
  );
}

function Outcome({ report: { outcome } }: { report: StartReport }) {
  const t = useTranslations("recovery.outcomes");
  return <Badge tone={OUTCOME_TONES[outcome]}>{t(outcome)}</Badge>;
}

function useColumns(): Column<StartReport>[] {
  const t = useTranslations("recovery");
  return [
    { id: "at", header: t("figures.started"), cell: (row) => <Time value={row.startedAtMs} /> },
    { id: "stop", header: t("figures.previousStop"), hideBelow: "sm", cell: (row) => t(`stops.${row.previousStop}`) },
    { id: "outcome", header: t("outcome"), cell: (row) => <Outcome report={row} /> },
    {
      id: "records",
      header: t("recordsChecked"),
      align: "right",
      hideBelow: "md",
      cell: (row) => <Count value={row.checkedRecords} />,
    },
    {
      id: "cut",
      header: t("cut"),
      align: "right",
      hideBelow: "md",
      cell: (row) => <Bytes value={row.trimmed?.lengthBytes ?? 0} />,
    },
    {
      id: "took",
      header: t("figures.took"),
      align: "right",
      hideBelow: "sm",
      cell: (row) => <Duration ms={row.durationMs} />,
    },
  ];
}
