import AxeBuilder from "@axe-core/playwright";
import { expect, type Page } from "@playwright/test";
import { ADMIN, type Product } from "./product";

/** Signs in, by default as the admin, and opens a page of that product's console. */
export async function visit(page: Page, product: Product, route: string, user = ADMIN): Promise<void> {
  const headers = { origin: product.consoleUrl };
  await expect(await page.request.post(`${product.consoleUrl}/api/auth/sign-in`, { data: user, headers })).toBeOK();
  await page.goto(product.consoleUrl + route);
}

/** Fails on any serious or critical violation that axe finds in the page as it stands. */
export async function expectAccessible(page: Page): Promise<void> {
  // Axe would measure the contrast of a toast that is still fading in.
  await page.emulateMedia({ reducedMotion: "reduce" });
  const { violations } = await new AxeBuilder({ page })
    .setLegacyMode()
    .options({ resultTypes: ["violations"] })
    .analyze();
  const serious = violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html}\n${failureSummary}`));
  expect(serious).toEqual([]);
}
