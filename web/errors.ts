export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** An error that says what was being done when `cause` was thrown. */
export function explained(context: string, cause: unknown): Error {
  return new Error(`${context}: ${messageOf(cause)}`, { cause });
}

/** The error of every call on an engine that has trapped or lost its worker. */
export function crashError(cause: unknown): Error {
  const message = `Weft crashed (${messageOf(cause)}), so its open sessions must be created again`;
  return Object.assign(new WebAssembly.RuntimeError(message), { cause });
}

/** What kind of thing a value is, for a message that refuses it. */
export function kindOf(value: unknown): string {
  if (typeof value === "object") {
    return value === null ? "null" : Object.prototype.toString.call(value).slice(8, -1);
  }
  return typeof value;
}
