import * as en from "./en";
import type { Locale } from "./locale";
import * as zh from "./zh";

export type Messages = typeof en;

export const catalogues: Record<Locale, Messages> = { en: { ...en }, zh: { ...zh } };

declare module "next-intl" {
  interface AppConfig {
    Locale: Locale;
    Messages: Messages;
  }
}
