// One side of one row, inside the process or page that it has to itself. hosts/ calls these.
import { cacheState } from "../models/generation.mjs";
import { Model } from "../models/model.mjs";
import { confirmThreads, loadRuntime } from "./runtime.mjs";
import { tensorFlowSampler } from "./tensorflow.mjs";
import { workloads } from "./workloads.mjs";

/**
 * @typedef {object} Contestant
 * @property {() => Promise<number>} sample
 * @property {() => Promise<string[]>} traces The Chrome trace of each session, when profiling.
 */

/**
 * Loads the runtime and the models, and checks their answers.
 * @param {import("./runtime.mjs").Task} task
 * @param {import("../models/model.mjs").Reader} read
 * @returns {Promise<Contestant>}
 */
export async function enter(task, read) {
  const { work, side, profile = false } = task;
  const models = await Promise.all(work.models.map((name) => Model.open(name, read)));
  if (side.runtime === "tfjs") {
    const sample = await tensorFlowSampler(task.moduleUrl, /** @type {Model} */ (models[0]));
    return { sample, traces: async () => [] };
  }

  const runtime = await loadRuntime(task);
  /** @type {import("./workloads.mjs").Stage["loaded"]} */
  const loaded = [];
  for (const model of models) {
    const options = { executionProviders: ["wasm"], enableProfiling: profile, logSeverityLevel: 3 };
    const state = work.context && side.runtime === "weft" ? { state: await cacheState(model) } : {};
    loaded.push({ model, session: await model.createSession(runtime, { ...options, ...state }) });
  }
  await confirmThreads(runtime, side.threads);
  const workload = workloads[/** @type {keyof typeof workloads} */ (work.kind)];
  return {
    sample: await workload({
      runtime,
      loaded,
      caseName: work.caseName,
      context: work.context,
      length: work.length,
    }),
    traces: () => Promise.all(loaded.map(async ({ session }) => `${await session.endProfiling()}`)),
  };
}
