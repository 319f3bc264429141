import type { ArchiveStatus } from "@/lib/broker-calls/archive";
import type { CutReason } from "@/lib/broker-calls/cuts";
import type { DiskStatus } from "@/lib/broker-calls/retention";
import type { FlushStatus, LogCheckStatus } from "@/lib/broker-calls/store-health";
import type { Histogram } from "@/server/base/histogram";
import type { NewMessage } from "@/server/message/encode-record";
import type { RecordView } from "@/server/message/record-view";
import type { StoredMessage } from "@/server/message/stored-message";
import type { StoreGeometry, StoreOptions, StoreRole, StoreSettings } from "./context";
import type { SavedCuts } from "./cuts/saved-cuts";
import type { StoreError } from "./errors";
import type { StoreImage } from "./files/store-image";
import type { IndexHeader } from "./index/index-file";
import type { KeyQuery, KeyQueryResult, PullRequest, PullResult, QueueEntry, QueueInfo } from "./queries";
import type {
  CleanupEvent,
  CleanupPlan,
  FaultFinder,
  ProtectedMessage,
  RecoveryNote,
  RecoveryReport,
  RetentionPlan,
  StoreStatus,
} from "./reports";

export type { StoreGeometry, StoreOptions, StoreRole, StoreSettings, StoreStatus };
export type Unsubscribe = () => void;

/** Log offsets: the start, and how far the log is written, committed to the kernel, flushed and dispatched. */
export type LogPositions = FlushStatus["positions"];

export interface AppendResult {
  logOffset: number;
  /** Where the record ends: the offset to wait for. */
  endLogOffset: number;
  queueOffset: number;
  storeTimestamp: number;
}

export type FlushOutcome = "ok" | "timeout" | "failed";

/** The view is valid during the call only. A listener must be quick. It may append. */
export type DispatchListener = (topic: string, queueId: number, queueOffset: number, record: RecordView) => void;

export interface SegmentInfo {
  baseOffset: number;
  sizeBytes: number;
  /** Up to the written position; a finished segment counts whole. */
  usedBytes: number;
  path: string;
  firstStoreTimestamp: number | null;
  lastStoreTimestamp: number | null;
  /** Retention counts from this. It differs from `lastStoreTimestamp` when the clock has stepped since. */
  lastWriteMs: number | null;
  /** It has left the disk, and `path` is its name in the archive. */
  isArchived?: true;
}

export interface IndexFileInfo extends IndexHeader {
  name: string;
  path: string;
  slots: number;
  /** Entries are numbered from 1, so a file holds one fewer than this. */
  capacity: number;
}

/** `measuredAgainst` is `capacity` when `storeCapacityBytes` is set. */
export type StoreUsage = DiskStatus["usage"];

/** Cumulative since the start. Durations are in microseconds. */
export interface StoreMetrics {
  readonly syncLatency: Histogram;
  /** The number of messages that each sync covers. */
  readonly groupCommitSize: Histogram;
  /** One append in 16 is timed, and counted 16 times. */
  readonly append: Histogram;
  readonly flushWait: Histogram;
  readonly appendedMessages: number;
  readonly appendedBytes: number;
  readonly coldReads: number;
}

export interface LoadedMetadata<Value> {
  value: Value | undefined;
  /** `unreadable` means that there was a file and no copy of it parsed. Its bytes are kept aside. */
  source: "file" | "backup" | "missing" | "unreadable";
}

export interface StoreWriter {
  /** Stamped on new records, and so part of their ids. Set it once the port is known. */
  storeHost: Buffer;
  /**
   * Appends now or throws a StoreError. The result is one reused object: read it before the next append. A `privileged`
   * message follows from one that the broker has already accepted, and may pass the last watermark.
   */
  append(message: NewMessage, privileged?: boolean): Readonly<AppendResult>;
  /** All or none, end to end in one segment, with one store time. The messages share a topic and a queue. */
  appendBatch(messages: readonly NewMessage[]): AppendResult[];
  /** Whether an answer must wait for `whenFlushed`, as under SYNC_FLUSH. */
  readonly needsFlushWait: boolean;
  /** Asks for a sync up to the offset, and calls back in order, within `syncFlushTimeout`; at once if it is synced. */
  whenFlushed(endLogOffset: number, callback: (outcome: FlushOutcome) => void): void;
  /** Syncs all that has been appended, in any flush mode. */
  flush(): Promise<void>;
  /**
   * The queues vanish at once, and the promise settles when that is durable. A slave passes its master's
   * `beforeLogOffset`, so that only the same records go.
   */
  deleteTopic(topic: string, beforeLogOffset?: number): Promise<void>;
  /** Throws at once what `deleteTopic` would reject with before it changes anything. A full disk is no such cause. */
  requireChangeable(): void;
  /** For each deleted topic, the log offset before which its records are dead. */
  topicDeletions(): ReadonlyMap<string, number>;
  /** For a broken invariant, given as a clause. Nothing more is written or called synced until a restart. */
  stopWrites(brokenInvariant: string): StoreError;
  /** The StoreError that an append would throw now, if any. */
  refusal(): StoreError | null;
}

