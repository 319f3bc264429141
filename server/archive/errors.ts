import type { ArchiveProblemKind } from "@/lib/broker-calls/archive";
import { errorMessage, GantryError } from "@/server/base/errors";

export class ArchiveError extends GantryError {
  override readonly name = "ArchiveError";

  constructor(
    readonly kind: ArchiveProblemKind,
    message: string,
    /** For `bad-segment`: where the local log is bad. */
    readonly logOffset?: number,
  ) {
    super(`archive-${kind}`, message);
  }
}

/** An error of the network, the storage or its client counts as `unreachable`. */
export function asArchiveError(error: unknown): ArchiveError {
  if (error instanceof ArchiveError) return error;
  return new ArchiveError("unreachable", `The archive cannot be used (${errorMessage(error) || String(error)}).`);
}

export const isDamage = (error: unknown): error is ArchiveError =>
  error instanceof ArchiveError && error.kind === "damaged";

/** For `catch`: an object that is damaged or lost becomes null. */
export const unlessDamaged = (error: unknown) => (isDamage(error) ? null : Promise.reject(error as Error));

export const archiveFull = (error: unknown) =>
  new ArchiveError("full", `The archive has no room (${errorMessage(error)}).`);

export const objectMissing = (key: string) => new ArchiveError("damaged", `The archive has lost ${key}.`);

export const objectBad = (key: string) => new ArchiveError("damaged", `The archive's ${key} fails its checksum.`);
