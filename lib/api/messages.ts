import { z } from "zod";
import { CHARSETS } from "../messages/charsets";
import { brokerName, clusterListOf, pageQuery, queryFlag, sentence } from "./common";
import { defineRoute } from "./define";
import { consoleFilterMistakeSchema, messageFilterSchema, messageSchema, propertiesSchema } from "./message-schema";
import { topicParams } from "./topics";

export const STARTS = ["newest", "oldest", "time", "offset"] as const;
export const EXPORT_FORMATS = ["jsonl", "csv"] as const;
export const BODY_ENCODINGS = [...CHARSETS, "base64"] as const;
export const MAX_DELAY_LEVEL = 18;

const wholeNumber = z.coerce.number<number | string>().int().min(0);

const scopeShape = {
  broker: brokerName.optional(),
  queue: wholeNumber.optional().describe("Without it, all queues are merged by store time"),
  ...messageFilterSchema.shape,
};

/** Which messages of a topic, from where. A saved query holds one of these. */
export const selectionSchema = z.object({
  from: z.enum(STARTS).optional().describe("`newest`, the default, reads backwards and the others forwards"),
  time: wholeNumber.optional().describe("Leaves out messages stored before it, in ms since the epoch"),
  offset: wholeNumber.optional().describe("Leaves out the queue offsets below it"),
  endTime: wholeNumber.optional().describe("Leaves out messages stored at or after it"),
  ...scopeShape,
});
export type Selection = z.infer<typeof selectionSchema>;

export const startOf = ({ from, time, offset }: Selection): (typeof STARTS)[number] =>
  from ?? (time !== undefined ? "time" : offset !== undefined ? "offset" : "newest");

const filterMistakes = z.array(consoleFilterMistakeSchema).describe("Parts of the filter that are probably mistakes");

export const leftOutWarning = sentence.optional().describe("Set if messages were left out because they cannot be read");

export const messagePageQuery = selectionSchema.extend({
  ...pageQuery(),
  reverse: queryFlag.optional().describe("Read the other way from the cursor or the start, nearest first"),
});

export const messagePageSchema = clusterListOf(messageSchema).extend({
  scanned: z.number().describe("How many messages this request has looked at"),
  remaining: z.number().describe("How many it has yet to look at"),
  startCursor: z.string().describe("Where this page begins. With `reverse`, it gives the page before"),
  behind: z.number().describe("How many messages, matching or not, lie on the other side of `startCursor`"),
  filterMistakes,
  warning: leftOutWarning,
});
export type MessagePage = z.infer<typeof messagePageSchema>;

export const listMessages = defineRoute({
  id: "message.list",
  method: "GET",
  path: "/topics/{topic}/messages",
  role: "viewer",
  resource: { topics: ["params.topic"] },
  content: "messages",
  summary: "A page of messages. A filter gets two seconds, so a page may be short and still have a cursor",
  params: topicParams,
  query: messagePageQuery,
  response: messagePageSchema,
});

export const scanMessages = defineRoute({
  id: "message.scan",
  method: "GET",
  path: "/topics/{topic}/scan",
  role: "viewer",
  resource: { topics: ["params.topic"] },
  content: "messages",
  summary: "The same page as a stream, with no time limit. Each line has new matches and a cursor to resume from",
  params: topicParams,
  query: messagePageQuery,
  stream: messagePageSchema,
});

export const tailMessages = defineRoute({
  id: "message.tail",
  method: "GET",
  path: "/topics/{topic}/tail",
  role: "viewer",
  resource: { topics: ["params.topic"] },
  content: "messages",
  summary: "The newest messages, then new ones twice a second, newest first within a line",
  params: topicParams,
  query: z.object({ ...scopeShape, ...pageQuery(50, 200) }),
  stream: clusterListOf(messageSchema).extend({
    skipped: z.number().describe("New matches that are not shown, because a line has at most `limit` messages"),
    unchecked: z.number().describe("New messages that came too fast for the filter to look at"),
    filterMistakes,
  }),
});

export const exportMessages = defineRoute({
  id: "message.export",
  method: "GET",
  path: "/topics/{topic}/export",
  role: "viewer",
  resource: { topics: ["params.topic"] },
  content: "messages",
  summary: "Download every match, with its body, as JSON Lines or CSV",
  params: topicParams,
  query: selectionSchema.extend({
    format: z.enum(EXPORT_FORMATS).default("jsonl"),
    limit: z.coerce.number().int().min(1).optional(),
  }),
  produces: "application/octet-stream",
});

