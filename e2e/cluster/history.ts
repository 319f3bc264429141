// What clients saw during a failover test, and the promises that it must keep.

export interface Placed {
  queueId: number;
  queueOffset: number;
  value: string;
}

export interface Acknowledged extends Placed {
  broker: string;
  logOffset: number;
  sentAtMs: number;
  answeredAtMs: number;
}

export interface History {
  acknowledged: Acknowledged[];
  /** Every message that any broker gave a consumer at any time. */
  read: Placed[];
  /** Each broker's queues once all is quiet. */
  final: Placed[][];
}

const placeOf = ({ queueId, queueOffset }: Placed) => `queue ${queueId} offset ${queueOffset}`;

function lost(seen: Placed[], final: Placed[][], verb: string): string[] {
  return final.flatMap((messages, index) => {
    const values = new Map(messages.map((message) => [placeOf(message), message.value]));
    const missing = seen.filter((message) => values.get(placeOf(message)) !== message.value);
    return missing.map(
      (message) => `lost: ${message.value} was ${verb} at ${placeOf(message)}, and broker ${index} lacks it`,
    );
  });
}

function offsetsWithTwoValues({ acknowledged, read, final }: History): string[] {
  const values = new Map<string, string>();
  return [acknowledged, read, ...final].flat().flatMap((message) => {
    const first = values.get(placeOf(message)) ?? message.value;
    values.set(placeOf(message), first);
    return first === message.value ? [] : [`two values: ${placeOf(message)} held ${first} and ${message.value}`];
  });
}

/**
 * With one leader at a time, a send made after another was answered lies later in the log. A deposed leader
 * that still acknowledged would write on from its own end, which the new leader has passed or will reuse.
 */
function overlappingLeaders(acknowledged: Acknowledged[]): string[] {
  const faults: string[] = [];
  const inLogOrder = acknowledged.toSorted((left, right) => left.logOffset - right.logOffset);
  let lastSent = inLogOrder[0];
  for (const [index, send] of inLogOrder.entries()) {
    const before = inLogOrder[index - 1];
    if (before?.logOffset === send.logOffset) {
      faults.push(`two leaders: ${before.broker} and ${send.broker} both acknowledged log offset ${send.logOffset}`);
    } else if (lastSent.sentAtMs > send.answeredAtMs) {
      faults.push(
        `two leaders: ${lastSent.broker} acknowledged ${lastSent.value} after ${send.broker} had moved past it`,
      );
    }
    if (send.sentAtMs > lastSent.sentAtMs) lastSent = send;
  }
  return faults;
}

/** Every broken promise, as a sentence. */
export function checkHistory(history: History): string[] {
  return [
    ...lost(history.acknowledged, history.final, "acknowledged"),
    ...lost(history.read, history.final, "read"),
    ...offsetsWithTwoValues(history),
    ...overlappingLeaders(history.acknowledged),
  ];
}
