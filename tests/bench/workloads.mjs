// The work that rows time. Each workload checks its answers before it can be sampled.
// This runs in Node and in pages, and gives every runtime the same calls.
import { checkOutputs } from "../models/compare.mjs";
import { toFeeds } from "../models/model.mjs";

/** @typedef {import("../models/model.mjs").Model} Model */
/** @typedef {import("../models/model.mjs").Session} Session */
/** @typedef {import("../models/model.mjs").Values} Values */
/** @typedef {import("../models/values.mjs").TensorValue} TensorValue */

/**
 * @typedef {object} Stage
 * @property {import("../models/model.mjs").Runtime} runtime
 * @property {{ model: Model, session: Session }[]} loaded
 * @property {string} [caseName]
 */

/** @typedef {() => Promise<number>} Sampler Gives one figure, in milliseconds. */

const BURST_MILLISECONDS = 100;
const LONGEST_ABORT_DELAY_MILLISECONDS = 20;

/**
 * Samples the mean time of `step` over a short burst.
 * @param {() => unknown} step
 * @returns {Sampler}
 */
export function burstsOf(step) {
  return async () => {
    const start = performance.now();
    let [runs, elapsed] = [0, 0];
    while (elapsed < BURST_MILLISECONDS) {
      await step();
      runs += 1;
      elapsed = performance.now() - start;
    }
    return elapsed / runs;
  };
}

/**
 * Runs a case twice and checks the second answer, which comes by the warm path that is timed.
 * @param {Stage} stage
 */
async function checkedCase({ runtime, loaded: [first], caseName }) {
  const { model, session } = /** @type {Stage["loaded"][0]} */ (first);
  const expected = await model.loadCase(caseName);
  const feeds = toFeeds(runtime, expected.inputs);
  await session.run(feeds);
  checkOutputs(await session.run(feeds), expected);
  return { session, feeds };
}

/**
 * Samples the time from when an abort is due until the run rejects. It counts from the due time
 * because a run that hogs the event loop delays the timer too.
 * @param {Session} session
 * @param {Values} feeds
 * @returns {Sampler}
 */
function abortsOf(session, feeds) {
  return async () => {
    const delay = Math.ceil(Math.random() * LONGEST_ABORT_DELAY_MILLISECONDS);
    const due = performance.now() + delay;
    const signal = AbortSignal.timeout(delay);
    const outcome = await session.run(feeds, { signal }).catch((reason) => reason);
    if (outcome !== signal.reason) {
      throw new Error("The run did not reject with the signal's reason");
    }
    return performance.now() - due;
  };
}

/**
 * Decodes greedily as clients do, passing the cache out and in, and gives the tokens.
 * @param {Stage["runtime"]} runtime
 * @param {Session} decoder
 * @param {Values} firstFeeds
 * @param {number} count
 */
async function decodeWhisper(runtime, decoder, firstFeeds, count) {
  const feeds = { ...firstFeeds };
  const tokens = [];
  while (tokens.length < count) {
    const { logits, ...cache } = await decoder.run(feeds);
    for (const [name, value] of Object.entries(cache)) {
      if (tokens.length === 0 || name.includes(".decoder.")) {
        feeds[name.replace("present", "past_key_values")] = value;
      }
    }
    const token = likeliestLastToken(/** @type {TensorValue} */ (logits));
    feeds.input_ids = new runtime.Tensor("int64", [token], [1, 1]);
    feeds.use_cache_branch = new runtime.Tensor("bool", [true], [1]);
    tokens.push(token);
  }
  return tokens;
}

/** @param {TensorValue} logits */
function likeliestLastToken({ data, dims }) {
  const scores = /** @type {Float32Array} */ (data).subarray(-(dims.at(-1) ?? 0));
  return scores.indexOf(scores.reduce((best, score) => Math.max(best, score)));
}

/** @satisfies {Record<string, (stage: Stage) => Promise<Sampler>>} */
export const workloads = {
  async run(stage) {
    const { session, feeds } = await checkedCase(stage);
    return burstsOf(() => session.run(feeds));
  },

  async abort(stage) {
    const { session, feeds } = await checkedCase(stage);
    return abortsOf(session, feeds);
  },

  async abortLoop(stage) {
    const { session, feeds } = await checkedCase(stage);
    const turns = new stage.runtime.Tensor("int64", [2n ** 62n], []);
    return abortsOf(session, { ...feeds, turns });
  },

  async transcribe(stage) {
    const encoder = await checkedCase(stage);
    const { model, session } = /** @type {Stage["loaded"][0]} */ (stage.loaded[1]);
    const prompt = toFeeds(stage.runtime, (await model.loadCase("first step")).inputs);
    const expected = model.manifest.generation?.tokens ?? [];
    const transcribe = async () => {
      const { last_hidden_state: encoded } = await encoder.session.run(encoder.feeds);
      const feeds = /** @type {Values} */ ({ ...prompt, encoder_hidden_states: encoded });
      return decodeWhisper(stage.runtime, session, feeds, expected.length);
    };
    const tokens = await transcribe();
    if (tokens.join() !== expected.join()) {
      throw new Error(`The tokens are ${tokens}; natively they are ${expected}`);
    }
    return burstsOf(transcribe);
  },
};
