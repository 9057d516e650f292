// Runs a WASI program in this process, under Node, Deno or Bun.
import { readFileSync } from "node:fs";
import { WASI } from "node:wasi";

/** Unwinds a program that exits. Bun's own `proc_exit` would end the whole process. */
class Exit extends Error {
  /** @param {number} status */
  constructor(status) {
    super(`exit ${status}`);
    this.status = status;
  }
}

/**
 * Gives the program's exit status, and throws if it traps.
 * @param {string[]} args The path of the program, and its arguments.
 * @param {Record<string, string>} [preopens] Folders of this machine, by their paths in the program.
 */
export function runWasi(args, preopens = {}) {
  const wasi = new WASI({ version: "preview1", args, preopens });
  // Node 20 and 22 crash if they collect garbage inside a fast call, which V8 makes only of an
  // import that is Node's function itself.
  const calls = Object.entries(wasi.wasiImport).map(([name, call]) => [
    name,
    (/** @type {unknown[]} */ ...values) => call(...values),
  ]);
  const imports = {
    ...Object.fromEntries(calls),
    /** @param {number} status */
    proc_exit(status) {
      throw new Exit(status);
    },
  };
  const module = new WebAssembly.Module(readFileSync(args[0] ?? ""));
  try {
    wasi.start(new WebAssembly.Instance(module, { wasi_snapshot_preview1: imports }));
    return 0;
  } catch (error) {
    if (error instanceof Exit) {
      return error.status;
    }
    throw error;
  }
}
