"use client";
import { useTranslations } from "next-intl";
import { Badge, Link, type Tone } from "@/components/ui";
import type { Delivery, Journey } from "@/lib/api/timeline";
import { paths } from "@/lib/paths";

const TONES: Record<Delivery["state"], Tone> = {
  waiting: "accent",
  passed: "good",
  filtered: "neutral",
  failed: "bad",
  unknown: "neutral",
};

function Explanation({ delivery }: { delivery: Delivery }) {
  const t = useTranslations("search.delivery");
  const { state, group, outcome = "unknown", failures = 1, ahead, filter } = delivery;
  if (state === "filtered") return <span className="font-mono">{filter}</span>;
  if (state === "waiting") return ahead === undefined ? t("notStarted") : t("ahead", { count: ahead });
  if (state === "passed" && delivery.isFilterUnknown) return t("passedOfflineHelp");
  if (state !== "failed") return t(`${state}Help`);
  return (
    <>
      {t(`outcomes.${outcome}`, { count: failures })}
      {outcome === "dead-lettered" && (
        <Link className="link ml-1.5 underline" href={paths.deadLetters(group)}>
          {t("redrive")}
        </Link>
      )}
    </>
  );
}

export function JourneyDeliveries({ journey: { deliveries, state } }: { journey: Journey }) {
  const t = useTranslations("search.delivery");
  if (deliveries.length === 0)
    return <p className="text-muted bg-canvas rounded-lg border px-3 py-2.5 text-xs">{t(`none.${state}`)}</p>;
  return (
    <ul aria-label={t("title")} className="bg-canvas min-w-0 divide-y rounded-lg border">
      {deliveries.map((delivery) => (
        <li key={delivery.group} className="px-3 py-2">
          <div className="flex items-center justify-between gap-3">
            <Link className="link font-mono text-[13px] wrap-anywhere" href={paths.group(delivery.group)}>
              {delivery.group}
            </Link>
            <Badge tone={delivery.outcome?.endsWith("passed") ? "warn" : TONES[delivery.state]}>
              {t(`states.${delivery.state}`)}
            </Badge>
          </div>
          <div className="text-muted mt-0.5 text-xs wrap-anywhere">
            <Explanation delivery={delivery} />
          </div>
        </li>
      ))}
    </ul>
  );
}
