// Gives each side a Node process of its own.
import { fork } from "node:child_process";
import { once } from "node:events";
import { capture } from "../../../scripts/lib/process.mjs";
import { node24 } from "../../../scripts/lib/tools.mjs";
import { moduleUrl, nodeModuleUrl } from "./modules.mjs";
import { RELAXED_SIMD_PROBE, relaxedDotProbe } from "./probe.mjs";

/** @typedef {import("../contestant.mjs").Contestant & { close(): Promise<unknown> }} Remote */

/**
 * @typedef {object} Host
 * @property {string} name
 * @property {boolean} hasRelaxedSimd
 * @property {string} relaxedDot
 * @property {(task: Omit<import("../runtime.mjs").Task, "moduleUrl">) => Promise<Remote>} start
 * @property {() => Promise<unknown>} close
 */

/** @returns {Promise<Host>} */
export async function openNode() {
  const execPath = node24();
  const printDot = `${relaxedDotProbe(moduleUrl("node", "weft"))}.then(console.log)`;
  return {
    name: `Node ${capture(execPath, ["--print", "process.versions.node"])}`,
    hasRelaxedSimd: capture(execPath, ["--print", RELAXED_SIMD_PROBE]) === "true",
    relaxedDot: capture(execPath, ["--eval", printDot]),
    start: (task) => start(execPath, { ...task, moduleUrl: nodeModuleUrl(task.side) }),
    close: async () => {},
  };
}

/**
 * @param {string} execPath
 * @param {import("../runtime.mjs").Task} task
 * @returns {Promise<Remote>}
 */
async function start(execPath, task) {
  const child = fork(new URL("node-child.mjs", import.meta.url), [JSON.stringify(task)], {
    execPath,
  });
  const exited = once(child, "close");
  const died = exited.then(([code, signal]) => [{ error: `It exited with ${signal ?? code}` }]);
  const close = () => {
    child.kill();
    return exited;
  };
  const reply = async () => {
    const [{ error, result }] = await Promise.race([once(child, "message"), died]);
    if (error) {
      await close();
      throw new Error(error);
    }
    return result;
  };
  /** @param {string} method */
  const call = (method) => {
    child.send(method);
    return reply();
  };
  await reply();
  return { sample: () => call("sample"), traces: () => call("traces"), close };
}
