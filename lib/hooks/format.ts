import { useLocale, useTimeZone } from "next-intl";
import { useMemo } from "react";
import { createFormat, type Format } from "../format";

export function useFormat(): Format {
  const locale = useLocale();
  const timeZone = useTimeZone() ?? "UTC";
  return useMemo(() => createFormat(locale, timeZone), [locale, timeZone]);
}
