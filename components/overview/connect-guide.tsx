"use client";
import { useTranslations } from "next-intl";
import { useState } from "react";
import { CodeBlock, Copyable, Segmented } from "@/components/ui";
import { connectSnippet, SNIPPET_LANGUAGES, type SnippetLanguage } from "@/lib/connect-snippets";
import { useBrokers } from "@/lib/hooks/brokers";

export function ConnectGuide() {
  const t = useTranslations("overview.connect");
  const [language, setLanguage] = useState<SnippetLanguage>("Java");
  const brokers = useBrokers().data;
  if (!brokers) return null;
  const nameServers = brokers.nameServers.map(({ address }) => address);
  if (nameServers.length === 0) return <p className="text-muted">{t("noNameServer")}</p>;
  return (
    <div className="flex flex-col gap-3">
      <div className="flex flex-wrap items-center justify-between gap-3">
        <Segmented
          label={t("language")}
          value={language}
          onChange={setLanguage}
          options={SNIPPET_LANGUAGES.map((value) => ({ value, label: value }))}
        />
        <div className="flex items-baseline gap-3">
          <span className="text-muted">{t("nameServer")}</span>
          <Copyable value={nameServers.join(";")} />
        </div>
      </div>
      <CodeBlock label={t("snippet", { language })} code={connectSnippet(language, nameServers)} />
    </div>
  );
}
