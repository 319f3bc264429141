interface QueuePlace {
  brokerName: string;
  topic: string;
  queueId: number;
  clientId?: string | null;
}

/** Names one of a group's queues in a cluster. In a broadcast group, each member has its own place in each queue. */
export function queueKey({ brokerName, topic, queueId, clientId }: QueuePlace): string {
  return [brokerName, topic, queueId, ...(clientId ? [clientId] : [])].join("/");
}
