// Loads one side's runtime with that side's settings, in Node or in a page.

/**
 * Everything that a process or a page needs to know to do one side of a row.
 * @typedef {object} Task
 * @property {import("./rows.mjs").Work} work
 * @property {import("./rows.mjs").Side} side
 * @property {string} moduleUrl
 * @property {boolean} [profile]
 */

/**
 * @param {Task} task
 * @returns {Promise<import("../models/model.mjs").Runtime>}
 */
export async function loadRuntime({ side, moduleUrl }) {
  const runtime = await import(moduleUrl);
  runtime.env.logLevel = "error";
  runtime.env.wasm.numThreads = side.threads;
  if (side.simd === "plain") {
    runtime.env.wasm.simd = "fixed";
  }
  return runtime;
}

/**
 * Both runtimes fall back to one thread when they must, which would make a figure a lie.
 * @param {import("../models/model.mjs").Runtime} runtime It has a session open.
 * @param {number} wanted
 */
export async function confirmThreads(runtime, wanted) {
  const stats = await runtime.stats?.();
  const threads = stats ? stats.workers : runtime.env.wasm.numThreads;
  if (threads !== wanted) {
    throw new Error(
      `The runtime has ${threads} thread(s), not ${wanted}. ${stats?.fallback ?? ""}`,
    );
  }
}
