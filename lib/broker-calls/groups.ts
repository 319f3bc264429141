import { z } from "zod";
import { counterSchema } from "./broker";
import { defineCall } from "./define";
import { clientSchema } from "./topics";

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
});

export const filterMistakeSchema = z.object({
  topic: z.string(),
  expression: z.string(),
  kind: z.string(),
  message: z.string(),
  position: z.number(),
  length: z.number(),
  droppedCount: z.number(),
  example: z.object({ property: z.string(), value: z.string() }).optional(),
});

export const groupSummarySchema = z.object({
  group: z.string(),
  /** Null for a group that has offsets or members but no configuration. */
  config: groupConfigSchema.nullable(),
  system: z.boolean(),
  broadcast: z.boolean(),
  memberCount: z.number(),
  /** Retained messages not yet committed, retries included. For a broadcast group, its slowest member's. */
  lag: z.number(),
  oldestUnreadStoreTimestamp: z.number().nullable(),
  /** Received over gRPC and not yet acknowledged. Absent for a group that has no such members or messages. */
  inFlight: z.number().optional(),
  topics: z.array(
    z.object({
      topic: z.string(),
      lag: z.number(),
      oldestUnreadStoreTimestamp: z.number().nullable(),
      /** The sum of the committed offsets: its growth is the group's real progress. */
      committedTotal: z.number(),
      out: counterSchema,
    }),
  ),
  /** Queues with unread messages whose offset has stood still for half a minute although the group has members. */
  stuckQueues: z.array(
    z.object({ topic: z.string(), queueId: z.number(), queueOffset: z.number(), sinceMs: z.number() }),
  ),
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
  /** Finished, but still part of the lag, since the offset cannot pass an earlier message. */
  acknowledged: z.number(),
  /** Of the message that the offset stands at. */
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
  lag: z.number(),
  /** The message that the queue is waiting on. */
  oldestUnread: z.object({ queueOffset: z.number(), storeTimestamp: z.number() }).nullable(),
  owner: z.string().nullable(),
  lockedBy: z.string().nullable(),
  /** Only while a gRPC consumer has unacknowledged messages of this queue. */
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
    /** The filters that the group has pulled with in the last hour, newest first, even if it is now offline. */
    recentSubscriptions: z.array(subscriptionSchema),
  }),
});

export const resetOffsetsCall = defineCall({
  code: 28022,
  name: "groups.reset",
  access: "write",
  input: z.object({
    group: z.string(),
    /** An offset outside the queue's range moves to its nearest end. `clientId` picks one broadcast member. */
    queues: z.array(
      z.object({
        topic: z.string(),
        queueId: z.number().int(),
        offset: z.number().int(),
        clientId: z.string().nullish(),
      }),
    ),
  }),
  output: z.object({
    queues: z.array(
      z.object({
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
    /** For each readable queue, its first message at or after the time, or its end. */
    queues: z.array(
      z.object({ queueId: z.number(), offset: z.number(), minOffset: z.number(), maxOffset: z.number() }),
    ),
  }),
});
