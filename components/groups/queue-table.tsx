"use client";
import { CircleParking, Lock } from "lucide-react";
import { useTranslations } from "next-intl";
import { useState } from "react";
import {
  Badge,
  Button,
  Card,
  type Column,
  Copyable,
  countColumn,
  Dash,
  DataTable,
  EmptyState,
  Link,
} from "@/components/ui";
import type { GroupDetail, GroupQueue } from "@/lib/api/groups";
import { paths } from "@/lib/paths";
import { queueKey } from "@/lib/queue-key";
import { Age, TopicLink } from "./group-values";
import { ParkDialog } from "./park-dialog";

function WaitingOn({ queue }: { queue: GroupQueue }) {
  const { waitingOn, oldestUnread, topic, queueId, brokerName, inFlight, lag } = queue;
  const t = useTranslations("groups");
  if (!oldestUnread) return lag === 0 ? <span className="text-muted">{t("nothing")}</span> : <Dash />;
  const offset = oldestUnread.queueOffset;
  const href = waitingOn
    ? paths.message(waitingOn.offsetMsgId, brokerName)
    : paths.topic(topic, { from: "offset", offset, queue: queueId, broker: brokerName });
  return (
    <>
      <Link
        href={href}
        title={waitingOn?.preview ?? undefined}
        className="link line-clamp-1 max-w-56 min-w-22 font-mono text-[13px] wrap-anywhere"
      >
        {waitingOn?.keys[0] ?? `#${offset}`}
      </Link>
      {inFlight && (
        <div className="text-muted text-xs">
          {t("inFlightDetail", { count: inFlight.count, attempts: inFlight.attempts })}
        </div>
      )}
    </>
  );
}

function Owner({ queue: { owner, clientId, lockedBy } }: { queue: GroupQueue }) {
  const t = useTranslations("groups");
  const name = clientId ?? owner ?? lockedBy;
  if (!name) return <Dash />;
  return (
    <span className="flex items-center gap-1.5">
      <Copyable value={name} className="max-w-60" />
      {lockedBy && (
        <span
          role="img"
          aria-label={t("lockedBy", { clientId: lockedBy })}
          title={t("lockedBy", { clientId: lockedBy })}
        >
          <Lock className="text-muted size-3.5" />
        </span>
      )}
    </span>
  );
}

export function QueueTable({ group }: { group: GroupDetail }) {
  const t = useTranslations();
  const stuck = new Set(
    group.stuckQueues.map((queue) => queueKey({ ...queue, clientId: group.broadcast ? queue.clientId : null })),
  );
  const [parked, setParked] = useState<GroupQueue | null>(null);
  const park: Column<GroupQueue> = {
    id: "park",
    header: null,
    // A healthy queue's button comes and goes, which must not move the other columns.
    className: "w-0 md:w-24 md:min-w-24",
    cell: (row) =>
      row.oldestUnread && (
        <Button
          size="sm"
          variant={stuck.has(queueKey(row)) ? "primary" : "ghost"}
          needs="operator"
          tooltip={t("park.help")}
          onClick={() => setParked(row)}
        >
          <CircleParking />
          {t("park.open")}
        </Button>
      ),
  };
  // Only Gantry reports skips, and only it can park.
  const mayPark = group.skips !== undefined && !group.broadcast;
  const broker: Column<GroupQueue> = {
    id: "broker",
    header: t("common.broker"),
    hideBelow: "md",
    className: "font-mono text-[13px] whitespace-nowrap",
    sortBy: (row) => row.brokerName,
    cell: (row) => row.brokerName,
  };
  const columns: Column<GroupQueue>[] = [
    {
      id: "topic",
      header: t("common.topic"),
      sortBy: (row) => `${row.topic.startsWith("%") ? 1 : 0} ${row.topic} ${queueKey(row)}`,
      cell: (row) => <TopicLink topic={row.topic} />,
    },
    ...(group.brokers.length > 1 ? [broker] : []),
    {
      id: "queue",
      header: t("common.queue"),
      className: "whitespace-nowrap",
      cell: (row) => (
        <>
          {row.queueId} {stuck.has(queueKey(row)) && <Badge tone="bad">{t("groups.states.stuck")}</Badge>}
          {row.isStranded && <Badge tone={row.lag > 0 ? "bad" : "neutral"}>{t("topics.notRead")}</Badge>}
        </>
      ),
    },
    {
      id: "owner",
      header: t("groups.owner"),
      foldsFirst: true,
      sortBy: (row) => row.clientId ?? row.owner,
      cell: (row) => <Owner queue={row} />,
    },
    {
      id: "committed",
      header: t("groups.committed"),
      align: "right",
      hideBelow: "sm",
      cell: (row) => (row.committedOffset === null ? <Dash /> : <Copyable value={row.committedOffset} />),
    },
    {
      id: "pulled",
      header: t("groups.pulled"),
      align: "right",
      hideBelow: "xl",
      cell: (row) => (row.pullOffset === null ? <Dash /> : <Copyable value={row.pullOffset} />),
    },
    {
      id: "end",
      header: t("groups.end"),
      align: "right",
      hideBelow: "sm",
      cell: (row) => <Copyable value={row.maxOffset} />,
    },
    countColumn("lag", t("groups.lag"), (row) => row.lag, { className: "font-medium" }),
    { id: "waiting", header: t("groups.waitingOn"), cell: (row) => <WaitingOn queue={row} /> },
    {
      id: "age",
      header: t("groups.waitingFor"),
      align: "right",
      hideBelow: "md",
      sortBy: (row) => row.oldestUnread && -row.oldestUnread.storeTimestamp,
      cell: (row) => <Age since={row.oldestUnread?.storeTimestamp} />,
    },
    ...(mayPark ? [park] : []),
  ];
  const empty = (
    <EmptyState title={t("groups.noQueues")}>
      {t(group.broadcast ? "groups.broadcastQueues" : "groups.noQueuesHelp")}
    </EmptyState>
  );
  return (
    <Card flush>
      <DataTable
        label={t("groups.queues")}
        rows={group.queues}
        rowKey={queueKey}
        columns={columns}
        defaultSort="topic"
        empty={empty}
      />
      {parked && <ParkDialog group={group.group} queue={parked} onClose={() => setParked(null)} />}
    </Card>
  );
}
