import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { listAudit } from "@/lib/api/audit";
import { fullPath } from "@/lib/api/define";
import { listFindings } from "@/lib/api/overview";
import catalogue from "@/lib/i18n/zh/server-messages.json";
import { handlers } from "../api/handlers";
import { startTestCluster } from "../testing/test-cluster";
import { jsonSchema } from "./json-schema";
import { translate } from "./translate";

const chinese = (text) => translate(text, "zh");
const routes = handlers.map(({ route }) => route);

describe("translate", () => {
  it.each([
    ["There is no topic orders on broker-a.", "broker-a 上没有主题 orders。"],
    ["The topic a already exists. Change it instead.", "主题 a 已存在。请直接修改它。"],
    ["a: There is no topic x.; b: b does not answer", "a：主题 x 不存在；b：b 没有响应"],
    ["my field: is required; limit: must be at most 5", "my field：必须填写；limit：不能大于 5"],
    ["This needs the admin role; Alice has viewer.", "此操作需要管理员角色，而 Alice 是只读角色。"],
    ["Cannot reach a:1: nothing is listening there", "无法连接 a:1：该地址上没有程序在监听"],
    [
      'The store is damaged. commitlog/00 at byte 7: The record at log offset 7 is bad: it has been zeroed. Stop the broker and run "gantry repair", with --from if you have a replica, an archive or a backup.',
      "存储已损坏。commitlog/00 的第 7 字节处：物理位点 7 处的记录已损坏：内容已被清零。请停止 Broker 并运行“gantry repair”；如有副本、归档或备份，请加上 --from。",
    ],
  ])("words %s", (english, expected) => {
    expect(chinese(english)).toBe(expected);
    expect(translate(english, "en")).toBe(english);
  });

  it.each(["admin", "Try again", "Dr. No", "a; B", "$& {0} {>0}", "订单"])("leaves a user's %s as typed", (name) => {
    expect(chinese(`A token named ${name} already exists.`)).toBe(`名为 ${name} 的令牌已存在。`);
    expect(chinese(`There is no broker named ${name}.`)).toBe(`没有名为 ${name} 的 Broker。`);
  });

  it("puts a lead-in before text from outside, and leaves a code alone", () => {
    for (const text of ["[REJECTREQUEST]system busy, start flow control for a while", "the index file is missing"]) {
      expect(chinese(text)).toBe(`原始信息：${text}`);
    }
    expect(chinese("Cannot reach a:1: read ECONNRESET")).toBe("无法连接 a:1：read ECONNRESET");
    expect(chinese("read-only")).toBe("read-only");
  });

  it("ends on long and deeply nested text", () => {
    for (const unit of ["a: ", "Cannot reach a: b. ", '"', "; x"])
      expect(chinese(`a ${unit.repeat(5000)}`)).toMatch(/./);
  });

  it("finds each entry of the catalogue from its own English", () => {
    const fill = (template) => template.replace(/\{>?(\d)\}/g, "v$1");
    const sentences = Object.entries(catalogue).filter(([english]) => english.includes(" ") && english !== "{0}: {1}");
    expect(sentences.filter(([english, expected]) => chinese(fill(english)) !== fill(expected))).toEqual([]);
  });
});

