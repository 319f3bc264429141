import { afterEach, expect, it } from "vitest";
import { cleanUp, runGantry } from "../support/product";
import { Orders } from "./orders";

afterEach(cleanUp);

it("gives an export and a page a warning if, and only if, it passed over a message that a repair gave up", async () => {
  const orders = await Orders.start({}, { console: true });
  const { product } = orders;
  await orders.send(10);
  await product.stop();
  orders.damage(4);
  expect(await runGantry(["repair", product.storeDir, "--yes"])).toMatchObject({ status: 0 });
  await product.start();
  async function exported(query) {
    const lines = (await (await product.fetch(`/topics/orders/export?${query}`)).text()).trimEnd().split("\n");
    return lines.map((line) => JSON.parse(line)).map(({ queueOffset, warning }) => warning ?? queueOffset);
  }

  const warning = expect.stringContaining("The Recovery page lists any damage");
  expect(await exported("from=oldest")).toEqual([0, 1, 2, 3, 5, 6, 7, 8, 9, warning]);
  expect(await exported("")).toEqual([9, 8, 7, 6, 5, 3, 2, 1, 0, warning]);
  expect(await exported("text=order+7")).toEqual([7, warning]);
  expect(await exported("from=oldest&limit=2")).toEqual([0, 1]);

  const pageOf = async (query) => (await product.fetch(`/topics/orders/messages?${query}`)).json();
  expect(await pageOf("")).toMatchObject({ items: { length: 9 }, warning });
  expect(await pageOf("text=no+such+text")).toMatchObject({ items: [], warning });
  expect(await pageOf("offset=5")).not.toHaveProperty("warning");
  expect(await pageOf("from=oldest&limit=3")).not.toHaveProperty("warning");
});
