import { GantryError } from "@/server/base/errors";

/** Bits. No bit at all is RocketMQ's DENY. */
export const Right = { none: 0, publish: 1, subscribe: 2, either: 3 } as const;
export type Right = (typeof Right)[keyof typeof Right];

export interface Rights {
  readonly isAdmin: boolean;
  readonly defaultTopicRight: Right;
  readonly defaultGroupRight: Right;
  readonly topicRights: ReadonlyMap<string, Right>;
  readonly groupRights: ReadonlyMap<string, Right>;
}

/** Whoever made a request, once that is proven. Each method throws a GantryError ("forbidden") to refuse. */
export interface Principal {
  requireAdmin(action: string): void;
  requireTopic(topic: string, right: Right): void;
  requireGroup(group: string): void;
}

const RETRY_PREFIX = "%RETRY%";
const TRACE_TOPIC = "RMQ_SYS_TRACE_TOPIC";

/** These hold other topics' messages, so a default right to them would reach into denied topics. */
const HOLDING_TOPICS = new Set([
  "SCHEDULE_TOPIC_XXXX",
  "RMQ_SYS_TRANS_HALF_TOPIC",
  "RMQ_SYS_TRANS_OP_HALF_TOPIC",
  "TRANS_CHECK_MAX_TIME_TOPIC",
  "rmq_sys_wheel_timer",
]);

export const isHoldingTopic = (topic: string) => HOLDING_TOPICS.has(topic);

const allow = () => {};
export const unrestricted: Principal = { requireAdmin: allow, requireTopic: allow, requireGroup: allow };

export const RIGHT_NAMES = ["DENY", "PUB", "SUB", "PUB|SUB"] as const;

/** Whether a sender whose key is proven again now may publish to the topic. */
export function mayPublish(authenticate: () => Principal, topic: string): boolean {
  try {
    authenticate().requireTopic(topic, Right.publish);
    return true;
  } catch (error) {
    if (error instanceof GantryError) return false;
    throw error;
  }
}

export function principalOf(accessKey: string, rights: Rights): Principal {
  // As in RocketMQ, an admin is held to its topic and group lists only if it has any.
  if (rights.isAdmin && rights.topicRights.size === 0 && rights.groupRights.size === 0) return unrestricted;

  function refuse(resource: string, needed: Right): never {
    const cure = `accessKey=${accessKey} needs ${RIGHT_NAMES[needed].replace("|", " or ")} in plain_acl.yml`;
    throw new GantryError("forbidden", `No default permission for ${resource}, ${cure}`);
  }
  function requireGroup(group: string): void {
    const owned = rights.groupRights.get(group) ?? rights.defaultGroupRight;
    if (!(owned & Right.subscribe)) refuse(`group:${group}`, Right.subscribe);
  }
  function requireTopic(topic: string, needed: Right): void {
    if (topic.startsWith(RETRY_PREFIX)) return requireGroup(topic.slice(RETRY_PREFIX.length));
    if (topic === TRACE_TOPIC && needed === Right.publish) return;
    const fallback = isHoldingTopic(topic) && !rights.isAdmin ? Right.none : rights.defaultTopicRight;
    if (!((rights.topicRights.get(topic) ?? fallback) & needed)) refuse(`topic:${topic}`, needed);
  }
  function requireAdmin(action: string): void {
    if (rights.isAdmin) return;
    throw new GantryError("forbidden", `Need admin permission for ${action}, but accessKey=${accessKey} is not`);
  }
  return { requireAdmin, requireTopic, requireGroup };
}
