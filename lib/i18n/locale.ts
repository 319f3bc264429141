export const locales = ["en", "zh"] as const;
export type Locale = (typeof locales)[number];

export const languageTags: Record<Locale, string> = { en: "en", zh: "zh-CN" };
export const languageNames: Record<Locale, string> = { en: "English", zh: "简体中文" };

/** The user's own choice, or else the best of the browser's languages that the console speaks. */
export function chooseLocale(chosen: string | undefined, acceptLanguage: string | null): Locale {
  const accepted = (acceptLanguage ?? "")
    .toLowerCase()
    .split(",")
    .map((entry) => ({ language: /[a-z]+/.exec(entry)?.[0], weight: Number(/q=([\d.]+)/.exec(entry)?.[1] ?? 1) }))
    .filter(({ weight }) => weight > 0)
    .sort((a, b) => b.weight - a.weight)
    .map(({ language }) => language);
  return [chosen, ...accepted].find(isLocale) ?? "en";
}

function isLocale(value: string | undefined): value is Locale {
  return locales.some((locale) => locale === value);
}
