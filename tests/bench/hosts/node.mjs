// V8 in Node: a process for each side.
import { capture } from "../../../scripts/lib/process.mjs";
import { node24 } from "../../../scripts/lib/tools.mjs";
import { fileModuleUrl } from "./modules.mjs";
import { forkAgent } from "./process.mjs";

/** @param {import("../rows.mjs").Side} side */
export function nodeFlags({ revectorize }) {
  return revectorize ? ["--experimental-wasm-revectorize"] : [];
}

/** @returns {Promise<import("./host.mjs").Engine>} */
export async function openNode() {
  const node = node24();
  return {
    name: `Node ${capture(node, ["--print", "process.versions.node"])}`,
    moduleUrl: fileModuleUrl,
    connect: async (side) => forkAgent(node, nodeFlags(side)),
    close: async () => {},
  };
}
