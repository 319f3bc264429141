"use client";
import { useTranslations } from "next-intl";
import { parseAsInteger, parseAsStringLiteral, useQueryStates } from "nuqs";
import { Button, Card, QueryView } from "@/components/ui";
import type { LogEntry } from "@/lib/broker-calls/segments";
import { cn } from "@/lib/cn";
import { useRecords, useSegments } from "@/lib/hooks/store";
import { Pager } from "../links";
import { RECORD_COLUMNS, RecordRow } from "./record-row";
import { SegmentFacts } from "./segment-facts";
import { EmptyLog } from "./segment-table";
import { TopicBands, topicColors } from "./topic-shares";

const RECORDS_A_PAGE = 25;

/** Without a `direction`, `at` is a jump, and its record opens. */
const parsers = {
  at: parseAsInteger,
  direction: parseAsStringLiteral(["forward", "backward"] as const),
  open: parseAsInteger,
};

export function RecordBrowser() {
  const t = useTranslations("segments");
  const [{ at, direction, open }, set] = useQueryStates(parsers, { history: "push" });
  const records = useRecords({ cursor: at, direction, limit: RECORDS_A_PAGE });
  const opened = open ?? (direction === null ? at : null);
  const isOpen = ({ logOffset, sizeBytes }: LogEntry) =>
    opened !== null && opened >= logOffset && opened < logOffset + sizeBytes;
  const turn = (cursor: string | null, towards: "forward" | "backward") =>
    cursor !== null && (() => set({ at: Number(cursor), direction: towards, open: null }));

  function toNewest() {
    void set({ at: null, direction: null, open: null });
    if (at === null) void records.refetch();
  }

  return (
    <QueryView query={records}>
      {({ items, previousCursor, nextCursor }) => {
        const [first] = items;
        if (!first) return <EmptyLog />;
        const toggle = (entry: LogEntry) =>
          set(
            { at: first.logOffset, direction: "forward", open: isOpen(entry) ? null : entry.logOffset },
            { history: "replace" },
          );
        const pager = (
          <Pager onEarlier={turn(previousCursor, "backward")} onLater={turn(nextCursor, "forward")}>
            <Button size="sm" variant="ghost" onClick={toNewest}>
              {t("pager.newest")}
            </Button>
          </Pager>
        );
        return (
          <>
            <SegmentHeader logOffset={first.logOffset} />
            <Card flush title={t("inLogOrder")} actions={pager}>
              <ColumnHeads />
              <ol aria-label={t("tabs.records")}>
                {items.map((entry) => (
                  <RecordRow
                    key={entry.logOffset}
                    entry={entry}
                    isOpen={isOpen(entry)}
                    onToggle={() => toggle(entry)}
                  />
                ))}
              </ol>
            </Card>
          </>
        );
      }}
    </QueryView>
  );
}

function ColumnHeads() {
  const t = useTranslations();
  return (
    <div aria-hidden className={cn(RECORD_COLUMNS, "text-muted h-8 text-xs font-medium")}>
      <span />
      <span>{t("segments.fields.logOffset")}</span>
      <span className="max-md:hidden">{t("segments.fields.storeTime")}</span>
      <span>{t("segments.queuedAs")}</span>
      <span className="max-lg:hidden">{t("segments.tagAndKeys")}</span>
      <span className="text-right max-sm:hidden">{t("segments.fields.size")}</span>
    </div>
  );
}

/** The segment that the page lies in. Its bar is also a scrubber. */
function SegmentHeader({ logOffset }: { logOffset: number }) {
  const t = useTranslations("segments");
  const [, set] = useQueryStates(parsers);
  const segment = useSegments({ cursor: logOffset, limit: 1 }).data?.items[0];
  if (!segment) return null;
  const { baseOffset, usedBytes, sizeBytes } = segment;
  const colors = topicColors([segment]);
  return (
    <Card title={<span className="font-mono wrap-anywhere">commitlog/{segment.file}</span>}>
      <div className="mb-2 flex items-center gap-3 text-xs">
        <input
          key={logOffset}
          type="range"
          aria-label={t("scrub")}
          min={baseOffset}
          max={baseOffset + usedBytes - 1}
          step={Math.max(1, Math.floor(usedBytes / 1000))}
          defaultValue={logOffset}
          className="accent-accent h-6 w-full"
          onPointerUp={({ currentTarget }) =>
            set({ at: Number(currentTarget.value), direction: "forward", open: null })
          }
          onKeyDown={({ key, currentTarget }) =>
            key === "Enter" && set({ at: Number(currentTarget.value), direction: "forward", open: null })
          }
        />
      </div>
      <div className="bg-subtle mb-4 h-2 overflow-hidden rounded-full">
        <div className="h-full" style={{ width: `${(usedBytes / sizeBytes) * 100}%` }}>
          <TopicBands segment={segment} colors={colors} />
        </div>
      </div>
      <SegmentFacts segment={segment} colors={colors} />
    </Card>
  );
}
