import { createTranslator } from "next-intl";
import { describe, expect, it } from "vitest";
import { catalogues } from "./catalogues";
import { chooseLocale, locales } from "./locale";

const flatten = (tree, prefix = "") =>
  Object.entries(tree).flatMap(([key, value]) =>
    typeof value === "string" ? [[prefix + key, value]] : flatten(value, `${prefix}${key}.`),
  );
const argumentsOf = (message) =>
  [...message.matchAll(/(?<!(?:=\d+|one|other) ?)\{(\w+)[,}]/g)].map((match) => match[1]);
/** English shows the broker's own sentence about these, which Chinese has to word itself. */
const WORDED_BY_THE_BROKER = /^findings\.filter/;

describe("catalogues", () => {
  const english = new Map(flatten(catalogues.en));
  const chinese = new Map(flatten(catalogues.zh));

  it("have the same keys in both languages", () => {
    expect([...chinese.keys()].sort()).toEqual([...english.keys()].sort());
  });

  it("use no argument in Chinese that the English message lacks", () => {
    const strays = [...chinese]
      .filter(([key]) => !WORDED_BY_THE_BROKER.test(key))
      .flatMap(([key, message]) =>
        argumentsOf(message)
          .filter((name) => !english.get(key)?.includes(`{${name}`))
          .map((name) => `${key}: ${name}`),
      );
    expect(strays).toEqual([]);
  });

  it.each(locales)("hold only valid ICU messages in %s", (locale) => {
    const invalid = [];
    const onError = (error) => error.code === "INVALID_MESSAGE" && invalid.push(error.message);
    const t = createTranslator({ locale, messages: catalogues[locale], onError });
    for (const key of english.keys()) t(key, {});
    expect(invalid).toEqual([]);
  });
});

describe("chooseLocale", () => {
  it.each([
    [undefined, null, "en"],
    [undefined, "zh-CN,zh;q=0.9,en;q=0.8", "zh"],
    [undefined, "fr, en;q=0.5, ZH-tw;q=0.7", "zh"],
    [undefined, "zh;q=0, de", "en"],
    ["en", "zh-CN", "en"],
    ["klingon", "zh-CN", "zh"],
  ])("with cookie %s and header %s picks %s", (cookie, header, expected) => {
    expect(chooseLocale(cookie, header)).toBe(expected);
  });
});
