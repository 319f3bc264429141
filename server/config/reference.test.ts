import { readFileSync } from "node:fs";
import path from "node:path";
import { format } from "prettier";
import { expect, test } from "vitest";
import { settingsMarkdown } from "./reference";

// `npm run docs` runs this with --update, which rewrites the page.
test("docs/settings.md lists the settings as they are defined", async () => {
  const page = path.join(import.meta.dirname, "../../docs/settings.md");
  const [introduction] = /^.*?<!--.*?-->/s.exec(readFileSync(page, "utf8"));
  await expect(await format(`${introduction}\n\n${settingsMarkdown()}`, { filepath: page })).toMatchFileSnapshot(page);
});
