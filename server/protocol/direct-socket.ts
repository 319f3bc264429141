// Node's stream layer costs more for each read and write than the broker does for a small message. This goes round it.
import { writeSync } from "node:fs";
import { Socket, type SocketConstructorOpts } from "node:net";
import type { Duplex } from "node:stream";

/** The part of a socket that Node does not document. Where it is missing, the socket is used as any other stream. */
interface Internals {
  _handle?: { fd?: unknown; useUserBuffer?: unknown } | null;
}

/** Every direct socket of the thread reads into this. */
export const READ_BUFFER = Buffer.allocUnsafeSlow(64 * 1024);

export class DirectSocket extends Socket {
  /** The bytes lie at the start of `READ_BUFFER`, and are valid during the call only. */
  onRead: (lengthBytes: number) => void = () => {};

  constructor(
    handle: unknown,
    private readonly descriptor: number,
    earlyBytes: Buffer | null,
  ) {
    const callback = (lengthBytes: number) => void this.onRead(lengthBytes);
    super({ handle, onread: { buffer: READ_BUFFER, callback } } as SocketConstructorOpts);
    if (earlyBytes) process.nextTick(() => this.replay(earlyBytes));
  }

  /** Writes what the kernel takes at once, and returns how much that was. No `write` may be under way. */
  writeNow(bytes: Buffer, lengthBytes: number): number {
    if (this.destroyed) return 0;
    try {
      return writeSync(this.descriptor, bytes, 0, lengthBytes);
    } catch {
      // The ordinary write that follows waits for room, or meets the error again.
      return 0;
    }
  }

  /** Hands on what had been read before this socket took over. */
  private replay(bytes: Buffer): void {
    for (let at = 0; at < bytes.length; at += READ_BUFFER.length) this.onRead(bytes.copy(READ_BUFFER, 0, at));
  }
}

/** Moves an open, unencrypted connection to a DirectSocket, which closes the given one. Other streams stay as they are. */
export function goDirect<Stream extends Duplex>(stream: Stream): Stream | DirectSocket {
  const internals = stream as Internals;
  const handle = stream.readable && Object.getPrototypeOf(stream) === Socket.prototype ? internals._handle : null;
  if (typeof handle?.useUserBuffer !== "function" || typeof handle.fd !== "number" || handle.fd < 0) return stream;
  const earlyBytes = stream.readableLength > 0 ? (stream.read() as Buffer) : null;
  internals._handle = null;
  stream.destroy();
  return new DirectSocket(handle, handle.fd, earlyBytes);
}
