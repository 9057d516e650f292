// Running other programs from the scripts and the tests. Everything runs from the project's root.
import { spawnSync } from "node:child_process";
import { accessSync, constants } from "node:fs";
import { basename, delimiter, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const root = resolve(fileURLToPath(import.meta.url), "../../..");

/** @typedef {Record<string, string | undefined>} Environment */
/** @typedef {{ env?: Environment, cwd?: string }} Options */

/** A failure that has been explained in words, and so needs no stack trace. */
export class Failure extends Error {}

/**
 * @param {string} command
 * @param {string[]} args
 * @param {Options} options
 * @param {"inherit" | "pipe"} stdout
 */
function spawn(command, args, options, stdout) {
  const result = spawnSync(command, args, {
    cwd: root,
    ...options,
    stdio: ["ignore", stdout, "inherit"],
    encoding: "utf8",
    maxBuffer: Number.POSITIVE_INFINITY,
  });
  if (result.error) {
    throw new Failure(`Cannot run ${command}: ${result.error.message}`);
  }
  if (result.status !== 0) {
    throw new Failure(`${basename(command)} failed (${result.signal ?? result.status})`);
  }
  return result.stdout;
}

/**
 * Runs a program with its output shown, and throws if it fails.
 * @param {string} command
 * @param {string[]} args
 * @param {Options} [options]
 */
export function run(command, args, options = {}) {
  spawn(command, args, options, "inherit");
}

/**
 * Runs a program and returns what it prints, trimmed. Throws if it fails.
 * @param {string} command
 * @param {string[]} args
 * @param {Options} [options]
 */
export function capture(command, args, options = {}) {
  return spawn(command, args, options, "pipe").trim();
}

/**
 * The full path of a program on PATH.
 * @param {string} name
 */
export function which(name) {
  const candidates = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name));
  return candidates.find((path) => {
    try {
      accessSync(path, constants.X_OK);
      return true;
    } catch {
      return false;
    }
  });
}

/**
 * Runs the body of a script, and turns a Failure or a wrong option into a message and an exit code.
 * @param {() => void | Promise<void>} body
 */
export async function main(body) {
  try {
    await body();
  } catch (error) {
    const { code, message } = /** @type {NodeJS.ErrnoException} */ (error);
    if (!(error instanceof Failure) && !String(code).startsWith("ERR_PARSE_ARGS")) {
      throw error;
    }
    console.error(message);
    process.exitCode = 1;
  }
}
