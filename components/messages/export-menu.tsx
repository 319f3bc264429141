"use client";
import { Download } from "lucide-react";
import { useTranslations } from "next-intl";
import { Button, Menu } from "@/components/ui";
import { EXPORT_FORMATS } from "@/lib/api/messages";
import { download } from "./download";

export function ExportMenu({ urlOf }: { urlOf: (format: (typeof EXPORT_FORMATS)[number]) => string }) {
  const t = useTranslations("messages.export");
  return (
    <Menu
      heading={<span className="text-muted text-xs">{t("help")}</span>}
      items={EXPORT_FORMATS.map((format) => ({ label: t(format), onSelect: () => download(urlOf(format)) }))}
      trigger={
        <Button size="sm">
          <Download />
          {t("title")}
        </Button>
      }
    />
  );
}
