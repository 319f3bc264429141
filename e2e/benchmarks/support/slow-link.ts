// A relay on this machine that stands for the network between a broker and its storage.
import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";

/** What the link may catch up on after a timer that fired late. */
const BURST_MS = 5;

/** Requests are delayed, and all connections share the rate of the answers. */
export async function startSlowLink(endpoint: string, delayMs: number, bytesPerSecond: number) {
  const { hostname: host, port } = new URL(endpoint);
  let freeAtMs = 0;
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ host, port: Number(port), noDelay: true });
    near.on("data", (bytes) => setTimeout(() => far.write(bytes), delayMs));
    far.on("data", (bytes) => {
      const nowMs = performance.now();
      freeAtMs = Math.max(freeAtMs, nowMs - BURST_MS) + (bytes.length / bytesPerSecond) * 1000;
      const pass = () => near.write(bytes, () => far.resume());
      far.pause();
      if (freeAtMs > nowMs) setTimeout(pass, freeAtMs - nowMs);
      else pass();
    });
    for (const socket of [near, far]) socket.on("error", () => {}).on("close", () => (near.destroy(), far.destroy()));
  });
  await once(server.listen(0, host), "listening");
  return { endpoint: `http://${host}:${(server.address() as AddressInfo).port}`, stop: () => void server.close() };
}
