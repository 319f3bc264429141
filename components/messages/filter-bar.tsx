"use client";
import { ListFilter } from "lucide-react";
import { useTranslations } from "next-intl";
import { useState } from "react";
import { Button, DateTimeInput, Input, Select, Toolbar } from "@/components/ui";
import { ApiError } from "@/lib/api/client";
import { MAX_FILTER_LENGTH } from "@/lib/api/message-schema";
import { type Selection, STARTS } from "@/lib/api/messages";
import type { Queue } from "@/lib/api/topics";

const DEFAULT_LOOK_BACK_MS = 3_600_000;

interface FilterBarProps {
  selection: Selection;
  onChange: (selection: Selection) => void;
  queues: readonly Queue[];
  /** A live tail has no starting point. */
  isLive: boolean;
}

export const hasFilter = ({ tag, sql, text }: Selection): boolean => Boolean(tag || sql || text);

/** Edits a draft, which a choice from a list, Enter or the button applies. */
export function FilterBar({ selection, onChange, queues, isLive }: FilterBarProps) {
  const t = useTranslations("messages.filter");
  const [draft, setDraft] = useState(selection);
  const [applied, setApplied] = useState(JSON.stringify(selection));
  if (applied !== JSON.stringify(selection)) {
    setApplied(JSON.stringify(selection));
    setDraft(selection);
  }
  const textInput = (name: "tag" | "sql" | "text", className: string) => (
    <Input
      aria-label={t(name)}
      placeholder={t(`${name}Example`)}
      maxLength={MAX_FILTER_LENGTH}
      className={`font-mono text-[13px] placeholder:font-sans ${className}`}
      value={draft[name] ?? ""}
      onChange={(event) => setDraft({ ...draft, [name]: event.target.value })}
    />
  );
  return (
    <form
      role="search"
      aria-label={t("title")}
      onSubmit={(event) => {
        event.preventDefault();
        onChange(draft);
      }}
    >
      <Toolbar>
        {!isLive && <StartFields draft={draft} onEdit={setDraft} onApply={onChange} />}
        <QueueChoice draft={draft} queues={queues} onApply={onChange} />
        {textInput("tag", "w-32 max-sm:flex-1 max-sm:basis-2/5")}
        {textInput("text", "flex-1 basis-2/5 sm:max-w-64 sm:basis-36")}
        {textInput("sql", "flex-2 basis-56")}
        <Button type="submit">
          <ListFilter />
          {t("apply")}
        </Button>
      </Toolbar>
    </form>
  );
}

interface PartProps {
  draft: Selection;
  onApply: (selection: Selection) => void;
}

function StartFields({ draft, onEdit, onApply }: PartProps & { onEdit: (selection: Selection) => void }) {
  const t = useTranslations("messages.filter");
  const from = draft.from ?? (draft.time !== undefined ? "time" : draft.offset !== undefined ? "offset" : "newest");
  function choose(value: string) {
    const start = STARTS.find((each) => each === value && each !== "newest");
    const time = start === "time" ? Math.floor((Date.now() - DEFAULT_LOOK_BACK_MS) / 1000) * 1000 : undefined;
    onApply({ ...draft, from: start, time, offset: start === "offset" ? 0 : undefined });
  }
  return (
    <>
      <Select
        aria-label={t("start")}
        className="max-sm:flex-1 max-sm:basis-2/5"
        value={from}
        onChange={(event) => choose(event.target.value)}
      >
        {STARTS.map((start) => (
          <option key={start} value={start}>
            {t(`starts.${start}`)}
          </option>
        ))}
      </Select>
      {from === "time" && (
        <DateTimeInput
          required
          aria-label={t("time")}
          value={draft.time ?? null}
          onChange={(time) => onEdit({ ...draft, time: time ?? undefined })}
        />
      )}
      {from === "offset" && (
        <Input
          required
          type="number"
          min={0}
          aria-label={t("offset")}
          className="w-32 tabular-nums"
          value={draft.offset ?? ""}
          onChange={({ target }) =>
            onEdit({ ...draft, offset: target.value === "" ? undefined : target.valueAsNumber })
          }
        />
      )}
    </>
  );
}

function QueueChoice({ draft, queues, onApply }: PartProps & { queues: readonly Queue[] }) {
  const t = useTranslations("messages.filter");
  const brokers = [...new Set(queues.map(({ brokerName }) => brokerName))];
  if (queues.length < 2) return null;
  const isCluster = brokers.length > 1;
  const scopes: (Pick<Selection, "broker" | "queue"> & { label: string })[] = [
    { label: t("allQueues") },
    ...brokers.flatMap((broker) => [
      ...(isCluster ? [{ broker, label: t("allOfBroker", { broker }) }] : []),
      ...queues
        .filter(({ brokerName }) => brokerName === broker)
        .map(({ queueId: queue }) =>
          isCluster
            ? { broker, queue, label: t("queueOfBroker", { broker, queue }) }
            : { queue, label: t("oneQueue", { queue }) },
        ),
    ]),
  ];
  const current = scopes.findIndex(
    ({ broker, queue }) => queue === draft.queue && (!isCluster || broker === draft.broker),
  );
  function choose(index: number) {
    onApply({ ...draft, broker: scopes[index]?.broker, queue: scopes[index]?.queue });
  }
  return (
    <Select
      aria-label={t("queue")}
      className="max-sm:flex-1 max-sm:basis-2/5"
      value={Math.max(0, current)}
      onChange={(event) => choose(Number(event.target.value))}
    >
      {scopes.map(({ label }, index) => (
        <option key={index} value={index}>
          {label}
        </option>
      ))}
    </Select>
  );
}

/** The expression with its mistake marked, or null if the error is of another kind. */
export function filterMistake(error: Error | null, selection: Selection) {
  if (!(error instanceof ApiError)) return null;
  const { position, errors: [first] = [] } = error.problem;
  if (position === undefined || !first) return null;
  return { expression: (first.path === "tag" ? selection.tag : selection.sql) ?? "", position, reason: first.message };
}
