import { once } from "node:events";
import { createServer, request, type RequestListener, type Server } from "node:http";
import { expect } from "@playwright/test";
import { test } from "./support/browser";
import { ADMIN, cleanUp, startProduct } from "./support/product";

const servers: Server[] = [];

async function serve(listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  servers.push(server);
  await once(server, "listening");
  return `http://127.0.0.1:${(server.address() as { port: number }).port}`;
}

test.afterAll(() => {
  for (const server of servers) server.close().closeAllConnections();
  cleanUp();
});

test("signing in and changing work through a proxy that rewrites Host, but not from another origin", async ({
  page,
}) => {
  const product = await startProduct();
  const proxy = await serve((incoming, outgoing) => {
    const headers = { ...incoming.headers, host: new URL(product.consoleUrl).host };
    const upstream = request(product.consoleUrl + incoming.url, { method: incoming.method, headers }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode!, answer.headers)),
    );
    incoming.pipe(upstream).on("error", () => outgoing.destroy());
  });

  const answer = await page.goto(`${proxy}/topics`);
  expect(answer!.headers()["content-security-policy"]).toMatch(/script-src 'self' 'nonce-.*frame-ancestors 'none'/);
  await page.getByLabel("Username").fill(ADMIN.username);
  await page.getByLabel("Password").fill(ADMIN.password);
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Create topic" }).click();
  await page.getByRole("dialog").getByLabel("Name").fill("proxied");
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(`${proxy}/topics/proxied`);

  // Another port of the same host is the same site, so the browser does send the cookie.
  await page.goto(await serve((_, outgoing) => outgoing.end("another origin")));
  const refusal = page.waitForResponse(`${proxy}/api/v1/topics`);
  const init = { method: "POST", mode: "no-cors", credentials: "include", body: '{"topic":"forged"}' } as const;
  await page.evaluate(([url, init]) => fetch(url, init).then(() => null), [`${proxy}/api/v1/topics`, init] as const);
  expect((await refusal).status()).toBe(403);
  expect((await product.fetch("/topics/forged")).status).toBe(404);
});
