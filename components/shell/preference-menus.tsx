"use client";
import { Globe, Languages, Monitor, Moon, Sun } from "lucide-react";
import { useTranslations } from "next-intl";
import { useState } from "react";
import { Button, Field, FormDialog, IconButton, Menu, Select } from "@/components/ui";
import { formatZone } from "@/lib/format/time";
import { useFormat } from "@/lib/hooks/format";
import { usePreferences } from "@/lib/hooks/preferences";
import { languageNames, locales } from "@/lib/i18n/locale";
import { themes } from "@/lib/preferences";

const themeIcons = { system: <Monitor />, light: <Sun />, dark: <Moon /> };

export function ThemeMenu() {
  const t = useTranslations("shell");
  const { theme, choose } = usePreferences();
  const items = themes.map((option) => ({
    label: t(`themes.${option}`),
    icon: themeIcons[option],
    checked: option === theme,
    onSelect: () => choose("theme", option),
  }));
  return <Menu trigger={<IconButton label={t("theme")} icon={themeIcons[theme]} />} items={items} />;
}

export function LanguageMenu() {
  const t = useTranslations("shell");
  const { locale, choose } = usePreferences();
  const items = locales.map((option) => ({
    label: languageNames[option],
    checked: option === locale,
    onSelect: () => choose("locale", option),
  }));
  return <Menu trigger={<IconButton label={t("language")} icon={<Languages />} />} items={items} />;
}

export function TimeZoneButton({ onClick }: { onClick: () => void }) {
  const t = useTranslations("shell");
  const { timeZone } = useFormat();
  const [nowMs] = useState(Date.now);
  return (
    <Button variant="ghost" className="px-2 max-md:hidden" tooltip={`${t("timeZone")}: ${timeZone}`} onClick={onClick}>
      <Globe aria-hidden />
      <span className="sr-only">{t("timeZone")}</span>
      {formatZone(nowMs, timeZone)}
    </Button>
  );
}

export function TimeZoneDialog({ onClose }: { onClose: () => void }) {
  const t = useTranslations();
  const { timeZone, choose } = usePreferences();
  const [chosen, setChosen] = useState(timeZone ?? "");
  const zones = new Set(["UTC", ...Intl.supportedValuesOf("timeZone"), timeZone ?? "UTC"]);
  function save() {
    choose("timeZone", chosen || null);
    onClose();
  }
  return (
    <FormDialog title={t("shell.timeZone")} submitLabel={t("common.save")} onSubmit={save} onClose={onClose}>
      <Field label={t("shell.showTimesIn")} hint={t("shell.timeZoneHelp")}>
        <Select value={chosen} onChange={(event) => setChosen(event.target.value)}>
          <option value="">{t("shell.browserZone", { zone: Intl.DateTimeFormat().resolvedOptions().timeZone })}</option>
          {[...zones].map((zone) => (
            <option key={zone}>{zone}</option>
          ))}
        </Select>
      </Field>
    </FormDialog>
  );
}
