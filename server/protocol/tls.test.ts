import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { afterAll, expect, it, onTestFinished } from "vitest";
import { silentLogger } from "@/server/base/log";
import { testSettings } from "@/server/config/testing/settings";
import { writeCertificate } from "./testing/certificates";
import { openSocket } from "./client";
import { createSocketAcceptor, outgoingTls } from "./tls";

const folder = mkdtempSync(path.join(tmpdir(), "gantry-tls-"));
afterAll(() => rmSync(folder, { recursive: true }));
const [server, client, stranger] = await Promise.all(
  ["server", "client", "stranger"].map((name) => writeCertificate(folder, name)),
);
const serverIdentity = { tlsServerCertPath: server.certPath, tlsServerKeyPath: server.keyPath };
const showing = ({ certPath, keyPath }) => ({
  tlsEnable: true,
  tlsClientCertPath: certPath,
  tlsClientKeyPath: keyPath,
});

/** Starts an echo server, and returns a function that says whether a client with some settings gets its echo. */
async function listen(settings) {
  const accept = createSocketAcceptor(testSettings(settings), silentLogger);
  const listener = createServer((raw) => accept(raw, (socket) => socket.on("data", (data) => socket.write(data))));
  await once(listener.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => listener.close());
  return async (clientSettings) => {
    const tls = outgoingTls(testSettings(clientSettings));
    const socket = await openSocket(`127.0.0.1:${listener.address().port}`, { tls, connectTimeoutMs: 60_000 }).catch(
      () => null,
    );
    if (!socket) return false;
    socket.write("\0hello");
    const echo = await new Promise((resolve) => socket.on("data", resolve).on("close", resolve));
    socket.destroy();
    return String(echo) === "\0hello";
  };
}

it.each([
  ["disabled", true, false],
  ["permissive", true, true],
  ["enforcing", false, true],
])("%s: plain %s, TLS %s", async (tlsServerMode, plain, secure) => {
  const reaches = await listen({ tlsServerMode });
  expect([await reaches({}), await reaches({ tlsEnable: true })]).toEqual([plain, secure]);
});

it("a client with a trusted authority refuses any other server", async () => {
  const reaches = await listen(serverIdentity);
  expect(await reaches({ tlsEnable: true, tlsClientTrustCertPath: server.certPath })).toBe(true);
  expect(await reaches({ tlsEnable: true, tlsClientTrustCertPath: stranger.certPath })).toBe(false);
});

it.each([
  ["require", false],
  ["optional", true],
])("client certificates: %s", async (tlsServerNeedClientAuth, withoutOne) => {
  const reaches = await listen({ ...serverIdentity, tlsServerNeedClientAuth, tlsServerTrustCertPath: client.certPath });
  expect(await reaches(showing(client))).toBe(true);
  expect(await reaches(showing(stranger))).toBe(false);
  expect(await reaches({ tlsEnable: true })).toBe(withoutOne);
});

it.each([
  [{ tlsServerCertPath: server.certPath }, "Set both"],
  [{ ...serverIdentity, tlsServerKeyPath: client.keyPath }, "belong together"],
  [{ ...serverIdentity, tlsServerKeyPath: path.join(folder, "missing") }, "Cannot read tlsServerKeyPath"],
  [{ tlsServerNeedClientAuth: "require" }, "needs tlsServerTrustCertPath"],
])("refuses to start with unusable files (%#)", (settings, message) => {
  expect(() => createSocketAcceptor(testSettings(settings), silentLogger)).toThrow(message);
});
