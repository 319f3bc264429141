"use client";
import { useTranslations } from "next-intl";
import { type ReactNode, useState } from "react";
import { ValueRow } from "@/components/charts/chart-frame";
import { Button, Card, Link, Tooltip } from "@/components/ui";
import type { Segment } from "@/lib/broker-calls/segments";
import { cn } from "@/lib/cn";
import { useFormat } from "@/lib/hooks/format";
import { type SegmentList, useStorePaths } from "@/lib/hooks/store";
import { GroupLink, segmentFileName } from "../links";
import { TopicBands, topicColors, type TopicColors } from "./topic-shares";

const MOST_BLOCKS = 60;
const READERS_AT_FIRST = 6;
const POSITIONS = ["written", "committed", "flushed", "dispatched"] as const;
const ROW = "grid items-center gap-x-3 max-sm:grid-cols-[1fr_auto] sm:grid-cols-[9.5rem_1fr_11.5rem]";
const TRACK = "relative max-sm:order-last max-sm:col-span-2";

const percent = (share: number) => `${Math.min(100, Math.max(0, share * 100))}%`;

/** The whole commit log on one axis: its segments, the broker's positions, and where each group has got to. */
export function LogMap({ log }: { log: SegmentList }) {
  const t = useTranslations("segments.map");
  const format = useFormat();
  const storePaths = useStorePaths();
  const [showsAll, setShowsAll] = useState(false);
  const { positions, readers, segmentBytes } = log;
  const { min, written } = positions;
  const colors = topicColors(log.items);
  const segments = Math.max(1, Math.ceil((written - min) / segmentBytes));
  const shareOf = (logOffset: number) => (logOffset - min) / (segments * segmentBytes);
  return (
    <Card title={t("title")} description={t("description")}>
      <div className="flex flex-col gap-1.5 text-[13px]">
        <div className={ROW}>
          <span className="font-medium max-sm:hidden">{t("segments")}</span>
          <div className={TRACK}>
            <Strip log={log} segments={segments} colors={colors} />
            {readers.map(({ group, logOffset }) => (
              <Pin key={group} share={shareOf(logOffset)} className="text-warn" />
            ))}
            {log.damageOffsets.map((logOffset, index) => (
              <Pin key={index} share={shareOf(logOffset)} className="text-bad" />
            ))}
            <Pin share={shareOf(written)} className="text-ink" />
          </div>
        </div>
        <div className={cn(ROW, "mb-2")}>
          <div className={cn(TRACK, "flex flex-wrap gap-x-3 gap-y-1 text-xs sm:col-span-2 sm:col-start-2")}>
            {[...colors].map(([topic, color]) => (
              <ValueRow key={topic} color={color} label={topic} value={null} />
            ))}
          </div>
        </div>
        {POSITIONS.map((name) => (
          <Lane
            key={name}
            from={0}
            to={shareOf(positions[name])}
            label={<span title={t(`help.${name}`)}>{t(name)}</span>}
          >
            {positions[name] < written && (
              <span className="text-muted text-xs">−{format.bytes(written - positions[name])}</span>
            )}
            <Link className="link font-mono" href={storePaths.record(positions[name])}>
              {positions[name]}
            </Link>
          </Lane>
        ))}
        <h3 className="text-muted mt-3 text-xs font-medium">{t(readers.length > 0 ? "readers" : "noReaders")}</h3>
        {readers.slice(0, showsAll ? undefined : READERS_AT_FIRST).map(({ group, logOffset, unreadMessages }) => (
          <Lane
            key={group}
            isBacklog
            from={shareOf(logOffset)}
            to={shareOf(written)}
            label={<GroupLink group={group} />}
          >
            <Link className="link" href={storePaths.record(logOffset)} title={String(logOffset)}>
              {t("unread", { count: unreadMessages })}
            </Link>
          </Lane>
        ))}
        {!showsAll && readers.length > READERS_AT_FIRST && (
          <Button size="sm" variant="ghost" className="w-fit" onClick={() => setShowsAll(true)}>
            {t("showAll", { count: readers.length })}
          </Button>
        )}
      </div>
    </Card>
  );
}

function Pin({ share, className }: { share: number; className: string }) {
  return (
    <span
      aria-hidden
      className={cn(
        "ring-surface pointer-events-none absolute -inset-y-1 -ml-px w-0.5 bg-current ring-1",
        "before:absolute before:-top-1 before:-left-0.75 before:size-2 before:rounded-full before:bg-current",
        className,
      )}
      style={{ left: percent(share) }}
    />
  );
}

interface LaneProps {
  label: ReactNode;
  from: number;
  to: number;
  isBacklog?: boolean;
  children: ReactNode;
}

function Lane({ label, from, to, isBacklog, children }: LaneProps) {
  return (
    <div className={cn(ROW, "min-h-6")}>
      <div className="truncate">{label}</div>
      <div aria-hidden className={cn(TRACK, "bg-subtle h-1.5 rounded-full")}>
        <div
          className={cn("absolute inset-y-0 min-w-1.5 rounded-full", isBacklog ? "bg-chart-3" : "bg-chart-1/70")}
          style={{ right: percent(1 - to), width: percent(to - from) }}
        />
      </div>
      <div className="flex items-baseline justify-end gap-2 whitespace-nowrap tabular-nums">{children}</div>
    </div>
  );
}

/** A long log is drawn with several segments to a block. Only the segments in the table below are coloured. */
function Strip({ log, segments, colors }: { log: SegmentList; segments: number; colors: TopicColors }) {
  const t = useTranslations("segments.map");
  const storePaths = useStorePaths();
  const { positions, segmentBytes } = log;
  const perBlock = Math.ceil(segments / MOST_BLOCKS);
  const blocks = Array.from({ length: Math.ceil(segments / perBlock) }, (_, block) => ({
    baseOffset: positions.min + block * perBlock * segmentBytes,
    count: Math.min(perBlock, segments - block * perBlock),
  }));
  return (
    <ol aria-label={t("segments")} className="my-1.5 flex h-16">
      {blocks.map(({ baseOffset, count }) => {
        const segment = count === 1 ? log.items.find((each) => each.baseOffset === baseOffset) : undefined;
        const label = t("block", { count, file: segmentFileName(baseOffset) });
        return (
          <li key={baseOffset} className="min-w-0 px-px" style={{ flex: `${count} 0 0` }}>
            <Tooltip content={<BlockFacts label={label} segment={segment} />}>
              <Link
                aria-label={label}
                href={
                  count > 1
                    ? storePaths.segments(baseOffset + (count - 1) * segmentBytes)
                    : storePaths.segment(baseOffset)
                }
                className="bg-subtle block h-full overflow-hidden rounded opacity-85 hover:opacity-100"
              >
                <span
                  className="bg-line-strong block h-full"
                  style={{ width: percent((positions.written - baseOffset) / (count * segmentBytes)) }}
                >
                  {segment && <TopicBands segment={segment} colors={colors} className="flex-col-reverse" />}
                </span>
              </Link>
            </Tooltip>
          </li>
        );
      })}
    </ol>
  );
}

function BlockFacts({ label, segment }: { label: string; segment?: Segment }) {
  const t = useTranslations("segments");
  const format = useFormat();
  return (
    <>
      <div className="font-mono">{label}</div>
      {segment?.firstStoreTimestamp != null && <div>{format.time(segment.firstStoreTimestamp)}</div>}
      {segment?.content.isComplete && (
        <div>{t("topicShare", { records: segment.content.records, size: format.bytes(segment.usedBytes) })}</div>
      )}
    </>
  );
}