export interface StoreReader {
  /** 0 for a queue that has never had a message. */
  minOffset(topic: string, queueId: number): number;
  /** One past the last visible message. */
  maxOffset(topic: string, queueId: number): number;
  /** Like `maxOffset`, but it counts appended messages that are not visible yet. */
  nextOffset(topic: string, queueId: number): number;
  topics(): string[];
  queues(topic?: string): QueueInfo[];
  /** Answers at once when the data is in memory, and with a promise when it must be read off the thread. */
  pull(request: PullRequest): PullResult | Promise<PullResult>;
  /** Copies of up to `maxMessages` (and about 4 MiB) from an offset on, which is raised to the queue's start. */
  readMessages(topic: string, queueId: number, queueOffset: number, maxMessages: number): Promise<StoredMessage[]>;
  readEntries(topic: string, queueId: number, queueOffset: number, maxEntries: number): Promise<QueueEntry[]>;
  /** Null unless a visible record of a live topic starts exactly there. A record forged inside a body does not count. */
  messageAt(logOffset: number): Promise<StoredMessage | null>;
  /** The first offset stored at or after the time, or the queue's end. */
  offsetAtTime(topic: string, queueId: number, timestamp: number): Promise<number>;
  storeTimestampAt(topic: string, queueId: number, queueOffset: number): Promise<number | null>;
  /** The first queue offset whose record lies at or after a log offset, or the queue's end. */
  offsetAtLogOffset(topic: string, queueId: number, logOffset: number): Promise<number>;
  /** The queue that holds the topic's newest message. */
  lastWrittenQueue(topic: string): number | null;
  /** Returns each message that really has the key, once, newest first. Hash collisions are left out. */
  findByKey(query: KeyQuery): Promise<KeyQueryResult>;
  /** Called for each queued record as it becomes visible, in log order. Not called for what recovery finds. */
  onDispatch(listener: DispatchListener): Unsubscribe;
}

/** The reads that reach into an archive. The disk alone, and the disk with an archive, each implement them. */
export type StoreReads = Omit<StoreReader, "maxOffset" | "nextOffset" | "topics" | "onDispatch">;

/** The store as its archive sees it. */
export interface LocalStore {
  readonly reads: StoreReads;
  minLogOffset(): number;
  deletedBefore(topic: string): number;
  /** A deletion of one of these is remembered even after its place in the log has left the disk. */
  keepDeletionsOf(topics: string[]): void;
  /** Neither a power cut nor a failover changes the log before this. Null while either could undo a topic's deletion. */
  settledLogOffset(): number | null;
  /** After this, no start takes damage in what has been synced so far for a torn tail, and cuts it off. */
  saveSyncedOffset(): Promise<void>;
  /** Where each queue's first message lies. An earlier record with its name is from before a deletion. */
  queueStarts(): { topic: string; queueId: number; firstLogOffset: number }[];
  /** Starts, at these offsets, the queues that the store lacks because all their messages lie before its log. */
  continueQueues(ends: { topic: string; queueId: number; endOffset: number; lastLogEnd: number }[]): Promise<void>;
  protectedMessages(): ProtectedMessage[];
  /** The state and the tables' files at this very moment. */
  image(): StoreImage;
  /** More may be deleted than before. */
  reviewRetention(): void;
  reportExpiry(event: CleanupEvent): void;
}

export interface TopicShare {
  topic: string;
  records: number;
  bytes: number;
}

/** An archive as its store sees it. */
export interface StoreArchive {
  readonly reads: StoreReads;
  /** The log from here on must stay on the disk. */
  keptFromLogOffset(): number;
  /** Whether the topic's messages stay readable when their segment leaves the disk. */
  keeps(topic: string): boolean;
  /** Infinity for a topic that is kept without limit. */
  retentionMs(topic: string): number;
  /** Oldest first, and only those that have left the disk. */
  segments(): readonly SegmentInfo[];
  /** What one of those holds. Null while it cannot be read. */
  contentsOf(baseOffset: number): Promise<TopicShare[] | null>;
  /** A range within one of those. Bytes past its end marker are left out. */
  readLog(logOffset: number, lengthBytes: number): Promise<Buffer>;
  status(): Promise<ArchiveStatus>;
  takeOver(): Promise<void>;
}

export interface StoreReplica {
  readonly role: StoreRole;
  setRole(role: StoreRole): void;
  /** A replica awaits this before it takes a master's bytes. Otherwise recovery would cut a log with a later start. */
  saveSlaveRole(): Promise<void>;
  /** Readers see nothing past this log offset. It starts as Infinity. */
  setVisibleLimit(logOffset: number): void;
  /** A copy of committed bytes up to a segment's end, perhaps in `spare`. Empty at the end of the log; null outside it. */
  readLog(logOffset: number, maxBytes: number, spare?: Buffer): Buffer | null | Promise<Buffer | null>;
  /** Called after the committed position has moved, once for many appends. */
  onCommitted(listener: () => void): Unsubscribe;
  /**
   * Takes a master's bytes, cut anywhere, at `replicatedOffset`; an empty log takes the start of any segment.
   * Whole records are checked, written and dispatched, and the rest waits in memory.
   */
  appendRaw(logOffset: number, bytes: Buffer): void;
  /** `written` plus the bytes of a partial record. */
  readonly replicatedOffset: number;
  /** Forgets a partial record, for a new connection. */
  dropPartialRecord(): void;
  /** Cuts the log at a record's start, once the cut bytes are saved. Appends are refused meanwhile. */
  truncate(logOffset: number, reason?: CutReason): Promise<{ lengthBytes: number; savedAs: string | null }>;
  /** Deletes the log, the queues and the index, for a resync. First save the records that the master lacks. */
  reset(): Promise<void>;
  readonly cuts: SavedCuts;
}

