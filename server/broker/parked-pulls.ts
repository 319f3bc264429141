import type { Clock, Timer } from "@/server/base/clock";
import type { Settings } from "@/server/config/settings";
import { ensure, newMap } from "./maps";
import type { Peer } from "./peer";
import { Refusal } from "./refusal";

export type ParkingSettings = Pick<Settings, "maxParkedPulls" | "maxParkedPullsPerConnection">;

interface Parked {
  readonly peer: Peer;
  readonly topic: string;
  readonly queueId: number;
  readonly resume: (timedOut: boolean) => void;
  timer: Timer | undefined;
}

/** Long polls that wait for a message. Each is resumed once, or dropped with its connection. */
export class ParkedPulls {
  size = 0;
  private readonly byQueue = new Map<string, Map<number, Set<Parked>>>();
  private readonly byPeer = new Map<Peer, Set<Parked>>();
  private woken: Parked[] = [];

  constructor(
    private readonly settings: ParkingSettings,
    private readonly clock: Clock,
  ) {}

  park(peer: Peer, topic: string, queueId: number, timeoutMs: number, resume: (timedOut: boolean) => void): void {
    const { maxParkedPulls, maxParkedPullsPerConnection } = this.settings;
    if (this.size >= maxParkedPulls) throw full("broker", maxParkedPulls, "maxParkedPulls");
    if ((this.byPeer.get(peer)?.size ?? 0) >= maxParkedPullsPerConnection) {
      throw full("connection", maxParkedPullsPerConnection, "maxParkedPullsPerConnection");
    }
    const parked: Parked = { peer, topic, queueId, resume, timer: undefined };
    parked.timer = this.clock.after(timeoutMs, () => this.resume(parked, true));
    ensure(ensure(this.byQueue, topic, newMap<number, Set<Parked>>), queueId, newSet).add(parked);
    ensure(this.byPeer, peer, newSet).add(parked);
    this.size++;
  }

  /** Resumes the queue's pulls at the end of this turn, so that each takes all of the turn's messages at once. */
  wake(topic: string, queueId: number): void {
    if (this.size === 0) return;
    const queues = this.byQueue.get(topic);
    const waiting = queues?.get(queueId);
    if (!queues || !waiting) return;
    queues.delete(queueId);
    if (this.woken.length === 0) this.clock.afterTurn(this.resumeWoken);
    for (const parked of waiting) this.woken.push(parked);
  }

  wakeTopic(topic: string): void {
    for (const queueId of this.byQueue.get(topic)?.keys() ?? []) this.wake(topic, queueId);
    this.byQueue.delete(topic);
  }

  drop(peer: Peer): void {
    for (const parked of this.byPeer.get(peer) ?? []) this.remove(parked);
  }

  /** Ends every wait now, as if its time were up. */
  expireAll(): void {
    for (const parked of [...this.byPeer.values()].flatMap((pulls) => [...pulls])) this.resume(parked, true);
  }

  private readonly resumeWoken = (): void => {
    const { woken } = this;
    this.woken = [];
    for (const parked of woken) this.resume(parked, false);
  };

  private resume(parked: Parked, timedOut: boolean): void {
    if (this.remove(parked)) parked.resume(timedOut);
  }

  private remove(parked: Parked): boolean {
    const ofPeer = this.byPeer.get(parked.peer);
    if (!ofPeer?.delete(parked)) return false;
    if (ofPeer.size === 0) this.byPeer.delete(parked.peer);
    const queues = this.byQueue.get(parked.topic);
    const ofQueue = queues?.get(parked.queueId);
    if (ofQueue?.delete(parked) && ofQueue.size === 0) queues?.delete(parked.queueId);
    parked.timer?.cancel();
    this.size--;
    return true;
  }
}

const newSet = () => new Set<Parked>();

function full(holder: string, limit: number, setting: string): Refusal {
  return new Refusal("busy", `This ${holder} already has ${limit} pulls waiting, which is its limit (${setting}).`);
}
