import { z } from "zod";
import { sentence } from "../api/common";
import { counterSchema } from "./broker";
import { defineCall } from "./define";
import { resetEffectSchema, resetTargetSchema, retryLimitSchema, skipSchema } from "./progress";
import { clientSchema } from "./topics";

export const DEFAULT_CONSUME_TIMEOUT_MINUTES = 15;
export const MAX_CONSUME_TIMEOUT_MINUTES = 24 * 60;
export const MAX_RETRY_DELAY_MS = 24 * 3_600_000;
export const MAX_RETRY_MULTIPLIER = 100;
export const MAX_RETRY_STEPS = 64;

/** RocketMQ 5's shape and defaults, in milliseconds. A type without its figures means the default delays. */
const groupRetryPolicySchema = z.object({
  type: z.enum(["CUSTOMIZED", "EXPONENTIAL"]).default("CUSTOMIZED"),
  exponentialRetryPolicy: z
    .object({ initial: z.int().default(5000), max: z.int().default(7_200_000), multiplier: z.int().default(2) })
    .optional(),
  customizedRetryPolicy: z.object({ next: z.array(z.int()) }).optional(),
});
export type GroupRetryPolicy = z.output<typeof groupRetryPolicySchema>;

export const groupConfigSchema = z.object({
  groupName: z.string(),
  consumeEnable: z.boolean(),
  consumeFromMinEnable: z.boolean(),
  consumeBroadcastEnable: z.boolean(),
  consumeMessageOrderly: z.boolean().optional(),
  retryQueueNums: z.number().int(),
  retryMaxTimes: z.number().int(),
  brokerId: z.number().int(),
  whichBrokerWhenConsumeSlowly: z.number().int(),
  notifyConsumerIdsChangedEnable: z.boolean(),
  groupRetryPolicy: groupRetryPolicySchema.optional(),
  consumeTimeoutMinute: z.number().int().optional(),
  groupSysFlag: z.number().int().optional(),
});

export const filterMistakeSchema = z.object({
  topic: z.string(),
  expression: z.string(),
  kind: z.string(),
  message: sentence,
  position: z.number(),
  length: z.number(),
  droppedCount: z.number(),
  example: z.object({ property: z.string(), value: z.string() }).optional(),
});

export const stuckQueueSchema = z.object({
  topic: z.string(),
  queueId: z.number(),
  queueOffset: z.number(),
  sinceMs: z.number(),
  clientId: z.string().nullish().describe("The client that holds the message"),
});

export const groupSummarySchema = z.object({
  group: z.string(),
  /** Null for a group that has offsets or members but no configuration. */
  config: groupConfigSchema.nullable(),
  /** Absent where the broker cannot protect a group. */
  protected: z.boolean().optional(),
  system: z.boolean(),
  broadcast: z.boolean(),
  memberCount: z.number(),
  /** Retained messages that it has not finished, retries included. For a broadcast group, its slowest member's. */
  lag: z.number(),
  oldestUnreadStoreTimestamp: z.number().nullable(),
  /** Popped and not yet acknowledged. Absent for a group that has no such members or messages. */
  inFlight: z.number().optional(),
  topics: z.array(
    z.object({
      topic: z.string(),
      lag: z.number(),
      oldestUnreadStoreTimestamp: z.number().nullable(),
      /** Set if a queue waits on a message that cannot be read, so that the time above may not be the oldest. */
      waitsOnUnreadable: z.boolean().optional(),
      /** The sum of the committed offsets: its growth is the group's real progress. */
      committedTotal: z.number(),
      out: counterSchema,
      /** Of the messages that were sent to this topic, however often they have failed since. */
      retriesPerSecond: z.number().optional(),
      deadLettersPerSecond: z.number().optional(),
    }),
  ),
  /** Queues with unread messages whose offset has not moved for half a minute although the group has members. */
  stuckQueues: z.array(stuckQueueSchema),
  /** The part of the lag that lies in queues beyond a topic's read queues. */
  strandedTopics: z.array(z.object({ topic: z.string(), messages: z.number() })).optional(),
  /** Topics with lag whose permission allows no reads. */
  unreadableTopics: z.array(z.string()).optional(),
  deadLetters: z.object({ count: z.number(), maxOffset: z.number(), lastStoreTimestamp: z.number().nullable() }),
  /** Topics that the members do not all subscribe to in the same way. */
  disagreeingTopics: z.array(z.string()),
  duplicateClientIds: z.array(z.string()),
  filterMistakes: z.array(filterMistakeSchema),
});