export interface StoreRetention {
  readonly local: LocalStore;
  /** With `archiveUrl`, nothing is deleted until this is called. From then on, reads reach the archive too. */
  attachArchive(archive: StoreArchive): void;
  /** No cleanup, and no expiry under an archive, takes these messages or later ones of their queues. */
  protect(messages: () => ProtectedMessage[]): void;
  usage(): StoreUsage;
  /** What `cleanNow` would delete: expired segments, and more if usage is past the forced watermark. */
  previewCleanup(): Promise<CleanupPlan>;
  previewRetention(settings: StoreSettings): Promise<RetentionPlan>;
  /** Null when there was nothing to delete. The log from `minLogOffset` on stays in any case. */
  cleanNow(minLogOffset?: number): Promise<CleanupEvent | null>;
  /** Awaited while the segments can still be read. If it rejects, they stay until the next check. */
  beforeCleanup(hook: (plan: CleanupPlan) => Promise<void>): Unsubscribe;
  onCleanup(listener: (event: CleanupEvent) => void): Unsubscribe;
}

/** The faults themselves are in `status()`. */
export interface StoreFaults {
  /** Takes in what `gantry verify` has found meanwhile. */
  refresh(): Promise<void>;
  /** Something looked wrong at these log offsets. The store looks for itself, and lists what it finds. */
  reportDamage(logOffsets: number[], foundBy: FaultFinder): Promise<void>;
  /** Forgets the faults that have been mended, and starts a check of the whole log. */
  checkNow(): Promise<void>;
  coverage(): LogCheckStatus;
}

/** What steps of the wall clock mean for the times in the log. */
export interface StoreClock {
  /** Looks for a step. Call it before reading the counts. */
  observe(): void;
  /** Grows when any correction may have changed. */
  readonly revision: number;
  readonly stepCount: number;
  isCorrected(logOffset: number): boolean;
  /** What to add to a time that was read from the clock as the record was stored. Pass -Infinity if it is unknown. */
  correctionMs(logOffset: number, timeMs: number): number;
}

export interface StoreInsight {
  /** `positions` and `segments` speak of the disk alone. */
  readonly archive: StoreArchive | null;
  /** When false, what the broker saved in its own files may not agree with the log. */
  readonly followsCleanStop: boolean;
  readonly clock: StoreClock;
  readonly delayLevelsMs: readonly number[];
  readonly faults: StoreFaults;
  readonly directory: string;
  readonly geometry: StoreGeometry;
  readonly metrics: StoreMetrics;
  readonly writePath: "mapped" | "sync" | "transient" | "plain";
  positions(): LogPositions;
  /** When the oldest record that is not synced was appended. */
  oldestUnflushedAtMs(): number | null;
  /** Oldest first, without the one prepared ahead. */
  segments(): Promise<SegmentInfo[]>;
  /** Whether Gantry wrote this part of the log with checksums, so that a record without one is bad. */
  requiresChecksum(logOffset: number): boolean;
  /** Oldest first. */
  indexFiles(): IndexFileInfo[];
  /** An index file's present bytes, including those that are not written out yet. */
  readIndexFile(name: string, position: number, lengthBytes: number): Promise<Buffer | null>;
  readonly recovery: RecoveryReport;
  /** This start's and up to 49 earlier ones, newest first. */
  recoveryReports(): RecoveryReport[];
  /** Adds to this start's report, and logs it. */
  addRecoveryNote(note: RecoveryNote): void;
}

export interface StoreMetadata {
  /**
   * Reads a file such as `config/topics.json`. When it is empty or `parse` throws, its `.bak` is used, and the
   * recovery report says so.
   */
  loadMetadata<Value>(name: string, parse: (text: string, bytes: Buffer) => Value): LoadedMetadata<Value>;
  /**
   * Syncs the log, so that saved progress is never ahead of it, then replaces the file and keeps the old one as `.bak`.
   * Saves of one file are ordered. A store that started as damaged or read-only keeps them in memory.
   */
  saveMetadata(name: string, text: string): Promise<void>;
}

export interface Store extends StoreWriter, StoreReader, StoreReplica, StoreRetention, StoreInsight, StoreMetadata {
  status(): StoreStatus;
  /** Whether it has stopped writing for a cause that a restart can cure. */
  needsRestart(): boolean;
  onStatusChange(listener: (status: StoreStatus) => void): Unsubscribe;
  /** Syncs everything, marks the stop as clean and releases the lock. */
  close(): Promise<void>;
}
