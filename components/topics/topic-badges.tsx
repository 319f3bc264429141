"use client";
import { useTranslations } from "next-intl";
import { Badge } from "@/components/ui";
import type { Topic } from "@/lib/api/topics";

/** Only what is out of the ordinary: a special kind, or a permission that is withheld. */
export function TopicBadges({ topic: { kind, brokers } }: { topic: Topic }) {
  const t = useTranslations("topics");
  const limits = [...new Set(brokers.map(({ permission }) => permission))].filter(
    (permission) => permission !== "read-write",
  );
  return (
    <>
      {kind !== "normal" && <Badge>{t(`kind.${kind}`)}</Badge>}
      {limits.map((permission) => (
        <Badge key={permission} tone="warn">
          {t(`permissions.${permission}`)}
        </Badge>
      ))}
    </>
  );
}

export const queueCount = ({ brokers }: Topic): number =>
  brokers.reduce((sum, { readQueueNums, writeQueueNums }) => sum + Math.max(readQueueNums, writeQueueNums), 0);
