import { join, relative, resolve } from "node:path";

export function offsetFileName(offset: number): string {
  return String(offset).padStart(20, "0");
}

export function parseOffsetFileName(name: string): number | null {
  return /^\d{20}$/.test(name) && Number.isSafeInteger(Number(name)) ? Number(name) : null;
}

/** A topic becomes a folder. The broker is stricter; this holds for names from a log or a master too. */
export function isUsableTopic(topic: string): boolean {
  return topic !== "" && topic !== "." && topic !== ".." && !/[\u0000-\u001f/\\\ufffd]/.test(topic);
}

export class StorePaths {
  readonly root: string;
  readonly log: string;
  readonly queues: string;
  readonly index: string;
  readonly gantry: string;
  readonly state: string;
  readonly bounds: string;
  readonly damageMarker: string;
  readonly setAside: string;
  readonly abort: string;
  readonly lock: string;
  readonly checkpoint: string;

  constructor(directory: string, logDirectory = "") {
    this.root = resolve(directory);
    this.log = logDirectory ? resolve(logDirectory) : join(this.root, "commitlog");
    this.queues = join(this.root, "consumequeue");
    this.index = join(this.root, "index");
    this.gantry = join(this.root, "gantry");
    this.state = join(this.gantry, "state.json");
    this.bounds = join(this.gantry, "log-bounds");
    this.damageMarker = join(this.gantry, "damage-found");
    this.setAside = join(this.gantry, "set-aside");
    this.abort = join(this.root, "abort");
    this.lock = join(this.root, "lock");
    this.checkpoint = join(this.root, "checkpoint");
  }

  segment(baseOffset: number): string {
    return join(this.log, offsetFileName(baseOffset));
  }

  queue(topic: string, queueId: number): string {
    return join(this.queues, topic, String(queueId));
  }

  /** As reports name a file. */
  relative(path: string): string {
    return relative(this.root, path);
  }
}
