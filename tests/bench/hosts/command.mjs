// The `weft` command, under wasmtime or as `npx` starts it: every sample is one `weft bench`.
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { capture, root } from "../../../scripts/lib/process.mjs";
import { node24, python } from "../../../scripts/lib/tools.mjs";
import { Model } from "../../models/model.mjs";
import { modelsFolder, readModelFile } from "../../models/store.mjs";
import { fileModuleUrl } from "./modules.mjs";
import { nodeFlags } from "./node.mjs";

/** @typedef {import("../rows.mjs").Side} Side */

/** @type {Record<string, (side: Side) => [program: string, ...args: string[]]>} */
const launchers = {
  wasmtime: () => [
    python("test"),
    join(root, "tests/support/run_wasmtime.py"),
    `--dir=${modelsFolder}`,
  ],
  npx: (side) => [node24(), ...nodeFlags(side)],
};

/**
 * @param {import("../rows.mjs").Work} work
 * @param {Side} side
 * @returns {Promise<import("../measure.mjs").Source | undefined>} None unless the side is a command.
 */
export async function asCommand({ models: [name = ""], caseName }, side) {
  const launcher = launchers[side.runtime];
  if (!launcher) {
    return undefined;
  }
  const [program, ...start] = [...launcher(side), fileURLToPath(fileModuleUrl(side))];
  /** @param {string[]} args */
  const weft = (...args) => capture(program, [...start, ...args, `--threads=${side.threads}`]);
  const model = await Model.open(name, readModelFile);
  const folder = join(modelsFolder, model.caseFolder(caseName));
  const inputs = Object.keys((await model.loadCase(caseName)).inputs).flatMap((input, index) => [
    "--input",
    `${input}=${folder}/input_${index}.pb`,
  ]);
  weft("test", join(modelsFolder, name));
  /** @type {{ medianMs: number, threads: number, kernels?: string } | undefined} */
  let report;
  return {
    // Without --runs it runs for two seconds, so the median is of runs after V8 has warmed up.
    async sample() {
      const file = join(modelsFolder, name, "model.onnx");
      report = JSON.parse(weft("bench", file, ...inputs, "--json"));
      if (report?.threads !== side.threads) {
        throw new Error(`The command has ${report?.threads} thread(s), not ${side.threads}`);
      }
      return report.medianMs;
    },
    kernels: async () => report?.kernels,
    close: async () => {},
  };
}
