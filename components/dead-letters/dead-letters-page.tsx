"use client";
import { MailCheck } from "lucide-react";
import { useTranslations } from "next-intl";
import { useQueryState } from "nuqs";
import {
  Card,
  type Column,
  Count,
  DataTable,
  EmptyState,
  Link,
  Page,
  QueryView,
  Time,
  UnreachableBrokers,
} from "@/components/ui";
import type { DeadLetterGroup } from "@/lib/api/dead-letters";
import { useDeadLetterGroups } from "@/lib/hooks/dead-letters";
import { paths } from "@/lib/paths";
import { GroupLetters, LetterFigures } from "./group-letters";

const waiting = ({ count, redrivenCount }: DeadLetterGroup) => count - redrivenCount;

function AllGroups() {
  const t = useTranslations("deadLetters");
  const groups = useDeadLetterGroups();
  const name = ({ group }: DeadLetterGroup) => (
    <Link className="link font-mono text-[13px] wrap-anywhere" href={paths.deadLetters(group)}>
      {group}
    </Link>
  );
  const columns: Column<DeadLetterGroup>[] = [
    { id: "group", header: t("group"), sortBy: (row) => row.group, cell: name },
    {
      id: "waiting",
      header: t("waiting"),
      align: "right",
      sortBy: waiting,
      cell: (row) => <Count value={waiting(row)} />,
    },
    {
      id: "redriven",
      header: t("redriven"),
      align: "right",
      hideBelow: "sm",
      sortBy: (row) => row.redrivenCount,
      cell: (row) => <Count value={row.redrivenCount} />,
    },
    {
      id: "newest",
      header: t("newest"),
      align: "right",
      sortBy: (row) => row.lastStoreTimestamp,
      cell: (row) => <Time relative value={row.lastStoreTimestamp} />,
    },
  ];
  const empty = (
    <EmptyState icon={<MailCheck />} title={t("empty")}>
      {t("emptyHelp")}
    </EmptyState>
  );
  return (
    <Page title={t("title")} description={t("description")}>
      <QueryView query={groups}>
        {({ items, unreachable }) => (
          <>
            <UnreachableBrokers brokers={unreachable} />
            {items.length > 0 && <LetterFigures groups={items} />}
            <Card flush>
              <DataTable
                label={t("title")}
                rows={items}
                rowKey={(row) => row.group}
                columns={columns}
                defaultSort="-waiting"
                empty={empty}
              />
            </Card>
          </>
        )}
      </QueryView>
    </Page>
  );
}

export function DeadLettersPage() {
  const [group] = useQueryState("group");
  return group ? <GroupLetters key={group} group={group} /> : <AllGroups />;
}
