// What an engine can do, found out from inside it.
import { loadRuntime } from "./runtime.mjs";
import { hasRelaxedSimd, raceTiles } from "./tiles.mjs";

/**
 * @typedef {object} Survey
 * @property {boolean} hasRelaxedSimd
 * @property {string} [relaxedDot] What Weft finds the relaxed dot product to do.
 * @property {import("./tiles.mjs").TileRate[]} tiles The fastest first.
 */

/**
 * @param {Omit<import("./runtime.mjs").Task, "work">} task For Weft.
 * @returns {Promise<Survey>}
 */
export async function survey(task) {
  const tiles = (await raceTiles(task.side.simd)).map(({ name, gflops }) => ({ name, gflops }));
  const stats = await (await loadRuntime(task)).stats?.();
  return { hasRelaxedSimd: hasRelaxedSimd(), relaxedDot: stats?.relaxedDot, tiles };
}
