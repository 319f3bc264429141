import type { Page } from "@playwright/test";
import { ADMIN, type Product } from "../support/product";

/** Signs in, and opens a page of that product's console. */
export async function visit(page: Page, product: Product, route: string) {
  await page.request.post(`${product.consoleUrl}/api/auth/sign-in`, {
    data: ADMIN,
    headers: { origin: product.consoleUrl },
  });
  await page.goto(product.consoleUrl + route);
}
