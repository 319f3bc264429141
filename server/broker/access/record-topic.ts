import { Property } from "@/server/message/properties";
import type { StoredMessage } from "@/server/message/stored-message";
import { isHoldingTopic } from "./principal";

/** The topic whose rights govern a record. A delayed or half message belongs to the topic that it is bound for. */
export function governingTopicOf(message: StoredMessage): string {
  return (isHoldingTopic(message.topic) && message.properties.get(Property.REAL_TOPIC)) || message.topic;
}
