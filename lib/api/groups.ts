import { z } from "zod";
import {
  filterMistakeSchema,
  groupQueueSchema,
  MAX_RETRY_STEPS,
  memberSchema,
  stuckQueueSchema,
  subscriptionSchema,
  topicModeSchema,
} from "../broker-calls/groups";
import { retryLimitSchema, skipSchema } from "../broker-calls/progress";
import { producerReportSchema } from "../broker-calls/topics";
import {
  brokerName,
  brokerResultsSchema,
  clusterListOf,
  groupName,
  ownersSchema,
  pageQuery,
  queryFlag,
  topicName,
  unreachableSchema,
} from "./common";
import { defineRoute } from "./define";
import { recordSummarySchema } from "./message-schema";

/** The retry topic's name is the group's with a prefix, and RocketMQ 4's clients read no topic over 127 characters. */
export const MAX_GROUP_LENGTH = 120;
export const MAX_SHARED_MEMBERS = 10_000;
export const GROUP_STATES = ["stuck", "paused", "offline", "behind", "active"] as const;

/** The broker checks the figures. */
const retryDelaysSchema = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.literal("list"),
    delaysMs: z.array(z.int()).min(1).max(MAX_RETRY_STEPS).describe("Before each retry. The last one is repeated"),
  }),
  z.strictObject({ type: z.literal("exponential"), initialMs: z.int(), maxMs: z.int(), multiplier: z.int() }),
]);
export type GroupRetryDelays = z.infer<typeof retryDelaysSchema>;

export const groupSettingsSchema = z.object({
  paused: z.boolean().describe("The broker refuses the group's pulls"),
  protected: z
    .boolean()
    .optional()
    .describe("No cleanup deletes what it has not read. Turning it on needs the whole cluster's scope"),
  retryMaxTimes: z.number().int().min(0).max(10_000).describe("Retries before a message is dead-lettered"),
  retryQueueNums: z.number().int().min(0).max(1024),
  broadcastAllowed: z.boolean(),
  orderly: z.boolean().optional().describe("gRPC consumers get each queue in order, one message at a time"),
  retryDelays: retryDelaysSchema
    .nullish()
    .describe("RocketMQ 5's `groupRetryPolicy`. Null sets the default delays again"),
  consumeTimeoutMinutes: z.int().nullish().describe("How long a gRPC push consumer may keep a message. Null unsets it"),
});
export type GroupSettings = z.infer<typeof groupSettingsSchema>;

export const groupSchema = z.object({
  group: z.string(),
  owners: ownersSchema,
  brokers: z.array(z.string()),
  state: z
    .enum(GROUP_STATES)
    .describe("`behind`: it has members, and its oldest unread message is over a minute old, or cannot be read"),
  system: z.boolean(),
  protected: z.boolean().optional().describe("On at least one broker. Absent on Apache RocketMQ"),
  broadcast: z.boolean(),
  memberCount: z.number(),
  topics: z.array(z.string()),
  lag: z
    .number()
    .nullable()
    .describe("Retained messages that it has not finished. Null for a broadcast group on Apache RocketMQ"),
  stranded: z.number().describe("The part of the lag that lies in queues beyond a topic's read queues"),
  strandedTopics: z.array(z.string()),
  unreadableTopics: z.array(z.string()).describe("Topics with lag whose permission allows no reads"),
  oldestUnreadAt: z.number().nullable(),
  messagesPerSecond: z.number(),
  lagPerSecond: z.number().nullable().describe("How fast the lag grew over the last three minutes"),
  catchUpMs: z
    .number()
    .nullable()
    .describe("The time until the lag is 0, at that rate. Null if the lag is not shrinking"),
  inFlight: z.number().optional().describe("Popped and not yet acknowledged"),
  deadLetters: z.number(),
  lastDeadLetterAt: z.number().nullable(),
  stuckQueues: z.array(z.object({ brokerName: z.string(), ...stuckQueueSchema.shape })),
  disagreeingTopics: z.array(z.string()).describe("Topics that the members subscribe to in different ways"),
  duplicateClientIds: z.array(z.string()),
  filterMistakes: z.array(filterMistakeSchema),
});
export type Group = z.infer<typeof groupSchema>;

const queueSchema = groupQueueSchema.extend({
  brokerName: z.string(),
  waitingOn: recordSummarySchema
    .nullable()
    .describe("The oldest unread message, for the 32 queues that have waited longest"),
});
export type GroupQueue = z.infer<typeof queueSchema>;

const groupMemberSchema = memberSchema.extend({ lastSeenMs: z.number().nullable(), joinedMs: z.number().nullable() });
export type Member = z.infer<typeof groupMemberSchema>;

