import { ResponseCode } from "./codes";

/** Bytes that are not a frame. The stream cannot be trusted after them, so its connection closes. */
export class FrameError extends Error {
  override readonly name = "FrameError";
}

/** A refusal with a response code: thrown by a handler to answer so, or by `invoke` on such an answer. */
export class RemotingError extends Error {
  override readonly name = "RemotingError";

  constructor(
    readonly code: number,
    remark: string,
  ) {
    super(remark);
  }
}

export function badRequest(remark: string): RemotingError {
  return new RemotingError(ResponseCode.SYSTEM_ERROR, remark);
}

/** A request that got no answer. Unless the reason is `unreachable`, the peer may have acted on it. */
export class ConnectionError extends Error {
  override readonly name = "ConnectionError";

  constructor(
    readonly reason: "unreachable" | "closed" | "timeout",
    message: string,
  ) {
    super(message);
  }
}
