import { Worker } from "node:worker_threads";
import { ArchiveError, asArchiveError } from "../errors";
import type { ArchivePlace } from "../objects/open-objects";
import type { Transfers } from "./transfers";

export interface TransferCall {
  id: number;
  method: keyof Transfers;
  args: unknown[];
}

export interface TransferAnswer {
  id: number;
  result?: unknown;
  error?: Pick<ArchiveError, "kind" | "message" | "logOffset">;
}

export interface OpenTransfers {
  transfers: Transfers;
  /** Calls that are under way fail. */
  close(): void;
}

const ANSWER_MS = 10_000;
/** A call that moves a whole segment has no limit, because each of its requests has one. */
const TIMEOUTS_MS: Record<keyof Transfers, number | null> = {
  readDirectory: ANSWER_MS,
  readBlocks: 3 * ANSWER_MS,
  listManifests: ANSWER_MS,
  removeManifest: ANSWER_MS,
  readManifest: 6 * ANSWER_MS,
  createManifest: 6 * ANSWER_MS,
  listSegments: null,
  uploadSegment: null,
  verifySegment: null,
  removeSegment: null,
  checkSegment: null,
  listBackups: ANSWER_MS,
  readBackup: ANSWER_MS,
  removeBackup: ANSWER_MS,
  removeBackupPart: ANSWER_MS,
  writeBackup: 6 * ANSWER_MS,
  listBackupParts: null,
  uploadLogPart: null,
  readLogPart: null,
  uploadBackupFiles: null,
  readBackupFile: null,
  checkLogPart: null,
  checkFilePart: null,
};

/** Keeps signing, encryption, checksums and a hanging mount away from the broker's thread. */
class TransferThread {
  private worker: Worker | null = null;
  private readonly waiting = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>();
  private lastId = 0;
  private isClosed = false;

  constructor(private readonly place: ArchivePlace) {}

  call(method: keyof Transfers, args: unknown[], timeoutMs: number | null): Promise<unknown> {
    const id = ++this.lastId;
    let timer: NodeJS.Timeout | undefined;
    return new Promise((resolve, reject) => {
      if (this.isClosed) throw new ArchiveError("unreachable", "The broker is stopping.");
      (this.worker ??= this.start()).postMessage({ id, method, args } satisfies TransferCall);
      this.waiting.set(id, { resolve, reject });
      if (timeoutMs === null) return;
      const cause = `The archive has not answered for ${timeoutMs / 1000} s.`;
      timer = setTimeout(() => reject(new ArchiveError("unreachable", cause)), timeoutMs);
    }).finally(() => {
      clearTimeout(timer);
      this.waiting.delete(id);
    });
  }

  close(): void {
    this.isClosed = true;
    this.end(new ArchiveError("unreachable", "The broker is stopping."));
  }

  private start(): Worker {
    // The build puts that file beside this code. The host's own options are not meant for it.
    const worker = new Worker(new URL("./archive-worker.js", import.meta.url), {
      execArgv: [],
      workerData: this.place,
    });
    worker.on("message", ({ id, result, error }: TransferAnswer) => {
      if (error) this.waiting.get(id)?.reject(new ArchiveError(error.kind, error.message, error.logOffset));
      else this.waiting.get(id)?.resolve(result);
    });
    worker.on("error", (error) => worker === this.worker && this.end(asArchiveError(error)));
    return worker;
  }

  /** The next call starts a new thread. */
  private end(error: ArchiveError): void {
    void this.worker?.terminate();
    this.worker = null;
    for (const { reject } of this.waiting.values()) reject(error);
  }
}

export function startTransferThread({ archiveUrl, archiveEndpoint, archivePathStyle }: ArchivePlace): OpenTransfers {
  const thread = new TransferThread({ archiveUrl, archiveEndpoint, archivePathStyle });
  const methods = Object.entries(TIMEOUTS_MS).map(([method, timeoutMs]) => [
    method,
    (...args: unknown[]) => thread.call(method as keyof Transfers, args, timeoutMs),
  ]);
  return { transfers: Object.fromEntries(methods) as Transfers, close: () => thread.close() };
}
