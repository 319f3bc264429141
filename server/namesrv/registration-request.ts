/** REGISTER_BROKER, both ways. */
import { crc32, inflateSync } from "node:zlib";
import { stringifyRocketmqJson } from "@/server/base/rocketmq-json";
import {
  badRequest,
  dataVersionSchema,
  decodeBody,
  MAX_FRAME_BYTES,
  registerBrokerSchema,
  RequestCode,
  topicConfigSchema,
  type Command,
  type OutgoingCommand,
} from "@/server/protocol";
import type { Registration } from "./route-table";

type Topics = Pick<Registration, "dataVersion" | "topics">;

const bodyCrc32 = (body: Buffer) => crc32(body) & 0x7fffffff;

/** RocketMQ's name server ignores the two fields that start with "gantry". */
export function encodeRegistration(registration: Registration): OutgoingCommand {
  const { dataVersion, topics, isComplete, epoch, ...identity } = registration;
  const topicConfigTable = new Map(Array.from(topics, (topic) => [topic.topicName, topic]));
  const topicConfigSerializeWrapper = { dataVersion, topicConfigTable };
  const body = Buffer.from(stringifyRocketmqJson({ filterServerList: [], topicConfigSerializeWrapper }));
  const fields = {
    ...identity,
    compressed: false,
    bodyCrc32: bodyCrc32(body),
    gantryComplete: isComplete,
    gantryEpoch: epoch,
  };
  return { code: RequestCode.REGISTER_BROKER, fields, body };
}

export function decodeRegistration({ fields, body }: Command): Registration {
  const expectedCrc = fields.integer("bodyCrc32", 0);
  if (expectedCrc !== 0 && expectedCrc !== bodyCrc32(body)) throw badRequest("crc32 not match");
  return {
    clusterName: fields.string("clusterName"),
    brokerName: fields.string("brokerName"),
    brokerId: fields.integer("brokerId"),
    brokerAddr: fields.string("brokerAddr"),
    haServerAddr: fields.string("haServerAddr", ""),
    isComplete: fields.boolean("gantryComplete"),
    epoch: fields.has("gantryEpoch") ? fields.integer("gantryEpoch") : undefined,
    ...(fields.boolean("compressed") ? decodeCompressed(body) : decodePlain(body)),
  };
}

function decodePlain(body: Buffer): Topics {
  if (body.length === 0) return { dataVersion: { counter: 0, timestamp: 0 }, topics: [] };
  const { dataVersion, topicConfigTable } = decodeBody(registerBrokerSchema, body).topicConfigSerializeWrapper;
  return { dataVersion, topics: [...topicConfigTable.values()] };
}

/**
 * `compressedRegister=true`. Deflated: 4 length, data version as JSON | 4 topic count |
 * for each topic 4 length, "name readQueues writeQueues perm filterType".
 */
function decodeCompressed(body: Buffer): Topics {
  try {
    const bytes = inflateSync(body, { maxOutputLength: MAX_FRAME_BYTES });
    let at = 0;
    const readCount = () => bytes.readUInt32BE((at += 4) - 4);
    const readSized = () => {
      const length = readCount();
      return bytes.subarray(at, (at += length));
    };
    const dataVersion = decodeBody(dataVersionSchema, readSized());
    const topics = [];
    for (let left = readCount(); left > 0; left--) {
      const [topicName, ...numbers] = readSized().toString().split(" ");
      const [readQueueNums, writeQueueNums, perm] = numbers.map(Number);
      topics.push(topicConfigSchema.parse({ topicName, readQueueNums, writeQueueNums, perm }));
    }
    return { dataVersion, topics };
  } catch {
    throw badRequest("The compressed list of topics is damaged, or over 16 MiB when unpacked");
  }
}
