import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { GantryError } from "@/server/base/errors";
import { fromEnvironment, fromFile, fromSetFlag } from "./assignments";
import { LiveSettings } from "./live-settings";
import { parseProperties } from "./properties";
import { resolveConfiguration } from "./resolve";
import { settingKeys, settingTable } from "./table";

const folder = mkdtempSync(path.join(tmpdir(), "gantry-config-"));
afterAll(() => rmSync(folder, { recursive: true }));

function load(content, ...stronger) {
  const file = path.join(folder, "broker.conf");
  writeFileSync(file, content);
  return resolveConfiguration("/data", [...fromFile(file), ...stronger]);
}

describe("broker.conf", () => {
  const clean = "brokerName=b1\nbrokerRole=SYNC_MASTER\nfileReservedTime=48\nautoCreateTopicEnable=false\n";
  // 誠 ends in the byte of a backslash, which must not continue the line.
  const gbk = Buffer.from([0xd6, 0xd0, 0xd5, 0x5c]);

  test.each([
    ["a byte order mark", `\uFEFF${clean}`],
    ["CRLF", clean.replaceAll("\n", "\r\n")],
    ["CR", clean.replaceAll("\n", "\r")],
    ["UTF-16", Buffer.from(`\uFEFF${clean}`, "utf16le")],
    ["big-endian UTF-16", Buffer.from(`\uFEFF${clean}`, "utf16le").swap16()],
    ["spaces", clean.replaceAll("=", " \t= ").replaceAll("\n", " \u00a0\u3000\n  ")],
    ["colons", clean.replaceAll("=", ": ")],
    ["a space as the separator", clean.replaceAll("=", " ")],
    [
      "other letter case",
      clean.replace("SYNC_MASTER", "sync_Master").replace("false", "FALSE").replace("fileR", "FILER"),
    ],
    ["trailing comments", clean.replaceAll("\n", "  # 主节点 \\\n")],
    ["a comment that touches a number", clean.replace("48", "48#hours")],
    ["comment lines", `# a=b \\\n${clean}! listenPort=x`],
    ["continued lines and escapes", clean.replace("SYNC_MASTER", "SYNC_\\\n   MASTE\\u0052")],
    [
      "GBK comments",
      Buffer.concat(clean.split("\n").flatMap((line) => [Buffer.from(`${line} #`), gbk, Buffer.from("\n")])),
    ],
  ])("with %s reads like a clean one", (_, content) => {
    const { settings, warnings } = load(content);
    expect(settings).toEqual(load(clean).settings);
    expect(settings).toMatchObject({ brokerName: "b1", brokerRole: "SYNC_MASTER", autoCreateTopicEnable: false });
    expect(warnings).toEqual([]);
  });

  test("accepts the old spellings of the file sizes", () => {
    expect(load("mapedFileSizeCommitLog=65536\nmapedFileSizeConsumeQueue=400").settings).toMatchObject({
      mappedFileSizeCommitLog: 65536,
      mappedFileSizeConsumeQueue: 400,
    });
    expect(load("commitLogSize=131072").settings.mappedFileSizeCommitLog).toBe(131072);
  });

  test.each([
    ["flushDiskType=SYNC", /line 3: flushDiskType must be one of ASYNC_FLUSH, SYNC_FLUSH, not "SYNC"/],
    ["fileReservedTime=48h", /line 3: fileReservedTime must be a whole number \(hours\)/],
    ["listenPort=", /line 3: listenPort must be/],
    ["listenPort=65535", /line 3: listenPort must be from 3 to 65534/],
    ["deleteWhen=24", /line 3: deleteWhen must be hours/],
    ["namesrvAddr=localhost", /line 3: namesrvAddr must be host:port/],
    ["brokerIP1=10.0.0.300", /line 3: brokerIP1 must be an IP address/],
    ["brokerRole=SLAVE", /line 3: a SLAVE needs a brokerId above 0/],
    ["storePathRootDir=C:\\users", /line 3: \\u needs four hex digits/],
    ["enableDLegerCommitLog=TRUE", /line 3: .*etcdEndpoints/],
    ["storeType=defaultRocksDB", /line 3: .*RocksDB/],
    ["configManagerVersion=v2", /line 3: .*RocksDB/],
    ["enableControllerMode=true", /line 3: enableControllerMode.*Set etcdEndpoints/],
    ["allAckInSyncStateSet = True ", /line 3: allAckInSyncStateSet.*Set etcdEndpoints/],
    ["inSyncReplicas=2", /line 3: .*brokerRole=SYNC_MASTER/],
    ["inSyncReplicas=3\nbrokerRole=SYNC_MASTER", /line 3: .*waits for one replica/],
    ["authenticationEnabled=yes", /line 3: authenticationEnabled must be true or false/],
    ["initAuthenticationUser={hush\nauthorizationEnabled=true", /^(?!.*hush).*line 3: .*must be JSON/],
    ["storePathIndex=/elsewhere", /line 3: .*always \/data\/store\/index/],
    ["storePathCommitLogs=/elsewhere", /line 3: .*storePathCommitLog alone/],
    ["storePathCommitLog=/a,/b", /line 3: storePathCommitLog must be one folder/],
  ])("refuses %s with its line", (line, message) => {
    expect(() => load(`# first\r\n\r\n${line}\r\n`)).toThrow(message);
  });

  test.each([
    ["aclEnable=false\nauthenticationEnabled=true", { aclEnable: true, clusterAccessKey: "" }],
    [
      'authorizationEnabled=TRUE\ninitAuthenticationUser={"username":"operator","password":"invented"}',
      { aclEnable: true, clusterAccessKey: "operator", clusterSecretKey: "invented" },
    ],
    ['authenticationEnabled=false\ninitAuthenticationUser={"username":"a","password":"b"}', { clusterAccessKey: "" }],
    ["inSyncReplicas=2\nbrokerRole=SYNC_MASTER", { brokerRole: "SYNC_MASTER" }],
    ["inSyncReplicas=3\nenableControllerMode=true\netcdEndpoints=127.0.0.1:2379", { minInSyncReplicas: 3 }],
    ["inSyncReplicas=1\nstoreType=default\nstorePathEpochFile=/a\nreviveQueueNum=8", { aclEnable: false }],
  ])("keeps the promise of RocketMQ 5's %j", (content, wanted) => {
    const { settings, warnings, notes } = load(content);
    expect(settings).toMatchObject(wanted);
    expect(warnings).toEqual([]);
    expect(notes.join()).not.toContain("invented");
  });

  test("stops when a flag turns off the access control that the file asks for", () => {
    expect(() => load("authenticationEnabled=true", fromSetFlag("aclEnable=false"))).toThrow(
      /--set turns aclEnable off/,
    );
  });

  test("warns of an unknown key and of a contradiction, and notes RocketMQ's idle keys once", () => {
    const { warnings, notes, settings } = load(
      "flushDiskTyp=SYNC_FLUSH\nsendMessageThreadPoolNums=8\nsendMessageThreadPoolNums=9\nenableDLegerCommitLog=false\n" +
        "storePathIndex=/data/store/index\ndeleteWhen=4\ndeleteWhen=5; 17",
    );
    expect(warnings).toEqual([
      expect.stringMatching(/line 7: deleteWhen is also set at .* line 6/),
      expect.stringMatching(/line 1: unknown key "flushDiskTyp".*Did you mean flushDiskType\?/),
    ]);
    expect(notes).toEqual([
      expect.stringMatching(/: sendMessageThreadPoolNums, enableDLegerCommitLog, storePathIndex\.$/),
    ]);
    expect(settings).toMatchObject({ flushDiskType: "ASYNC_FLUSH", deleteWhen: "05;17" });
  });

  test("any bytes give settings or a named error", () => {
    const piece = fc.oneof(fc.constantFrom(...settingKeys, "=", "\\", "\\u", "\n", " #", "__proto__"), fc.string());
    const content = fc.oneof(
      fc.uint8Array(),
      fc.array(piece).map((pieces) => pieces.join("")),
    );
    const check = (bytes) => {
      try {
        return Object.keys(load(bytes).settings).length === settingKeys.length;
      } catch (error) {
        return error instanceof GantryError && !error.message.includes("\n");
      }
    };
    fc.assert(fc.property(content, check), { seed: 1, numRuns: 500 });
  });

  test("any text survives Java's escaping", () => {
    const escape = (text) => text.replace(/\W/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
    const text = fc.string({ unit: "binary", minLength: 1 });
    const check = (key, value) =>
      void expect(parseProperties(Buffer.from(`${escape(key)}=${escape(value)}`))).toEqual([{ key, value, line: 1 }]);
    fc.assert(fc.property(text, text, check), { seed: 1 });
  });
});

test("every default is a valid value", () => {
  for (const key of settingKeys) expect(settingTable[key].parse(String(settingTable[key].default)), key).toBeDefined();
});

test("a flag beats the environment, which beats the file", () => {
  const environment = { GANTRY_FILE_RESERVED_TIME: "2", GANTRY_listenPort: "2000", GANTRY_PORT: "tcp://10.0.0.1:80" };
  const { settings, sources } = load(
    "fileReservedTime=1\nlistenPort=1000\ndeleteWhen=01",
    ...fromEnvironment(environment),
    fromSetFlag("listenPort=3000"),
  );
  expect(settings).toMatchObject({ deleteWhen: "01", fileReservedTime: 2, listenPort: 3000, consolePort: 9880 });
  expect(sources).toEqual({ deleteWhen: "file", fileReservedTime: "environment", listenPort: "flag" });
});

test.each([
  ["oidcIssuer=http://id.example.test", /line 1: oidcIssuer must be an https/],
  ["oidcIssuer=https://id.example.test", /line 1: oidcIssuer needs oidcClientId too/],
  ["oidcRedirectUrl=https://mq.example.test/", /followed by \/sign-in\/callback/],
  ["oidcRedirectUrl=https://mq.example.test/mq/sign-in/callback", /agree with consolePathPrefix/],
  ["ldapUrl=ldap://me:hush@ldap.example.test", /^(?!.*hush).*ldapUrl must be/],
  ["ldapBindDn=cn=gantry", /ldapBindDn needs ldapBindPassword too/],
  ["ldapUserFilter=(uid=%s)", /holds \{username\}/],
  ["localPasswordEnable=false", /nobody could sign in/],
  ["localPasswordsEnabled=false", /mean localPasswordEnable\?/],
])("the sign-in setting %s stops the start", (line, message) => expect(() => load(line)).toThrow(message));

test("sign-in settings take groups as people list them, and show no secret", () => {
  const configuration = load(
    "ssoAdminGroups=Domain Admins, ops; cn=mq,dc=test;\noidcClientSecret=hush\nldapBindDn=cn=x\nldapBindPassword=hush",
  );
  expect(configuration.settings.ssoAdminGroups).toBe("Domain Admins;ops;cn=mq,dc=test");
  expect(JSON.stringify(new LiveSettings(configuration).describe())).not.toContain("hush");
});

describe("an unknown key", () => {
  const fromVariables = (variables) => resolveConfiguration("/data", fromEnvironment(variables));

  test.each([
    ["GANTRY_ACL_ENABLED", "GANTRY_ACL_ENABLE"],
    ["GANTRY_ENABLE_ACL", "GANTRY_ACL_ENABLE"],
    ["GANTRY_ALC_ENABLE", "GANTRY_ACL_ENABLE"],
    ["GANTRY_AUTH_ENABLED", "GANTRY_ACL_ENABLE"],
    ["GANTRY_TLS_MODE", "GANTRY_TLS_SERVER_MODE"],
    ["GANTRY_TRUSTED_PROXIES", "GANTRY_CONSOLE_TRUSTED_PROXIES"],
    ["GANTRY_CLUSTER_SECRETE_KEY", "GANTRY_CLUSTER_SECRET_KEY"],
    ["GANTRY_ADMIN_PASWORD", "GANTRY_ADMIN_PASSWORD"],
  ])("%s stops the start, and its value is not shown", (name, meant) => {
    expect(() => fromVariables({ [name]: "hush" })).toThrow(new RegExp(`^(?!.*hush)${name}: .*mean ${meant}\\?`));
  });

  test("about security stops the start from the file and from --set too", () => {
    expect(() => load("\naclEnabled=true")).toThrow(/line 2: "aclEnabled" .*mean aclEnable\?/);
    expect(() => load("tls.server.mod=enforcing")).toThrow(/mean tlsServerMode\?/);
    expect(() => load("", fromSetFlag("enableAcl=true"))).toThrow(/--set: .*mean aclEnable\?/);
  });

  test("is only warned of if it is RocketMQ's own, or not about security", () => {
    const rocketmq = "tls.test.mode.enable=false\ntls.server.authClient=false\nauthenticationOptions=none";
    expect(load(rocketmq).warnings).toHaveLength(3);
    expect(fromVariables({ GANTRY_SECRET_KEY: "x", GANTRY_ORACLE: "x" }).warnings).toHaveLength(2);
  });

  test("that the commands for a running console read is passed over", () => {
    expect(fromVariables({ GANTRY_URL: "x", GANTRY_TOKEN: "x", GANTRY_CLUSTER: "x" }).warnings).toEqual([]);
  });

  test("that Kubernetes sets for a service is passed over", () => {
    const links = { GANTRY_LDAP_SERVICE_HOST: "10.0.0.1", GANTRY_LDAP_PORT_389_TCP_PROTO: "tcp" };
    expect(fromVariables({ ...links, GANTRY_LDAP_PORT: "tcp://10.0.0.1:389" }).warnings).toEqual([]);
  });
});

describe("a run-time change", () => {
  const open = (name, content) => LiveSettings.open(load(content), path.join(folder, name));

  test("survives a restart until the file says something new", async () => {
    const first = await open("kept.json", "fileReservedTime=10");
    expect(await first.update([["fileReservedTime", "20"]])).toEqual([
      { key: "fileReservedTime", before: "10", after: "20" },
    ]);
    const second = await open("kept.json", "fileReservedTime=10");
    expect(second.describe().find(({ key }) => key === "fileReservedTime")).toMatchObject({
      value: "20",
      source: "runtime",
    });
    expect((await open("kept.json", "fileReservedTime=30")).values.fileReservedTime).toBe(30);
    expect((await open("kept.json", "fileReservedTime=10")).values.fileReservedTime).toBe(10);
  });

  test("applies whole or not at all, and never to a path or a secret", async () => {
    const settings = await open("whole.json", "consoleSecretKey=hush-hush");
    for (const key of ["storePathRootDir", "consoleSecretKey", "brokerIP1"]) {
      const changes = Object.entries({ fileReservedTime: "1", [key]: "x" });
      await expect(settings.update(changes)).rejects.toThrow(`${key} cannot change at run time`);
    }
    expect(settings.values.fileReservedTime).toBe(72);
    expect(JSON.stringify(settings.describe())).not.toContain("hush");
  });

  test("cannot put the refuse watermark below a forced one that is in use", async () => {
    const settings = new LiveSettings(resolveConfiguration("/data", []));
    const [refuse, forced] = ["diskSpaceWarningLevelRatio", "diskSpaceCleanForciblyRatio"];
    await expect(settings.update([[refuse, "84"]])).rejects.toThrow(/\(84%\) cannot be below .* \(85%\)/);
    await expect(settings.update([[forced, "91"]])).rejects.toThrow(/cannot be below/);
    await settings.update([
      [refuse, "60"],
      [forced, "60"],
    ]);
    await settings.update([
      [refuse, "50"],
      ["cleanFileForciblyEnable", "false"],
    ]);
    expect(() => settings.preview([["cleanFileForciblyEnable", "true"]])).toThrow(/cannot be below/);
    expect([settings.preview([[refuse, "40"]])[refuse], settings.values[refuse]]).toEqual([40, 50]);
  });

  test("in a damaged file stops the start", async () => {
    writeFileSync(path.join(folder, "damaged.json"), "{");
    await expect(open("damaged.json", "")).rejects.toThrow(/Cannot read .*damaged.json.*delete it/);
  });
});
