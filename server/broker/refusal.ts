import { GantryError } from "@/server/base/errors";

/** Why the broker turned a request down. Each protocol maps these to its own status codes. */
export type RefusalCause =
  | "bad-request"
  | "bad-name"
  | "bad-queue"
  | "bad-filter"
  | "filter-disabled"
  | "illegal-message"
  | "message-too-large"
  | "topic-not-found"
  | "group-not-found"
  | "message-not-found"
  | "no-permission"
  | "subscription-missing"
  | "subscription-stale"
  | "stale-commit"
  | "not-online"
  | "not-master"
  | "not-replicated"
  | "disk-full"
  | "store-unavailable"
  | "limit-reached"
  | "busy";

export class Refusal extends GantryError {
  constructor(
    readonly reason: RefusalCause,
    message: string,
  ) {
    super(reason, message);
  }
}
