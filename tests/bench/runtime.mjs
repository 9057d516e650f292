// Loads one side's runtime with that side's settings, in a process or in a page.

/**
 * Everything that a process or a page needs to know to do one side of a row.
 * @typedef {object} Task
 * @property {import("./rows.mjs").Work} work
 * @property {import("./rows.mjs").Side} side
 * @property {string} moduleUrl
 * @property {boolean} [profile]
 */

/**
 * @param {Omit<Task, "work">} task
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

/** @param {Task} task */
export function sessionOptions({ side, profile = false }) {
  const backend =
    side.runtime === "onnxruntime-node"
      ? { executionProviders: ["cpu"], intraOpNumThreads: side.threads }
      : { executionProviders: ["wasm"] };
  return { ...backend, enableProfiling: profile, logSeverityLevel: 3 };
}

/**
 * The wasm runtimes fall back to one thread when they must, which would make a figure a lie.
 * @param {import("../models/model.mjs").Runtime} runtime It has a session open.
 * @param {import("./rows.mjs").Side} side
 */
export async function confirmThreads(runtime, { runtime: name, threads: wanted }) {
  if (name === "onnxruntime-node") {
    return;
  }
  const stats = await runtime.stats?.();
  const threads = stats ? stats.workers : runtime.env.wasm.numThreads;
  if (threads !== wanted) {
    throw new Error(
      `The runtime has ${threads} thread(s), not ${wanted}. ${stats?.fallback ?? ""}`,
    );
  }
}
