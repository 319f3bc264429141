"use client";
import { ZoomOut } from "lucide-react";
import { useTranslations } from "next-intl";
import { Button, Segmented } from "@/components/ui";
import { useFormat } from "@/lib/hooks/format";
import { RANGE_NAMES, useTimeRange } from "@/lib/hooks/time-range";

/** Sets the time range of every chart on the page. */
export function RangePicker() {
  const t = useTranslations("charts");
  const format = useFormat();
  const { range, zoom, setRange } = useTimeRange();
  if (zoom) {
    return (
      <Button onClick={() => setRange(range)} title={`${format.time(zoom.from)} – ${format.time(zoom.to)}`}>
        <ZoomOut />
        {t("backToLive", { span: format.duration(zoom.to - zoom.from) })}
      </Button>
    );
  }
  const options = RANGE_NAMES.map((value) => ({ value, label: t(`ranges.${value}`) }));
  return <Segmented label={t("range")} value={range} onChange={setRange} options={options} />;
}
