import { isTimeZone } from "./format/time";
import { chooseLocale, type Locale } from "./i18n/locale";

export const themes = ["system", "light", "dark"] as const;
export type Theme = (typeof themes)[number];

/** Kept in cookies, so that the first paint already has the right theme and language. */
export interface Preferences {
  locale: Locale;
  theme: Theme;
  /** Null follows the browser. */
  timeZone: string | null;
}

export const preferenceCookies = { locale: "gantry-locale", theme: "gantry-theme", timeZone: "gantry-zone" };

export function readPreferences(
  cookie: (name: string) => string | undefined,
  acceptLanguage: string | null,
): Preferences {
  const timeZone = cookie(preferenceCookies.timeZone);
  return {
    locale: chooseLocale(cookie(preferenceCookies.locale), acceptLanguage),
    theme: themes.find((theme) => theme === cookie(preferenceCookies.theme)) ?? "system",
    timeZone: timeZone && isTimeZone(timeZone) ? timeZone : null,
  };
}
