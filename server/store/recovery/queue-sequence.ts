import { join } from "node:path";
import { z } from "zod";
import { parseRocketmqJson } from "@/server/base/rocketmq-json";
import { MIN_RECORD_BYTES } from "@/server/message/record-layout";
import type { RecordView } from "@/server/message/record-view";
import type { StoreContext } from "../context";
import { readWholeFile } from "../disk/files";
import type { QueueName } from "../queue/entry-place";
import { entryOnDisk, queueKey } from "./queue-files";
import type { Survey } from "./survey";

interface QueueGeneration extends QueueName {
  nextOffset: number;
  firstLogOffset: number;
  lastLogEnd: number;
}

/** A queue's offsets went back, so its topic was deleted somewhere between these log offsets. */
interface Restart {
  after: number;
  before: number;
}

/** `bad` is a record whose own queue offset is wrong. `after-loss` is a sound record whose predecessors are missing. */
type SequenceResult = "sound" | "bad" | "after-loss";

/** Topics that a broker writes to without listing them. */
const SYSTEM_TOPIC = /^(SCHEDULE_TOPIC_XXXX|RMQ_SYS_|rmq_sys_|TRANS_CHECK_MAX_TIME_TOPIC|GANTRY_|gantry_)/;
const topicsFile = z.object({ topicConfigTable: z.custom<object>((table) => typeof table === "object" && table) });

/**
 * Follows each queue's offsets through the whole log. A queue starts a new generation when its topic is deleted and
 * made again, and this finds where. It is also the only check on the head of a record that has no record checksum.
 */
export class QueueSequence {
  /** By queue: its records before this log offset belong to an earlier generation. */
  readonly generationStarts = new Map<string, number>();
  readonly deletions: Map<string, number>;
  /** Records are known to be missing from the log, so offsets may be skipped. */
  hasGaps = false;
  private readonly generations = new Map<string, Map<number, QueueGeneration>>();
  private readonly lastRestarts = new Map<string, Restart>();

  constructor(
    private readonly context: StoreContext,
    private readonly survey: Survey,
  ) {
    this.deletions = new Map(survey.savedState?.deletions);
  }

  follow(record: RecordView, topic: string): SequenceResult {
    const { queueId, queueOffset, logOffset } = record;
    if (logOffset < (this.deletions.get(topic) ?? 0)) return "sound";
    let queues = this.generations.get(topic);
    if (!queues) this.generations.set(topic, (queues = new Map<number, QueueGeneration>()));
    const generation = queues.get(queueId);
    const verdict =
      generation?.nextOffset === queueOffset ? "sound" : this.judge(record, { topic, queueId }, generation);
    if (verdict === "bad") return verdict;
    if (generation && queueOffset < generation.nextOffset) {
      this.generationStarts.set(queueKey(generation), logOffset);
      const after = Math.max(generation.lastLogEnd, this.lastRestarts.get(topic)?.after ?? 0);
      this.lastRestarts.set(topic, { after, before: logOffset });
      generation.firstLogOffset = logOffset;
    }
    const [nextOffset, lastLogEnd] = [queueOffset + 1, logOffset + record.sizeBytes];
    if (!generation) queues.set(queueId, { topic, queueId, nextOffset, firstLogOffset: logOffset, lastLogEnd });
    else [generation.nextOffset, generation.lastLogEnd] = [nextOffset, lastLogEnd];
    return verdict;
  }

  /** RocketMQ records a deletion only by removing the topic's folder and its line in topics.json. Returns those topics. */
  findDeletedTopics(): string[] {
    const { disk, paths } = this.context;
    const listed = this.survey.state ? null : this.listedTopics();
    const deleted: string[] = [];
    for (const [topic, queues] of this.generations) {
      for (const generation of queues.values()) {
        if (this.isOutlived(generation)) this.generationStarts.set(queueKey(generation), generation.lastLogEnd);
      }
      if (!listed || listed.has(topic) || SYSTEM_TOPIC.test(topic) || disk.stat(join(paths.queues, topic))) continue;
      const lastLogEnd = [...queues.values()].reduce((end, generation) => Math.max(end, generation.lastLogEnd), 0);
      this.deletions.set(topic, lastLogEnd);
      deleted.push(topic);
    }
    return deleted;
  }

  /** Whether a queue that has had no message since its topic was made again is of the earlier topic. */
  private isOutlived({ topic, queueId, firstLogOffset, lastLogEnd }: QueueGeneration): boolean {
    const { disk, paths } = this.context;
    const restart = this.lastRestarts.get(topic);
    if (!restart || lastLogEnd > restart.before || disk.stat(paths.queue(topic, queueId))) return false;
    // One that began later may be of the new topic. Its folder's absence tells only if the other queues have theirs.
    return firstLogOffset < restart.after || disk.stat(join(paths.queues, topic)) !== null;
  }

  private judge(record: RecordView, queue: QueueName, generation: QueueGeneration | undefined): SequenceResult {
    const { queueOffset, logOffset } = record;
    if (record.hasChecksum || logOffset < (this.survey.savedState?.repairedBeforeLogOffset ?? 0)) return "sound";
    const isListedAt = (at: number) => {
      const entry = entryOnDisk(this.context, queue, at);
      return entry.logOffset === logOffset && entry.sizeBytes === record.sizeBytes && !entry.isLost;
    };
    const skipped = queueOffset - (generation?.nextOffset ?? 0);
    if (isListedAt(queueOffset)) return generation && queueOffset > 0 && !this.hasGaps ? "after-loss" : "sound";
    if (isListedAt(generation?.nextOffset ?? 0)) return "bad";
    if (queueOffset === 0 || (!generation && this.survey.minLogOffset > 0)) return "sound";
    const couldBeLost = skipped > 0 && skipped * MIN_RECORD_BYTES <= logOffset - (generation?.lastLogEnd ?? 0);
    return this.hasGaps && couldBeLost ? "sound" : "bad";
  }

  /** Null when there is any doubt, since unreadable metadata must never hide a message. */
  private listedTopics(): Set<string> | null {
    const { disk, paths } = this.context;
    if (disk.list(paths.queues).length === 0) return null;
    try {
      const text = readWholeFile(disk, join(paths.root, "config", "topics.json"))?.toString() ?? "";
      const table = topicsFile.parse(parseRocketmqJson(text)).topicConfigTable;
      const topics = new Set(table instanceof Map ? (table.keys() as Iterable<string>) : Object.keys(table));
      return topics.size > 0 ? topics : null;
    } catch {
      return null;
    }
  }
}
