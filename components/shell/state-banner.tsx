"use client";
import { useTranslations } from "next-intl";
import { usePathname } from "next/navigation";
import { useFindingText } from "@/components/overview/finding-list";
import { LinkButton, Notice } from "@/components/ui";
import { brokerStateFindings } from "@/lib/broker-findings";
import { useBrokers } from "@/lib/hooks/brokers";

/** Tells on every page of a master that is down, read-only or damaged. The overview lists these itself. */
export function StateBanner() {
  const t = useTranslations("shell");
  const textOf = useFindingText();
  const pathname = usePathname();
  const { data } = useBrokers();
  const [first, ...others] = data ? brokerStateFindings(data).filter(({ severity }) => severity === "critical") : [];
  if (!first || pathname === "/") return null;
  const isToldByPage = first.kind === "findings.damaged" && pathname === "/store/recovery" && data?.items.length === 1;
  if (isToldByPage && others.length === 0) return null;
  const { title, detail } = textOf(first);
  const href = others.length > 0 ? "/" : first.href;
  const action = !href.startsWith(pathname) && (
    <LinkButton size="sm" href={href}>
      {t("bannerAction", { count: others.length })}
    </LinkButton>
  );
  return (
    <Notice tone={first.kind === "findings.readOnly" ? "warn" : "bad"} title={title} action={action} className="mb-5">
      {detail}
    </Notice>
  );
}