export const newMessageSchema = z.strictObject({
  body: z.string().min(1, "cannot be empty"),
  bodyEncoding: z
    .enum([...BODY_ENCODINGS, "schema"])
    .default("utf8")
    .describe("The charset to store the text in; base64; or `schema`, to encode JSON with the topic's schema"),
  tag: z.string().trim().optional(),
  keys: z
    .array(
      z
        .string()
        .trim()
        .min(1)
        .regex(/^[^ ]*$/, "cannot hold a space, which separates keys"),
    )
    .default([]),
  properties: propertiesSchema.optional(),
  delayLevel: z.number().int().min(1).max(MAX_DELAY_LEVEL).optional(),
  deliverAt: z.number().int().min(0).optional().describe("Needs a Gantry broker"),
  broker: brokerName.optional(),
  queueId: z.number().int().min(0).optional(),
});

export const sendMessage = defineRoute({
  id: "message.send",
  method: "POST",
  path: "/topics/{topic}/messages",
  role: "operator",
  resource: { topics: ["params.topic"] },
  content: "none",
  summary: "Send a message",
  params: topicParams,
  maxBodyBytes: 12 * 1024 * 1024,
  body: newMessageSchema,
  response: z.object({
    brokerName: z.string(),
    queueId: z.number(),
    queueOffset: z.number().describe("For a delayed message, its place in the queue where it waits"),
    offsetMsgId: z.string(),
    uniqueKey: z.string(),
    status: z.enum(["SEND_OK", "FLUSH_DISK_TIMEOUT", "SLAVE_NOT_AVAILABLE", "FLUSH_SLAVE_TIMEOUT"]),
  }),
});

export const messageId = z
  .string()
  .trim()
  .regex(/^[\da-f]{16,128}$/i, "is not a message id");
const messageParams = z.object({ id: messageId.describe("An offset message id, or a unique key") });

export const fullMessageSchema = messageSchema.extend({
  body: z.string().describe("After decompression. Text if it is valid in its topic's charset, otherwise base64"),
  bodyEncoding: z.enum(BODY_ENCODINGS),
  bodyBase64: z.string().optional().describe("The same bytes, if `body` is text in another charset than UTF-8"),
  bodyBytes: z.number(),
  bodyTruncated: z.boolean().describe("Only the first MiB is here; the download has it all"),
  bodyError: sentence
    .nullable()
    .describe("Why it could not be decompressed, and `body` has the stored bytes; or why a mask withholds it"),
  decoded: z.unknown().optional().describe("The body as its topic's schema reads it. A 64-bit number is a string"),
  protobufFields: z.unknown().optional().describe("By number, if no schema read the body and it can be Protobuf"),
});
export type FullMessage = z.infer<typeof fullMessageSchema>;

export const getMessage = defineRoute({
  id: "message.get",
  method: "GET",
  path: "/messages/{id}",
  role: "viewer",
  resource: "filtered",
  content: "messages",
  summary: "One message in full",
  params: messageParams,
  query: z.object({ broker: brokerName.optional() }),
  response: fullMessageSchema,
});

export const downloadBody = defineRoute({
  id: "message.download",
  method: "GET",
  path: "/messages/{id}/body",
  role: "viewer",
  resource: "filtered",
  content: "messages",
  summary: "The body, byte for byte as the application sent it",
  params: messageParams,
  query: z.object({
    broker: brokerName.optional(),
    stored: queryFlag.optional().describe("Leave it compressed, as it is in the log"),
  }),
  produces: "application/octet-stream",
});

const charsetSchema = z.object({ charset: z.enum(CHARSETS) });

export const getTopicCharset = defineRoute({
  id: "topic.charset",
  method: "GET",
  path: "/topics/{topic}/charset",
  role: "viewer",
  resource: { topics: ["params.topic"] },
  content: "none",
  summary: "The charset in which the console reads a topic's bodies",
  params: topicParams,
  response: charsetSchema,
});

export const setTopicCharset = defineRoute({
  id: "topic.setCharset",
  method: "PUT",
  path: "/topics/{topic}/charset",
  role: "operator",
  resource: { topics: ["params.topic"] },
  content: "raw",
  summary: "Choose the charset for lists, text filters and exports. The stored bytes do not change",
  params: topicParams,
  body: charsetSchema,
  response: charsetSchema,
});
