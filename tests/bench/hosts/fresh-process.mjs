// The costs of starting up: every sample is a new Node process.
import { fileURLToPath } from "node:url";
import { capture } from "../../../scripts/lib/process.mjs";
import { node24 } from "../../../scripts/lib/tools.mjs";
import { fileModuleUrl } from "./modules.mjs";
import { nodeFlags } from "./node.mjs";

const script = fileURLToPath(new URL("first-answer.mjs", import.meta.url));

/**
 * @param {import("../rows.mjs").Work} work
 * @param {import("../rows.mjs").Side} side
 * @returns {import("../measure.mjs").Source}
 */
export function inFreshProcesses(work, side) {
  const node = node24();
  const task = JSON.stringify({ work, side, moduleUrl: fileModuleUrl(side) });
  return {
    sample: async () => JSON.parse(capture(node, [...nodeFlags(side), script, task]))[work.kind],
    kernels: async () => undefined,
    close: async () => {},
  };
}
