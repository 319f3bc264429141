/** A failure that a person can act on. Its message is one line that names the cause and, where there is one, the cure. */
export class GantryError<Code extends string = string> extends Error {
  override readonly name: string = "GantryError";

  constructor(
    readonly code: Code,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export function errorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as "ENOENT", or of a GantryError. */
export function errorCode(error: unknown): string | undefined {
  const code = typeof error === "object" && error !== null && "code" in error ? error.code : undefined;
  return typeof code === "string" ? code : undefined;
}
