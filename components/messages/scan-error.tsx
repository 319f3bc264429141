"use client";
import { useTranslations } from "next-intl";
import { ErrorState, Notice } from "@/components/ui";
import type { Selection } from "@/lib/api/messages";
import { filterMistake } from "./filter-bar";

/** Why a scan failed. A mistake in a filter is shown at its place in the expression. */
export function ScanError({ error, selection, onRetry }: { error: Error; selection: Selection; onRetry?: () => void }) {
  const t = useTranslations("messages.filter");
  const mistake = filterMistake(error, selection);
  if (!mistake) return <ErrorState error={error} onRetry={onRetry} />;
  const { expression, position, reason } = mistake;
  const wrong = /^(\w+|.)?/su.exec(expression.slice(position))?.[0] ?? "";
  return (
    <Notice tone="bad" title={t("mistake", { position: position + 1 })} className="m-4">
      <p>{reason}</p>
      <code className="bg-surface mt-2 block rounded-md px-2.5 py-1.5 text-[13px] whitespace-pre-wrap">
        {expression.slice(0, position)}
        <mark className="bg-bad text-on-accent rounded-xs">{wrong || " "}</mark>
        {expression.slice(position + wrong.length)}
      </code>
    </Notice>
  );
}
