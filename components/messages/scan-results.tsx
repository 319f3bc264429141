"use client";
import { LoaderCircle, SearchX, Square, TriangleAlert } from "lucide-react";
import { useTranslations } from "next-intl";
import { type ReactNode, useEffect } from "react";
import { Button, EmptyState, Link, Loading, Meter, NoMatch, Notice, UnreachableBrokers } from "@/components/ui";
import { hasFilter } from "@/lib/api/message-schema";
import { type Selection, startOf } from "@/lib/api/messages";
import { type TopicExtent, useMessagePage, useNewerCount } from "@/lib/hooks/message-page";
import { useListPosition } from "@/lib/hooks/messages";
import { withQuery } from "@/lib/paths";
import { FilterWarnings, ScanError } from "./filter-mistake";
import { MessageList, type MessageSelection } from "./message-list";
import { MessagePager, type MessagePagerProps } from "./pager";

interface ScanResultsProps {
  topic: string;
  selection: Selection;
  extent: TopicExtent;
  onClear: () => void;
  /** Shown when the topic has no messages at all. */
  empty: ReactNode;
  picked?: MessageSelection;
}

type ScannedPage = ReturnType<typeof useMessagePage>;

function ScanProgress({ scan, indexHref }: { scan: ScannedPage; indexHref?: string }) {
  const t = useTranslations("messages.scan");
  const { scanned, remaining, items, status } = scan;
  const total = scanned + remaining;
  return (
    <div className="text-muted flex min-h-11 flex-wrap items-center gap-x-3 gap-y-1 border-b px-4 py-1.5 text-xs tabular-nums">
      {status === "running" && <LoaderCircle aria-hidden className="size-3.5 animate-spin" />}
      <span role="status">{t("progress", { found: items.length, scanned, total })}</span>
      {total > 0 && <Meter value={scanned / total} label={t("label")} className="w-32" />}
      {indexHref && status !== "finished" && (
        <Link className="link" href={indexHref}>
          {t("useIndex")}
        </Link>
      )}
      {status === "running" && (
        <Button size="sm" className="ml-auto" onClick={scan.stop}>
          <Square />
          {t("stop")}
        </Button>
      )}
      {status === "stopped" && (
        <Button size="sm" className="ml-auto" onClick={scan.resume}>
          {t("resume")}
        </Button>
      )}
    </div>
  );
}

/** The pager's actions. `newer` counts the messages stored since a newest-first page began, when that is known. */
function usePaging(selection: Selection, page: ScannedPage, newer: number | undefined): MessagePagerProps {
  const [{ at, before }, setListPosition] = useListPosition();
  const { start, startCursor, nextCursor, status } = page;
  const from = startOf(selection);
  const go = (place: { at?: string; before?: string }) => () =>
    void setListPosition({ at: null, before: null, top: null, open: null, ...place }, { history: "push" });

  // Paging back to the start of the list can give a short page, so show the full first page instead.
  const isAtEdge = from === "newest" || from === "oldest";
  const hasArrived = isAtEdge && start.reverse && status === "finished" && nextCursor === null;
  useEffect(() => {
    if (hasArrived) void setListPosition({ before: null });
  }, [hasArrived, setListPosition]);

  const behind = newer ?? page.behind;
  const onward = status === "finished" && nextCursor !== null ? nextCursor : undefined;
  const back = behind > 0 ? startCursor : undefined;
  const [previous, next] = start.reverse ? [onward, back] : [back, onward];
  return {
    isNewestFirst: from === "newest",
    onFirst: at !== null || before !== null ? go({}) : undefined,
    onPrevious: previous ? go({ before: previous }) : undefined,
    onNext: next ? go({ at: next }) : undefined,
  };
}

function NoMessages({
  page,
  selection,
  onClear,
  empty,
}: Pick<ScanResultsProps, "selection" | "onClear" | "empty"> & { page: ScannedPage }) {
  const t = useTranslations("messages.scan");
  if (page.unreachable.length > 0) return <EmptyState icon={<SearchX />} title={t("noneAnswered")} />;
  if (!hasFilter(selection) && page.scanned > 0) {
    return (
      <EmptyState icon={<TriangleAlert />} title={t("unreadable", { count: page.scanned })}>
        {t("unreadableHelp")}
      </EmptyState>
    );
  }
  if (page.start.cursor !== undefined) return <EmptyState icon={<SearchX />} title={t("noneHere")} />;
  return Object.keys(selection).some((name) => name !== "from") ? <NoMatch onClear={onClear} /> : empty;
}

export function ScanResults({ topic, selection, extent, onClear, empty, picked }: ScanResultsProps) {
  const t = useTranslations("messages.scan");
  const [{ at, before, top, open }, setListPosition] = useListPosition();
  const start = { cursor: before ?? at ?? top ?? undefined, reverse: before !== null };
  const page = useMessagePage(topic, selection, start, extent, open !== null);
  const { items, status, error, startCursor } = page;
  const isOnFirstPage = at === null && before === null;
  const isGrowingAbove = startOf(selection) === "newest" && !start.reverse;
  const newer = useNewerCount(topic, selection, isGrowingAbove ? startCursor : undefined, extent);
  const paging = usePaging(selection, page, newer);
  if (error && items.length === 0) return <ScanError error={error} selection={selection} onRetry={page.resume} />;

  const isFiltered = hasFilter(selection);
  const indexHref = selection.key ? withQuery("/search", { q: selection.key, topic }) : undefined;
  const note = Boolean(newer) && t(isOnFirstPage ? "arrived" : "above", { count: newer ?? 0 });
  const remember = (id: string, isOpen: boolean) => {
    if (isOpen) void setListPosition({ open: id, top: isOnFirstPage ? startCursor : null });
    else if (id === open) void setListPosition({ open: null, top: null });
  };
  return (
    <>
      {page.unreachable.length > 0 && (
        <div className="border-b p-3 empty:hidden">
          <UnreachableBrokers brokers={page.unreachable} />
        </div>
      )}
      <FilterWarnings mistakes={page.filterMistakes} selection={selection} />
      {page.warning && (items.length > 0 || isFiltered) && (
        <div className="border-b p-3">
          <Notice tone="warn" title={t("passedLost")}>
            {t("passedLostHelp")}
          </Notice>
        </div>
      )}
      {isFiltered && <ScanProgress scan={page} indexHref={indexHref} />}
      {items.length > 0 && (paging.onPrevious ?? paging.onNext ?? paging.onFirst) && (
        <MessagePager {...paging} className="border-b">
          {note}
        </MessagePager>
      )}
      {items.length > 0 && (
        <MessageList
          messages={start.reverse ? items.toReversed() : items}
          selection={picked}
          openId={open}
          onToggle={remember}
        />
      )}
      {items.length === 0 && status === "running" && (
        <div className="p-3">
          <Loading />
        </div>
      )}
      {items.length === 0 && status === "finished" && <NoMessages {...{ page, selection, onClear, empty }} />}
      {error && <ScanError error={error} selection={selection} onRetry={page.resume} />}
      {status === "finished" && (items.length > 0 || paging.onPrevious || paging.onFirst) && (
        <MessagePager {...paging} className="border-t">
          {items.length === 0 ? note : t(paging.onPrevious || paging.onNext ? "shown" : "end", { count: items.length })}
        </MessagePager>
      )}
    </>
  );
}
