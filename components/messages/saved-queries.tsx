"use client";
import { Bookmark, Lock, Trash2, Users } from "lucide-react";
import { useTranslations } from "next-intl";
import { useState } from "react";
import { Button, Checkbox, Dialog, Field, IconButton, Input, Notice, QueryView } from "@/components/ui";
import type { Selection } from "@/lib/api/messages";
import type { SavedQuery } from "@/lib/api/saved-queries";
import { useCreateSavedQuery, useDeleteSavedQuery, useSavedQueries, useUpdateSavedQuery } from "@/lib/hooks/messages";
import { useCan } from "@/lib/hooks/role";

interface SavedQueriesProps {
  topic: string;
  selection: Selection;
  onPick: (selection: Selection) => void;
}

const describe = (selection: Selection) =>
  Object.entries(selection)
    .map(([name, value]) => `${name}: ${value}`)
    .join(" · ");

export function SavedQueries({ topic, selection, onPick }: SavedQueriesProps) {
  const t = useTranslations("messages.saved");
  const [isOpen, setOpen] = useState(false);
  const queries = useSavedQueries(topic);
  const count = queries.data?.items.length ?? 0;
  function pick(query: SavedQuery) {
    onPick(query.selection);
    setOpen(false);
  }
  return (
    <>
      <Button size="sm" onClick={() => setOpen(true)}>
        <Bookmark />
        {t("title")}
        {count > 0 && <span className="text-muted">{count}</span>}
      </Button>
      <Dialog open={isOpen} onClose={() => setOpen(false)} title={t("title")} description={t("help", { topic })}>
        <QueryView query={queries}>
          {({ items }) =>
            items.length > 0 && (
              <ul className="divide-y rounded-lg border">
                {items.map((query) => (
                  <SavedRow key={query.id} query={query} onPick={() => pick(query)} />
                ))}
              </ul>
            )
          }
        </QueryView>
        <SaveForm topic={topic} selection={selection} />
      </Dialog>
    </>
  );
}

function SavedRow({ query, onPick }: { query: SavedQuery; onPick: () => void }) {
  const t = useTranslations("messages.saved");
  const [update, remove] = [useUpdateSavedQuery(), useDeleteSavedQuery()];
  const { id, name, shared, mine, owner } = query;
  const notMine = !useCan("admin") && !mine && t("notYours", { owner });
  return (
    <li className="flex items-center gap-1 pr-2">
      <button
        type="button"
        onClick={onPick}
        className="hover:bg-subtle/50 min-w-0 flex-1 px-3 py-2 text-left -outline-offset-2"
      >
        <span className="font-medium wrap-anywhere">{name}</span>
        <span className="text-muted ml-2 text-xs">{shared ? t("sharedBy", { owner }) : t("private")}</span>
        <span className="text-muted block truncate font-mono text-xs">{describe(query.selection)}</span>
      </button>
      <IconButton
        size="sm"
        needs="operator"
        disabledReason={notMine}
        label={t(shared ? "makePrivate" : "share", { name })}
        icon={shared ? <Lock /> : <Users />}
        onClick={() => update.mutate({ params: { id }, body: { shared: !shared } })}
      />
      <IconButton
        size="sm"
        needs="operator"
        disabledReason={notMine}
        label={t("delete", { name })}
        icon={<Trash2 />}
        onClick={() => remove.mutate({ params: { id } })}
      />
    </li>
  );
}

function SaveForm({ topic, selection }: Omit<SavedQueriesProps, "onPick">) {
  const t = useTranslations("messages.saved");
  const create = useCreateSavedQuery();
  const [name, setName] = useState("");
  const [shared, setShared] = useState(false);
  const summary = describe(selection);
  return (
    <form
      className="flex flex-col gap-3"
      onSubmit={(event) => {
        event.preventDefault();
        create.mutate({ body: { name, topic, selection, shared } }, { onSuccess: () => setName("") });
      }}
    >
      <Field label={t("name")} hint={summary && <span className="font-mono wrap-anywhere">{summary}</span>}>
        <Input required maxLength={100} value={name} onChange={(event) => setName(event.target.value)} />
      </Field>
      {create.error && <Notice tone="bad">{create.error.message}</Notice>}
      <div className="flex items-center justify-between gap-3">
        <Checkbox label={t("shareWithAll")} checked={shared} onChange={setShared} />
        <Button
          type="submit"
          variant="primary"
          needs="operator"
          busy={create.isPending}
          disabledReason={!summary && t("nothingToSave")}
        >
          {t("save")}
        </Button>
      </div>
    </form>
  );
}
