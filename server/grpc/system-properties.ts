import { MESSAGE_GROUP_PROPERTY } from "@/server/broker/invisible/collect";
import { Property } from "@/server/message/properties";

/** Where RocketMQ 5 stores the fields that a record has no place for. */
export const Field = {
  MESSAGE_GROUP: MESSAGE_GROUP_PROPERTY,
  BORN_HOST: "__BORNHOST",
  TRACE_CONTEXT: "TRACE_CONTEXT",
} as const;

const RESERVED_BY_ROCKETMQ = `TRACE_ON MSG_REGION MIN_OFFSET MAX_OFFSET BUYER_ID TRANSFER_FLAG CORRECTION_FLAG MQ2_FLAG
  CONSUME_START_TIME POP_CK POP_CK_OFFSET 1ST_POP_TIME DUP_INFO EXTEND_UNIQ_INFO INSTANCE_ID CORRELATION_ID
  REPLY_TO_CLIENT TTL ARRIVE_TIME PUSH_REPLY_TIME MSG_TYPE INNER_MULTI_QUEUE_OFFSET TIMER_ENQUEUE_MS TIMER_DEQUEUE_MS
  TIMER_ROLL_TIMES TIMER_OUT_MS TIMER_DEL_UNIQKEY TIMER_DELAY_LEVEL BORN_TIMESTAMP DLQ_ORIGIN_TOPIC
  DLQ_ORIGIN_MESSAGE_ID`.split(/\s+/);

const SYSTEM_NAMES = new Set([...Object.values(Property), ...Object.values(Field), ...RESERVED_BY_ROCKETMQ]);

/** A producer may not set it, and a consumer does not get it among the user's properties. */
export const isSystemProperty = (name: string): boolean => SYSTEM_NAMES.has(name) || name.startsWith("GANTRY_");
