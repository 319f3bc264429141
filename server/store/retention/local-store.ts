import type { StoreEngine } from "../engine";
import { readTableFiles } from "../files/store-image";
import type { Checkpointer } from "../recovery/checkpointer";
import type { LocalStore, StoreReads } from "../store";
import type { Retention } from "./retention";

/** What an archive may know of the store under it, and do to it. */
export function localStore(
  engine: StoreEngine,
  checkpointer: Checkpointer,
  retention: Retention,
  reads: StoreReads,
): LocalStore {
  const { context, log, dispatcher, table, queueWriter } = engine;
  return {
    reads,
    minLogOffset: () => log.minOffset,
    deletedBefore: (topic) => table.topics.get(topic)?.deletedBefore ?? 0,
    keepDeletionsOf: (topics) => void (table.keptDeletions = new Set(topics)),
    settledLogOffset() {
      const settled = Math.min(log.flushedOffset, dispatcher.visibleOffset);
      for (const topic of table.topics.values()) if (topic.isBeingDeleted || topic.deletedBefore > settled) return null;
      return settled;
    },
    async saveSyncedOffset() {
      if (!context.health.canChangeFiles) return;
      // The older offset is still true, and a full or failing disk must not hold up the uploads that would relieve it.
      await log.bounds.save({ minLogOffset: log.minOffset, syncedLogOffset: log.flushedOffset }).catch(() => {});
    },
    queueStarts: () =>
      [...table.all()]
        .filter((queue) => queue.minOffset < queue.endOffset)
        .map(({ topic, queueId, firstLogOffset }) => ({ topic, queueId, firstLogOffset })),
    async continueQueues(ends) {
      const missing = ends.filter(({ topic, queueId }) => !table.find(topic, queueId));
      if (missing.length === 0 || !context.health.canChangeFiles) return;
      const queues = missing.map(({ topic, queueId, endOffset, lastLogEnd }) =>
        Object.assign(table.startQueue(table.topicNamed(topic), queueId, endOffset), { lastLogEnd }),
      );
      await checkpointer.exclusive(async () => {
        for (const queue of queues) {
          if (!queue.isDropped && queue.minOffset === queue.endOffset)
            await queueWriter.writeEmpty(queue, log.minOffset);
        }
        await checkpointer.save();
      });
    },
    protectedMessages: () => retention.protectedMessages(),
    image: () => ({ state: structuredClone(checkpointer.describe()), files: readTableFiles(context) }),
    reviewRetention: () => retention.check(),
    reportExpiry: (event) => retention.cleaned.emit(event),
  };
}
