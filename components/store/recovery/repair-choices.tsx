"use client";
import { useTranslations } from "next-intl";
import { Card, CodeBlock } from "@/components/ui";

const shellWord = (text: string) => (/^[\w./@:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

/** The options for a damaged log. The one that loses messages is last. The page shows commands and runs none. */
export function RepairChoices({ directory }: { directory: string }) {
  const t = useTranslations("recovery.choices");
  const store = shellWord(directory);
  const choices = [
    { name: "verify", command: `gantry verify ${store}` },
    { name: "restore", command: `gantry repair ${store} --from COPY` },
    { name: "drain", command: null },
    { name: "repair", command: `gantry repair ${store}` },
  ] as const;
  return (
    <Card title={t("title")} description={t("description")}>
      <div className="grid gap-3 lg:grid-cols-2">
        {choices.map(({ name, command }) => (
          <div key={name} className="flex min-w-0 flex-col gap-1.5 rounded-lg border p-3.5">
            <h3 className="font-semibold">{t(`${name}.title`)}</h3>
            <p className="text-muted mb-1 flex-1 text-[13px]">{t(`${name}.help`)}</p>
            {command && <CodeBlock label={t(`${name}.title`)} code={command} />}
          </div>
        ))}
      </div>
    </Card>
  );
}