const brokerSettingsSchema = z.array(groupSettingsSchema.extend({ brokerName: z.string() }));

const groupDetailSchema = groupSchema.extend({
  settings: brokerSettingsSchema,
  forbidden: z
    .array(z.object({ topic: z.string(), brokerName: z.string() }))
    .optional()
    .describe("The topics that a broker forbids this group to pull"),
  queues: z.array(queueSchema),
  members: z.array(groupMemberSchema),
  subscriptions: z.array(subscriptionSchema),
  skips: z
    .array(skipSchema.extend({ brokerName: z.string() }))
    .optional()
    .describe("Messages that the group went past without getting them, newest first. Absent on Apache RocketMQ"),
  retryLimit: retryLimitSchema,
  modes: z
    .array(topicModeSchema.extend({ brokerName: z.string() }))
    .optional()
    .describe("How consumers that ask the broker for their queues read each topic. Absent on RocketMQ 4"),
  omitsInFlight: z
    .boolean()
    .optional()
    .describe("It pops on Apache RocketMQ, whose lag leaves out messages that are handed out but not acknowledged"),
  unreachable: z.array(unreachableSchema),
});
export type GroupDetail = z.infer<typeof groupDetailSchema>;

const producerSchema = producerReportSchema.extend({ brokers: z.array(z.string()) });
export type Producer = z.infer<typeof producerSchema>;

export const groupParams = z.object({ group: groupName });
const brokers = z.array(brokerName).optional().describe("Default: all");

export const listGroups = defineRoute({
  id: "group.list",
  method: "GET",
  path: "/groups",
  role: "viewer",
  resource: "filtered",
  content: "excerpts",
  summary: "List consumer groups with their lag",
  query: z.object({
    ...pageQuery(1000, 20_000),
    system: queryFlag.default(false).describe("Include RocketMQ's built-in groups"),
    settings: queryFlag.default(false).describe("Include each group's settings on each broker"),
  }),
  response: clusterListOf(groupSchema.extend({ settings: brokerSettingsSchema.optional() })),
});

export const getGroup = defineRoute({
  id: "group.get",
  method: "GET",
  path: "/groups/{group}",
  role: "viewer",
  resource: { groups: ["params.group"] },
  content: "excerpts",
  summary: "A group's queues, members, subscriptions and settings",
  params: groupParams,
  response: groupDetailSchema,
});

export const createGroup = defineRoute({
  id: "group.create",
  method: "POST",
  path: "/groups",
  role: "operator",
  resource: { groups: ["body.group"] },
  content: "none",
  summary: "Create a consumer group",
  body: z.strictObject({ group: groupName.max(MAX_GROUP_LENGTH), ...groupSettingsSchema.partial().shape, brokers }),
  response: brokerResultsSchema,
});

export const updateGroup = defineRoute({
  id: "group.update",
  method: "PATCH",
  path: "/groups/{group}",
  role: "operator",
  resource: { groups: ["params.group"] },
  content: "none",
  summary: "Configure, pause or resume a group",
  params: groupParams,
  body: z.strictObject({ ...groupSettingsSchema.partial().shape, brokers }),
  response: brokerResultsSchema,
});

export const setGroupMode = defineRoute({
  id: "group.setMode",
  method: "PUT",
  path: "/groups/{group}/modes/{topic}",
  role: "operator",
  resource: { groups: ["params.group"], topics: ["params.topic"] },
  content: "none",
  summary: "Make the consumers that ask the broker for their queues pull or pop a topic",
  params: groupParams.extend({ topic: topicName }),
  body: z.strictObject({
    mode: topicModeSchema.shape.mode,
    popShareQueueNum: topicModeSchema.shape.popShareQueueNum.int().min(0).max(MAX_SHARED_MEMBERS).default(0),
    brokers: brokers.describe("Default: all that have the topic"),
  }),
  response: brokerResultsSchema,
});

export const deleteGroup = defineRoute({
  id: "group.delete",
  method: "DELETE",
  path: "/groups/{group}",
  role: "operator",
  resource: { groups: ["params.group"] },
  content: "none",
  summary: "Delete a group with its offsets, retries and dead letters",
  params: groupParams,
  query: z.object({ broker: brokers }),
  response: brokerResultsSchema,
});

export const listProducers = defineRoute({
  id: "producer.list",
  method: "GET",
  path: "/producers",
  role: "viewer",
  resource: "filtered",
  content: "none",
  summary: "List the clients that have sent since their broker started, and the connected producers that have not",
  query: z.object(pageQuery(1000, 20_000)),
  response: clusterListOf(producerSchema).extend({
    unlisted: z.array(z.string()).describe("The brokers that cannot list their producers: RocketMQ before 4.9.4"),
  }),
});
