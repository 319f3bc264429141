"use client";
import { useTranslations } from "next-intl";
import { toast } from "sonner";
import { Bytes, Count, Facts, FormDialog, Notice, QueryView, Time } from "@/components/ui";
import type { Cleanup, CleanupPreview } from "@/lib/broker-calls/retention";
import { useFormat } from "@/lib/hooks/format";
import { useCleanNow, useCleanupPreview, useStoreNode } from "@/lib/hooks/store";
import { segmentFileName } from "../links";
import { LossList } from "./cleanup-history";

export function CleanupDialog({ onClose }: { onClose: () => void }) {
  const t = useTranslations("disk.cleanup");
  const format = useFormat();
  const query = useStoreNode();
  const preview = useCleanupPreview();
  const clean = useCleanNow();
  const count = preview.data?.segments.length ?? 0;

  function onSuccess({ cleanup }: { cleanup: Cleanup | null }) {
    toast.success(cleanup ? t("done", { freed: format.bytes(cleanup.freedBytes) }) : t("nothing"));
    onClose();
  }

  return (
    <FormDialog
      danger
      title={t("open")}
      description={t("description")}
      submitLabel={t("submit", { count })}
      disabledReason={count === 0 && t("nothing")}
      busy={clean.isPending || preview.isFetching}
      error={clean.error}
      onClose={onClose}
      onSubmit={() => clean.mutate({ query, body: { minLogOffset: preview.data?.minLogOffset } }, { onSuccess })}
    >
      <QueryView query={preview}>{(plan) => <Preview plan={plan} />}</QueryView>
    </FormDialog>
  );
}

function Preview({ plan: { segments, messages, lost } }: { plan: CleanupPreview }) {
  const t = useTranslations("disk.cleanup");
  if (segments.length === 0)
    return (
      <Notice tone="neutral" title={t("nothing")}>
        {t("nothingHelp")}
      </Notice>
    );
  const unexpired = segments.filter(({ isExpired }) => !isExpired).length;
  const files = (
    <ul tabIndex={0} aria-label={t("segments")} className="max-h-32 overflow-auto font-mono text-xs leading-5">
      {segments.map(({ baseOffset }) => (
        <li key={baseOffset}>{segmentFileName(baseOffset)}</li>
      ))}
    </ul>
  );
  return (
    <>
      <Facts
        items={[
          { label: t("segments"), value: files },
          { label: t("size"), value: <Bytes value={segments.reduce((all, { sizeBytes }) => all + sizeBytes, 0)} /> },
          { label: t("messages"), value: <Count value={messages} /> },
          { label: t("upTo"), value: <Time value={segments.at(-1)?.lastStoreTimestamp} /> },
        ]}
      />
      {unexpired > 0 && <Notice tone="warn">{t("unexpired", { count: unexpired })}</Notice>}
      {lost.length === 0 ? (
        <Notice tone="good">{t("allRead")}</Notice>
      ) : (
        <Notice tone="warn" title={t("unread")}>
          <LossList losses={lost} />
        </Notice>
      )}
    </>
  );
}
