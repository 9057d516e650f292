// Answers the benchmark's requests, inside the process or the page that a side has to itself.
import { enter } from "./contestant.mjs";
import { survey } from "./survey.mjs";

/** @typedef {import("./contestant.mjs").Contestant} Contestant */
/** @typedef {{ method: "survey" | "enter" | keyof Contestant, task?: any }} Request */
/** @typedef {{ result?: any, error?: string }} Reply */

/**
 * @param {import("../models/model.mjs").Reader} read
 * @returns {(request: Request) => Promise<Reply>}
 */
export function createAgent(read) {
  /** @type {Contestant} */
  let contestant;
  /** @type {Record<Request["method"], (task: any) => unknown>} */
  const methods = {
    survey,
    async enter(task) {
      contestant = await enter(task, read);
    },
    sample: () => contestant.sample(),
    traces: () => contestant.traces(),
    kernels: () => contestant.kernels(),
  };
  return async ({ method, task }) => {
    try {
      return { result: await methods[method](task) };
    } catch (error) {
      return { error: /** @type {Error} */ (error)?.message ?? String(error) };
    }
  };
}
