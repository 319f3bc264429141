import { errorMessage } from "@/server/base/errors";
import type { Logger } from "@/server/base/log";
import { StoreError } from "./errors";
import { Listeners } from "./listeners";
import type { Fault } from "./reports";
import type { StoreStatus } from "./store";

export function describeFault(fault: Fault): string {
  return `${fault.file}${fault.position === null ? "" : ` at byte ${fault.position}`}: ${fault.detail}`;
}

/** The store's named state. Only `disk-full` can turn back into `writable`. */
export class Health {
  status: StoreStatus = { state: "writable", cause: null, faults: [] };
  readonly listeners = new Listeners<(status: StoreStatus) => void>();
  /** A write or sync has failed, so nothing more may be called durable. */
  failure: StoreError | null = null;

  constructor(private readonly logger: Logger) {}

  get canChangeFiles(): boolean {
    return this.status.state === "writable" || this.status.state === "disk-full";
  }

  refusal(): StoreError | null {
    const { state, cause } = this.status;
    return cause === null ? null : new StoreError(state === "disk-full" ? "disk-full" : "not-writable", cause);
  }

  setFull(cause: string | null): void {
    if (!this.canChangeFiles || cause === this.status.cause) return;
    this.change({ state: cause === null ? "writable" : "disk-full", cause, faults: [] });
  }

  setReadOnly(cause: string): void {
    if (this.canChangeFiles) this.change({ state: "read-only", cause, faults: [] });
  }

  /** After a failed sync the kernel calls the pages clean, so a retry would prove nothing. */
  fail(action: string, error: unknown): StoreError {
    const cause = `The store takes no more writes, because ${action} failed (${errorMessage(error)}). Check the disk, then restart.`;
    this.failure ??= new StoreError("not-writable", cause, { cause: error });
    this.setReadOnly(cause);
    return this.failure;
  }

  setDamaged(faults: [Fault, ...Fault[]]): StoreError {
    const cause = `The store is damaged. ${describeFault(faults[0])} Stop the broker and run "gantry repair", or restore a copy.`;
    const { state } = this.status;
    if (state !== "damaged" && state !== "closed") this.change({ state: "damaged", cause, faults });
    return new StoreError("damaged", cause);
  }

  setClosed(): void {
    this.change({ state: "closed", cause: "The store is closed.", faults: this.status.faults });
  }

  private change(status: StoreStatus): void {
    this.status = status;
    if (status.state === "writable") this.logger.info("The store has room again, and takes sends.");
    else if (status.state !== "closed") this.logger.warn(status.cause);
    for (const listener of this.listeners.all) listener(status);
  }
}