export const listGroupsCall = defineCall({
  code: 28020,
  name: "groups.list",
  access: "read",
  input: z.object({ topic: z.string().optional() }),
  output: z.object({ nowMs: z.number(), groups: z.array(groupSummarySchema) }),
});

export const subscriptionSchema = z.object({ topic: z.string(), type: z.string(), expression: z.string() });

export const queueInFlightSchema = z.object({
  /** With a consumer, or waiting for their next attempt. */
  count: z.number(),
  /** Read, but behind an earlier message of their message group. */
  waiting: z.number(),
  /** Finished, although the offset cannot pass an earlier message. */
  acknowledged: z.number(),
  /** Of the message at the committed offset. */
  attempts: z.number(),
  /** When that message comes back. Null if it is visible already, or renews itself. */
  visibleAtMs: z.number().nullable(),
});

export const groupQueueSchema = z.object({
  topic: z.string(),
  queueId: z.number(),
  /** The member that this row is about, in a broadcast group; there each member has a row for each queue. */
  clientId: z.string().nullable(),
  minOffset: z.number(),
  maxOffset: z.number(),
  /** Null when never committed. For a broadcast member, where it last pulled. */
  committedOffset: z.number().nullable(),
  /** Where the owner last pulled. */
  pullOffset: z.number().nullable(),
  lastPullMs: z.number().nullable(),
  /** The group has finished or skipped all before this offset. */
  position: z.number().optional(),
  lag: z.number(),
  /** It lies beyond the topic's read queues, so no consumer reads it. */
  isStranded: z.boolean().optional(),
  /** The message that the queue is waiting on. */
  oldestUnread: z.object({ queueOffset: z.number(), storeTimestamp: z.number() }).nullable(),
  owner: z.string().nullable(),
  lockedBy: z.string().nullable(),
  /** Only while a POP consumer has unacknowledged messages of this queue. */
  inFlight: queueInFlightSchema.optional(),
  /** A recent reset. `reachedAtMs` is null until the clients have pulled from the target. */
  reset: z.object({ target: z.number(), resetAtMs: z.number(), reachedAtMs: z.number().nullable() }).nullable(),
});

export const memberSchema = clientSchema.extend({
  broadcast: z.boolean(),
  consumeType: z.string(),
  consumeFromWhere: z.string(),
  joinedMs: z.number(),
  subscriptions: z.array(subscriptionSchema),
});

export const topicModeSchema = z.object({
  topic: z.string(),
  mode: z.enum(["PULL", "POP"]),
  popShareQueueNum: z
    .number()
    .describe("In POP mode, how many other members' queues a member also reads. 0 or less: all"),
});

export const describeGroupCall = defineCall({
  code: 28021,
  name: "groups.describe",
  access: "read",
  input: z.object({ group: z.string() }),
  output: z.object({
    nowMs: z.number(),
    /** Null when this broker knows nothing of the group. */
    summary: groupSummarySchema.nullable(),
    queues: z.array(groupQueueSchema),
    members: z.array(memberSchema),
    skips: z.array(skipSchema).optional(),
    retryLimit: retryLimitSchema.optional(),
    forbidden: z.array(z.object({ topic: z.string() })).optional(),
    /** For the topics that it reads or has a mode for. Absent where the broker has no modes. */
    modes: z.array(topicModeSchema).optional(),
    /** The filters that the group has pulled with in the last hour, newest first, or else the last that it announced. */
    recentSubscriptions: z.array(subscriptionSchema),
  }),
});

export const resetOffsetsCall = defineCall({
  code: 28022,
  name: "groups.reset",
  access: "write",
  input: z.object({
    group: z.string(),
    queues: z.array(resetTargetSchema),
  }),
  output: z.object({
    queues: z.array(
      resetEffectSchema.partial().extend({
        topic: z.string(),
        queueId: z.number(),
        clientId: z.string().nullable(),
        before: z.number().nullable(),
        after: z.number(),
      }),
    ),
  }),
});

export const searchOffsetsCall = defineCall({
  code: 28023,
  name: "topics.offsetsAt",
  access: "read",
  input: z.object({ topic: z.string(), timestampMs: z.number() }),
  output: z.object({
    /** For each queue, its first message at or after the time, or its end. */
    queues: z.array(
      z.object({ queueId: z.number(), offset: z.number(), minOffset: z.number(), maxOffset: z.number() }),
    ),
  }),
});

export const protectGroupCall = defineCall({
  code: 28735,
  name: "groups.protect",
  access: "write",
  input: z.object({ group: z.string(), isProtected: z.boolean() }),
  output: z.object({}),
});
