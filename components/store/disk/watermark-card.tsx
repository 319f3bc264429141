"use client";
import { useTranslations } from "next-intl";
import { ValueRow } from "@/components/charts/chart-frame";
import { Badge, Card, ExpectedTime } from "@/components/ui";
import type { DiskStatus, Forecast } from "@/lib/broker-calls/retention";
import { cn } from "@/lib/cn";
import { useFormat } from "@/lib/hooks/format";

export const WATERMARK_TONES = { expired: "neutral", forced: "warn", refuse: "bad" } as const;
const LINE_COLORS = { expired: "border-muted", forced: "border-warn", refuse: "border-bad" };

/** What fills the disk, and when the present rate reaches each watermark. */
export function WatermarkCard({
  status: { usage, forecast, policy, archive, protectedGroups },
}: {
  status: DiskStatus;
}) {
  const t = useTranslations("disk.watermarks");
  const ofArchive = useTranslations("archive");
  const format = useFormat();
  const forcedHelp = !policy.cleanFileForciblyEnable
    ? t("forced.off")
    : archive
      ? ofArchive("forcedHelp")
      : t(protectedGroups ? "forced.helpIfProtected" : "forced.help");
  const { logBytes, queueBytes, indexBytes, usedBytes, capacityBytes } = usage;
  const parts = [
    { name: "other", color: "var(--color-chart-8)", bytes: usedBytes - logBytes - queueBytes - indexBytes },
    { name: "log", color: "var(--color-chart-1)", bytes: logBytes },
    { name: "queues", color: "var(--color-chart-2)", bytes: queueBytes },
    { name: "index", color: "var(--color-chart-4)", bytes: indexBytes },
  ] as const;
  const present = parts.filter(({ bytes }) => bytes > 0);
  return (
    <Card title={t("title")} description={t("description")}>
      <div aria-hidden className="relative mt-2">
        <div className="bg-subtle flex h-6 overflow-hidden rounded-md">
          {present.map(({ name, color, bytes }) => (
            <div
              key={name}
              className="shrink-0 transition-[width]"
              style={{ background: color, width: `${(bytes / capacityBytes) * 100}%` }}
            />
          ))}
        </div>
        {forecast.watermarks.map(({ name, ratio }) => (
          <div
            key={name}
            className={cn("absolute -inset-y-1.5 border-l-2", LINE_COLORS[name])}
            style={{ left: `${ratio * 100}%` }}
          />
        ))}
      </div>
      <div className="mt-3 flex flex-wrap gap-x-4 gap-y-1 text-xs">
        {present.map(({ name, color, bytes }) => (
          <ValueRow key={name} color={color} label={t(`parts.${name}`)} value={format.bytes(bytes)} />
        ))}
        <ValueRow label={t("parts.free")} value={format.bytes(Math.max(0, capacityBytes - usedBytes))} />
      </div>
      <div className="mt-4 grid gap-4 md:grid-cols-3">
        {forecast.watermarks.map((mark) => (
          <div
            key={mark.name}
            role="group"
            aria-label={t(`${mark.name}.name`)}
            className={cn("border-l-2 pl-3", LINE_COLORS[mark.name])}
          >
            <div className="flex flex-wrap items-center gap-x-2 gap-y-1">
              <span className="font-semibold tabular-nums">{format.percent(mark.ratio)}</span>
              <span className="font-medium">{t(`${mark.name}.name`)}</span>
              <Outlook mark={mark} forecast={forecast} />
            </div>
            <p className="text-muted mt-1 text-xs">{mark.name === "forced" ? forcedHelp : t(`${mark.name}.help`)}</p>
          </div>
        ))}
      </div>
    </Card>
  );
}

function Outlook({ mark, forecast }: { mark: Forecast["watermarks"][number]; forecast: Forecast }) {
  const t = useTranslations("disk.watermarks");
  if (mark.isPassed) return <Badge tone={mark.name === "refuse" ? "bad" : "warn"}>{t("passed")}</Badge>;
  if (forecast.growthBytesPerSecond === null) return <Badge>{t("measuring")}</Badge>;
  if (mark.reachedAt === null) return <Badge tone="good">{t("notReached")}</Badge>;
  return <Badge tone="accent">{t.rich("reached", { when: () => <ExpectedTime value={mark.reachedAt} /> })}</Badge>;
}
