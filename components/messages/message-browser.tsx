"use client";
import { List, Radio, RefreshCw } from "lucide-react";
import { useTranslations } from "next-intl";
import { parseAsBoolean, useQueryState } from "nuqs";
import type { ReactNode } from "react";
import { Card, IconButton, Segmented, Toolbar } from "@/components/ui";
import { routeUrl } from "@/lib/api/client";
import { exportMessages, type Selection } from "@/lib/api/messages";
import type { Queue } from "@/lib/api/topics";
import { useMessagesRevision, useSelection } from "@/lib/hooks/messages";
import { ExportMenu } from "./export-menu";
import { FilterBar } from "./filter-bar";
import { LiveTail } from "./live-tail";
import type { MessageSelection } from "./message-list";
import { SavedQueries } from "./saved-queries";
import { ScanResults } from "./scan-results";

interface MessageBrowserProps {
  topic: string;
  queues: readonly Queue[];
  empty: ReactNode;
  /** Puts a checkbox on each message. */
  picked?: MessageSelection;
}

/** A topic's messages, with all that selects, follows and exports them. */
export function MessageBrowser({ topic, queues, empty, picked }: MessageBrowserProps) {
  const t = useTranslations("messages");
  const [selection, setSelection] = useSelection();
  const [isLive, setLive] = useQueryState("live", parseAsBoolean.withDefault(false));
  const [revision, refresh] = useMessagesRevision();
  const identity = JSON.stringify([topic, selection]);
  const modes = [
    {
      value: "browse",
      label: (
        <>
          <List />
          {t("browse")}
        </>
      ),
    },
    {
      value: "live",
      label: (
        <>
          <Radio />
          {t("tail.title")}
        </>
      ),
    },
  ];
  function apply(next: Selection) {
    if (JSON.stringify([topic, next]) === identity) refresh();
    else setSelection(next);
  }
  return (
    <Card flush>
      <div className="flex flex-col gap-3 border-b p-3">
        <Toolbar className="justify-between">
          <Segmented
            label={t("mode")}
            value={isLive ? "live" : "browse"}
            onChange={(mode) => setLive(mode === "live")}
            options={modes}
          />
          <Toolbar>
            {!isLive && <IconButton size="sm" label={t("refresh")} icon={<RefreshCw />} onClick={refresh} />}
            <SavedQueries topic={topic} selection={selection} onPick={setSelection} />
            <ExportMenu
              urlOf={(format) => routeUrl(exportMessages, { params: { topic }, query: { ...selection, format } })}
            />
          </Toolbar>
        </Toolbar>
        <FilterBar selection={selection} onChange={apply} queues={queues} isLive={isLive} />
      </div>
      {isLive ? (
        <LiveTail key={identity} topic={topic} selection={selection} />
      ) : (
        <ScanResults
          key={identity + revision}
          topic={topic}
          selection={selection}
          onClear={() => setSelection({})}
          empty={empty}
          picked={picked}
        />
      )}
    </Card>
  );
}
