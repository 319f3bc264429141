"use client";
import { HardDrive, PlugZap, Skull } from "lucide-react";
import { useTranslations } from "next-intl";
import type { ReactNode } from "react";
import { Badge, Bytes, Card } from "@/components/ui";
import type { FlushStatus } from "@/lib/broker-calls/store-health";
import { cn } from "@/lib/cn";
import { useFormat } from "@/lib/hooks/format";

/** What the present settings can lose, in one sentence and then failure by failure. */
export function RiskCard({ status }: { status: FlushStatus }) {
  const t = useTranslations("flush.risk");
  const format = useFormat();
  const { atRiskBytes, replication, replicas, writePath } = status;
  const mode = status.isSyncFlush ? "sync" : writePath === "transient" ? "transient" : "async";
  const sentence = t("sentence", {
    mode,
    replication,
    process: format.bytes(atRiskBytes.processDies),
    power: format.bytes(atRiskBytes.powerFails),
    disk: format.bytes(atRiskBytes.diskDies),
  });
  const badges = (
    <>
      <Badge className="font-mono">{status.isSyncFlush ? "SYNC_FLUSH" : "ASYNC_FLUSH"}</Badge>
      <Badge>{t(`writePath.${writePath}`)}</Badge>
      <Badge>{t(`replication.${replication}`, { replicas })}</Badge>
    </>
  );
  const isCopied = replication === "sync" || replication === "slave";
  return (
    <Card title={t("title")} actions={badges}>
      <p className="max-w-4xl text-base leading-relaxed">{sentence}</p>
      <div className="mt-4 grid gap-3 sm:grid-cols-3">
        <Failure
          icon={<Skull />}
          label={t("processDies")}
          isSafe={mode !== "transient"}
          bytes={atRiskBytes.processDies}
        />
        <Failure icon={<PlugZap />} label={t("powerFails")} isSafe={mode === "sync"} bytes={atRiskBytes.powerFails} />
        <Failure icon={<HardDrive />} label={t("diskDies")} isSafe={isCopied} bytes={atRiskBytes.diskDies} />
      </div>
    </Card>
  );
}

function Failure({ icon, label, isSafe, bytes }: { icon: ReactNode; label: string; isSafe: boolean; bytes: number }) {
  const t = useTranslations("flush.risk");
  return (
    <div
      role="group"
      aria-label={label}
      className={cn("flex items-center gap-3 rounded-lg px-3.5 py-2.5", isSafe ? "bg-good-soft" : "bg-warn-soft")}
    >
      <span aria-hidden className={cn("[&_svg]:size-5", isSafe ? "text-good" : "text-warn")}>
        {icon}
      </span>
      <div>
        <div className="text-xs">{label}</div>
        <div className={cn("font-semibold", isSafe ? "text-good" : "text-warn")}>
          {isSafe ? t("safe") : t.rich("atRisk", { size: () => <Bytes value={bytes} /> })}
        </div>
      </div>
    </div>
  );
}
