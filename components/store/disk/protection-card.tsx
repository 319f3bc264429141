"use client";
import { useTranslations } from "next-intl";
import { useState } from "react";
import { Age, TopicLink } from "@/components/groups/group-values";
import {
  Badge,
  Button,
  Bytes,
  Card,
  type Column,
  ConfirmDialog,
  countColumn,
  DataTable,
  ExpectedTime,
  Notice,
  submission,
} from "@/components/ui";
import type { DiskStatus, ProtectedBacklog } from "@/lib/broker-calls/retention";
import { useReleaseGroup } from "@/lib/hooks/store";
import { GroupLink } from "../links";

/** The protected groups of one broker, and the space that each holds. */
export function ProtectionCard({ status, broker }: { status: DiskStatus; broker: string }) {
  const t = useTranslations("protection");
  const [released, setReleased] = useState<ProtectedBacklog | null>(null);
  const { protectedGroups = [], nowMs, archive } = status;
  function effectOf({ blocksAt }: ProtectedBacklog) {
    if (blocksAt === null) return <span className="text-muted">{t("card.clear")}</span>;
    if (blocksAt <= nowMs) return <Badge tone="bad">{t("card.blocking")}</Badge>;
    return <Badge tone="warn">{t.rich("card.blocks", { when: () => <ExpectedTime value={blocksAt} /> })}</Badge>;
  }
  const columns: Column<ProtectedBacklog>[] = [
    { id: "group", header: t("card.group"), cell: (row) => <GroupLink group={row.group} /> },
    { id: "holds", header: t("card.holds"), align: "right", cell: (row) => <Bytes value={row.heldBytes} /> },
    countColumn("unread", t("card.unread"), (row) => row.unreadMessages),
    {
      id: "oldest",
      header: t("card.oldest"),
      hideBelow: "md",
      cell: ({ topic, oldestUnreadAt }) => (
        <span className="flex flex-wrap items-baseline gap-x-2">
          <Age since={oldestUnreadAt} />
          {topic && <TopicLink topic={topic} />}
        </span>
      ),
    },
    { id: "effect", header: t("card.effect"), cell: effectOf },
    {
      id: "release",
      header: null,
      className: "w-0",
      cell: (row) => (
        <Button size="sm" needs="operator" onClick={() => setReleased(row)}>
          {t("release.open")}
        </Button>
      ),
    },
  ];
  return (
    <>
      {protectedGroups.length > 0 && (
        <Card flush title={t("card.title")} description={t(archive ? "card.archiveHelp" : "card.help")}>
          <DataTable
            label={t("card.title")}
            urlKey="protected-"
            pageSize={10}
            rows={protectedGroups}
            rowKey={({ group }) => group}
            columns={columns}
          />
        </Card>
      )}
      {released && <ReleaseDialog backlog={released} broker={broker} onClose={() => setReleased(null)} />}
    </>
  );
}

function ReleaseDialog({
  backlog,
  broker,
  onClose,
}: {
  backlog: ProtectedBacklog;
  broker: string;
  onClose: () => void;
}) {
  const t = useTranslations("protection.release");
  const { group, unreadMessages, overdueMessages } = backlog;
  const input = { params: { group }, body: { protected: false, brokers: [broker] } };
  const releasing = submission(useReleaseGroup(), input, t("done", { group }), onClose);
  return (
    <ConfirmDialog
      name={unreadMessages > 0 ? group : undefined}
      title={t("titleOn", { group, broker })}
      description={t("effect")}
      submitLabel={t("submit")}
      {...releasing}
    >
      <p>{t("unread", { count: unreadMessages })}</p>
      {overdueMessages > 0 && <Notice tone="bad">{t("overdue", { count: overdueMessages, broker })}</Notice>}
    </ConfirmDialog>
  );
}
