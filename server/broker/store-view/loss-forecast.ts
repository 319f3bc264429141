import type { Forecast } from "@/lib/broker-calls/retention";
import type { Deletion } from "@/server/store/browse/forecast";
import { inBatches, pacer } from "@/server/store/browse/pacing";
import type { Broker } from "../broker";
import { RATE_WINDOW_MS, type RecentRates } from "./recent-rates";
import { type Backlog, backlogOf, oldestOf, type UnreadQueue } from "./unread";

/** Deletions at which a backlog is checked, spread evenly over those to come. */
const CHECKS_A_BACKLOG = 8;
const MAX_REMEMBERED = 100_000;

type Parts = Pick<Broker, "store" | "members" | "clock">;
type GroupLoss = Forecast["losses"][number];

/** Compares each group's pace with the coming deletions. */
export class LossForecast {
  /** The first queue offset past a finished segment never changes, and costs a binary search. */
  private readonly boundaries = new Map<string, number>();
  private readonly pace;

  constructor(
    private readonly parts: Parts,
    private readonly rates: RecentRates,
  ) {
    this.pace = pacer(parts.clock);
  }

  forget(): void {
    this.boundaries.clear();
  }

  async losses(backlogs: Backlog[], deletions: Deletion[]): Promise<GroupLoss[]> {
    const losses = new Map<string, GroupLoss>();
    for (const { backlog, perMs } of backlogs.flatMap((whole) => this.byPace(whole))) {
      const loss = await this.lossOf(backlog, perMs, deletions);
      const known = loss && losses.get(loss.group);
      if (loss && !known) losses.set(loss.group, loss);
      if (!loss || !known) continue;
      known.messages += loss.messages;
      known.messagesPerSecond += loss.messagesPerSecond;
      known.firstAt = Math.min(known.firstAt, loss.firstAt);
    }
    return [...losses.values()].sort((a, b) => a.firstAt - b.firstAt || b.messages - a.messages);
  }

  /** A queue that stands still gains nothing from the pace at which the group reads the topic's other queues. */
  private byPace(backlog: Backlog): { backlog: Backlog; perMs: number }[] {
    const { group, topic, queues } = backlog;
    const perMs = this.paceOf(group, topic);
    if (perMs === null) return [];
    if (perMs === 0) return [{ backlog, perMs }];
    const windowStartMs = this.parts.clock.nowMs() - RATE_WINDOW_MS;
    const standsStill = (queue: UnreadQueue) => Math.max(queue.movedAtMs, queue.storeTimestamp ?? 0) < windowStartMs;
    const [still, moving] = [queues.filter(standsStill), queues.filter((queue) => !standsStill(queue))];
    return [
      { backlog: backlogOf(group, topic, still), perMs: 0 },
      { backlog: backlogOf(group, topic, moving), perMs },
    ];
  }

  /** A group that is overtaken skips ahead, so it loses its largest shortfall, not their sum. */
  private async lossOf(backlog: Backlog, perMs: number, deletions: Deletion[]): Promise<GroupLoss | null> {
    const { group } = backlog;
    const oldest = oldestOf(backlog)?.logOffset ?? Infinity;
    const readBy = ({ deletedAt }: Deletion) => perMs * Math.max(0, deletedAt - this.parts.clock.nowMs());
    const threats = deletions.filter(
      (each) => each.baseOffset + each.sizeBytes > oldest && readBy(each) < backlog.messages,
    );
    // A group that stands still loses from the first deletion on, and the most at the last.
    const [first] = threats;
    const stride = Math.ceil(threats.length / CHECKS_A_BACKLOG);
    const checked = threats.filter((_, place) => place === threats.length - 1 || (perMs > 0 && place % stride === 0));
    let loss: GroupLoss | null = null;
    for (const deletion of checked) {
      const unread = await this.unreadBefore(backlog, deletion.baseOffset + deletion.sizeBytes);
      const messages = Math.ceil(unread - readBy(deletion));
      if (messages <= 0) continue;
      const { deletedAt: firstAt } = perMs === 0 && first ? first : deletion;
      loss ??= { group, messages, firstAt, messagesPerSecond: perMs * 1000 };
      loss.messages = Math.max(loss.messages, messages);
    }
    return loss;
  }

  /** Null while a connected group is too new to have been measured. */
  private paceOf(group: string, topic: string): number | null {
    const isOnline = this.parts.members.ofGroup(group).length > 0;
    const measured = this.rates.messagesPerMs(group, topic);
    return isOnline ? measured : (measured ?? 0);
  }

  private async unreadBefore({ topic, queues }: Backlog, logOffset: number): Promise<number> {
    let unread = 0;
    await inBatches(queues, this.pace, async (queue) => {
      const boundary = await this.boundary(topic, queue, logOffset);
      unread += boundary - queue.queueOffset;
    });
    return unread;
  }

  /** The first queue offset, from the first unread one on, whose record lies at or past the log offset. */
  private async boundary(topic: string, queue: UnreadQueue, logOffset: number): Promise<number> {
    const { store } = this.parts;
    if (queue.logOffset >= logOffset) return queue.queueOffset;
    if (logOffset > store.positions().dispatched) return store.maxOffset(topic, queue.queueId);
    const key = `${logOffset} ${queue.queueId} ${topic}`;
    const known = this.boundaries.get(key);
    if (known !== undefined) return known;
    const found = await store.offsetAtLogOffset(topic, queue.queueId, logOffset);
    if (this.boundaries.size >= MAX_REMEMBERED) this.forget();
    this.boundaries.set(key, found);
    return found;
  }
}
