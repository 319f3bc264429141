"use client";
import { SearchX } from "lucide-react";
import { useTranslations } from "next-intl";
import { EmptyState, ErrorState, LinkButton } from "@/components/ui";

export function PageError({ error, reset }: { error: Error; reset: () => void }) {
  return <ErrorState error={error} onRetry={reset} />;
}

export function PageNotFound() {
  const t = useTranslations("shell.notFound");
  return (
    <main className="grid min-h-dvh place-items-center">
      <title>{`${t("title")} · Gantry`}</title>
      <EmptyState icon={<SearchX />} title={t("title")} action={<LinkButton href="/">{t("home")}</LinkButton>}>
        {t("help")}
      </EmptyState>
    </main>
  );
}