describe("the API in Chinese", () => {
  let app;
  beforeAll(async () => void (app = await startTestCluster()));
  afterAll(() => app.stop());

  const ask = (url, method = "GET", body = undefined, language = "zh-CN,en;q=0.5") =>
    app.fetch(url, { method, body: JSON.stringify(body), headers: { "accept-language": language } });
  const json = async (url, ...rest) => (await ask(`/api/v1${url}`, ...rest)).json();

  /** Requests that are wrong in general ways: unknown methods, names and fields, and values that are missing or of no use. */
  function mistakesFor(route) {
    const url = fullPath(route).replace(/\{\w+\}/g, "404");
    const fieldsOf = (schema) => Object.keys((schema && jsonSchema(schema, "input").properties) ?? {});
    const queries = fieldsOf(route.query).flatMap((name) => ["-1", "?".repeat(300)].map((bad) => `${name}=${bad}`));
    const bodies = [null, -1.5, "", [[]]].map((bad) =>
      Object.fromEntries(fieldsOf(route.body).map((key) => [key, bad])),
    );
    return [
      [url, "OPTIONS", undefined],
      ...["", "surplus=1", ...queries].map((query) => [`${url}?${query}`, route.method, undefined]),
      ...(route.body ? [[], ...bodies] : []).map((body) => [url, route.method, body]),
    ];
  }

  it.each(routes)("refuses $id with the same code, and without the validator's words", async (route) => {
    expect.hasAssertions();
    for (const request of mistakesFor(route)) {
      const response = await ask(...request);
      if (response.ok) {
        await response.body?.cancel();
        continue;
      }
      const [problem, english] = [await response.json(), await (await ask(...request, "fr")).json()];
      const label = `${request[1]} ${request[0].slice(0, 80)}: ${english.detail}`;
      expect(problem.code, label).toBe(english.code);
      expect(response.headers.get("content-language")).toBe("zh-CN");
      expect(response.headers.get("vary")).toBe("Accept-Language");
      expect.soft(english.detail, label).not.toMatch(/Too (small|big)|Invalid (input|option|string)|\p{Script=Han}/u);
      for (const text of [problem.detail, ...(problem.errors ?? []).map(({ message }) => message)]) {
        expect.soft(text, label).toMatch(/\p{Script=Han}/u);
        expect.soft(text.replace(/“gantry .*?”/, ""), label).not.toMatch(/原始信息|\b[a-z]+ [a-z]+\b/);
      }
    }
  });

  it("words a broker's refusal, and its audit entry in the language of whoever reads it", async () => {
    const { detail } = await json("/settings?broker=broker-a", "PATCH", { values: { fileReservedTime: "soon" } });
    expect(detail).toMatch(/^fileReservedTime 必须是 \d+ 到 \d+ 之间的整数（小时），而不是 "soon"。$/);
    expect((await json("/audit?q=修改设置")).items[0]).toMatchObject({ action: "setting.update", error: detail });
    expect((await app.api(listAudit, {})).items[0].error).toMatch(/^fileReservedTime must be a whole number/);
  });

  it("words each broker's result and a filter's mistake, and no part of a message", async () => {
    await json("/groups", "POST", { group: "billing", brokers: ["broker-a"] });
    expect((await json("/groups", "POST", { group: "billing" })).results).toContainEqual({
      brokerName: "broker-a",
      ok: false,
      error: "该 Broker 上已有此消费组，未做修改。",
    });
    await json("/topics", "POST", { topic: "orders" });
    expect(await json("/topics/orders/messages?sql=a%20%3E")).toMatchObject({
      code: "invalid-filter",
      errors: [{ path: "sql", message: "此处应为属性、数字或带引号的字符串，但过滤条件已结束。" }],
    });
    const sent = { body: "Try again.", properties: { error: "Try again.", detail: "The sync failed." } };
    const { offsetMsgId, brokerName } = await app.send("orders", sent);
    expect(await json(`/messages/${offsetMsgId}?broker=${brokerName}`)).toMatchObject(sent);
  });

  it("words the last line of a stream", async () => {
    const { record, secret } = app.opened.services.auth.tokens.create({ name: "tail", role: "viewer" }, "test");
    const client = app.client({ authorization: `Bearer ${secret}`, "accept-language": "zh" });
    const response = await client.fetch("/api/v1/topics/orders/tail");
    await ask(`/api/v1/tokens/${record.id}`, "DELETE");
    const lastLine = (await response.text()).trim().split("\n").at(-1);
    expect(JSON.parse(lastLine).problem).toMatchObject({
      code: "unauthenticated",
      detail: "令牌或会话在请求期间已失效。",
    });
  });

  it("words a finding and the refusal that it quotes", async () => {
    await json("/settings?broker=broker-a", "PATCH", { values: { maxMessageSize: 1024 } });
    await json("/topics/orders/messages", "POST", { body: "x".repeat(2000), broker: "broker-a" });
    const refused = ({ items }) => items.find(({ kind }) => kind === "findings.refusedSends");
    const reason = "消息不合法：消息体有 2000 字节，而 maxMessageSize 为 1024。";
    expect(refused(await json("/findings"))).toMatchObject({
      values: { reason },
      detail: expect.stringContaining(reason),
    });
    expect(refused(await app.api(listFindings, {})).detail).toContain("The message is illegal");
  });
});
