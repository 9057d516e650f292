// The costs of starting up: every sample is a new Node process.
import { fileURLToPath } from "node:url";
import { capture } from "../../../scripts/lib/process.mjs";
import { node24 } from "../../../scripts/lib/tools.mjs";
import { nodeModuleUrl } from "./modules.mjs";

const script = fileURLToPath(new URL("first-answer.mjs", import.meta.url));

/**
 * @param {import("../rows.mjs").Work} work
 * @param {import("../rows.mjs").Side} side
 * @returns {import("../measure.mjs").Source}
 */
export function inFreshProcesses(work, side) {
  const node = node24();
  const task = JSON.stringify({ work, side, moduleUrl: nodeModuleUrl(side) });
  return {
    sample: async () => JSON.parse(capture(node, [script, task]))[work.kind],
    close: async () => {},
  };
}
