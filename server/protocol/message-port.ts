import { Duplex } from "node:stream";
import type { MessagePort } from "node:worker_threads";
import { Connection, type ConnectionOptions } from "./connection";

/** A connection to the other end of a MessageChannel, which calls this too. Closing it closes the port. */
export function connectPort(port: MessagePort, options: ConnectionOptions = {}): Connection {
  const stream = new Duplex({
    read: () => undefined,
    writev(chunks, done) {
      // Posting a view would copy all that lies under it, which may be a whole mapped segment.
      const bytes = new Uint8Array(chunks.reduce((sum, { chunk }) => sum + (chunk as Buffer).length, 0));
      let at = 0;
      for (const { chunk } of chunks) at += (chunk as Buffer).copy(bytes, at);
      port.postMessage(bytes.buffer, [bytes.buffer]);
      done();
    },
    destroy(error, done) {
      port.close();
      done(error);
    },
  });
  port.on("message", (bytes: ArrayBuffer) => stream.push(Buffer.from(bytes)));
  port.on("close", () => stream.destroy());
  return new Connection(stream, { host: "127.0.0.1", port: 0, inProcess: true }, options);
}
