import type { Clock } from "@/server/base/clock";
import { Emitter } from "@/server/base/emitter";
import { errorMessage } from "@/server/base/errors";
import type { Logger } from "@/server/base/log";
import { StoreError } from "./errors";
import { FaultList } from "./faults/fault-list";
import { cureFor, isOutOfSpace } from "./files/durable";
import type { Fault, FaultFinder, StoreStatus } from "./reports";

export function describeFault(fault: Fault): string {
  return `${fault.file}${fault.position === null ? "" : ` at byte ${fault.position}`}: ${fault.detail}`;
}

/** Whether the store takes writes, and why not. Only `disk-full` can turn back into `writable`. */
export class StoreHealth {
  status: StoreStatus = { state: "writable", cause: null, faults: [] };
  readonly changed = new Emitter<[status: StoreStatus]>();
  /** Listing a fault does not stop writes. `setDamaged` does both. */
  readonly faults: FaultList;
  /** A write or sync has failed, so nothing more may be called durable. */
  failure: StoreError | null = null;
  /** Writes have stopped, and a restart is the next step. After a write that found no space, making room is. */
  needsRestart = false;

  constructor(
    private readonly logger: Logger,
    clock: Clock,
  ) {
    this.faults = new FaultList(clock);
    this.faults.changed.add(() => (this.status = { ...this.status, faults: this.faults.all }));
  }

  get canChangeFiles(): boolean {
    return this.status.state === "writable" || this.status.state === "disk-full";
  }

  refusal(): StoreError | null {
    const { state, cause } = this.status;
    return cause === null ? null : new StoreError(state === "disk-full" ? "disk-full" : "not-writable", cause);
  }

  setFull(cause: string | null): void {
    if (!this.canChangeFiles || cause === this.status.cause) return;
    this.change({ state: cause === null ? "writable" : "disk-full", cause });
  }

  setReadOnly(cause: string): void {
    if (this.canChangeFiles) this.change({ state: "read-only", cause });
  }

  /** Stops writes until a restart. After a failed sync the kernel treats the pages as saved, so a retry is useless. */
  fail(action: string, error: unknown): StoreError {
    // Damage that the work met has its own state, and what is in the log may still be synced.
    if (error instanceof StoreError && error.code === "damaged") return error;
    const cause = `The store takes no more writes, because ${action} failed (${errorMessage(error)}). ${cureFor(error)}, then restart.`;
    if (!this.failure && this.canChangeFiles) this.needsRestart = !isOutOfSpace(error);
    this.failure ??= new StoreError("not-writable", cause, { cause: error });
    this.setReadOnly(cause);
    return this.failure;
  }

  /**
   * For a bug in Gantry. What it would write next cannot be trusted, and a restart rebuilds its state from the files.
   */
  failInvariant(broken: string): StoreError {
    const cause = `The store takes no more writes, because Gantry found its own state wrong: ${broken}. Restart the broker, and report this.`;
    if (!this.failure && this.canChangeFiles) this.needsRestart = true;
    return this.failure ?? this.stopWrites(cause);
  }

  /** Like `fail`, with a cause that a later call may replace. */
  stopWrites(cause: string): StoreError {
    this.failure = new StoreError("not-writable", cause);
    if (this.canChangeFiles || this.status.state === "read-only") this.change({ state: "read-only", cause });
    return this.failure;
  }

  setDamaged(faults: [Fault, ...Fault[]], foundBy: FaultFinder = "read"): StoreError {
    const [first = faults[0]] = faults.map((fault) => this.faults.add(fault, foundBy));
    const cause = `The store is damaged. ${describeFault(first)} Stop the broker and run "gantry repair", with --from if you have a replica, an archive or a backup.`;
    const { state } = this.status;
    if (state !== "damaged" && state !== "closed") this.change({ state: "damaged", cause });
    return new StoreError("damaged", cause);
  }

  setClosed(): void {
    this.change({ state: "closed", cause: "The store is closed." });
  }

  private change(next: Omit<StoreStatus, "faults">): void {
    const status = (this.status = { ...next, faults: this.faults.all });
    if (status.state === "writable") this.logger.info("The store has room again, and takes sends.");
    else if (status.state !== "closed") this.logger.warn(status.cause);
    this.changed.emit(status);
  }
}
