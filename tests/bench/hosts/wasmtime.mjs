// The WASI build under the `wasmtime` command on PATH: every sample is one `weft bench`.
import { join } from "node:path";
import { capture, root } from "../../../scripts/lib/process.mjs";
import { Model } from "../../models/model.mjs";
import { modelsFolder, readModelFile } from "../../models/store.mjs";

/**
 * @param {import("../rows.mjs").Work} work
 * @param {import("../rows.mjs").Side} side
 * @returns {Promise<import("../measure.mjs").Source>}
 */
export async function underWasmtime({ models: [name = ""], caseName }, { checkout = root }) {
  const start = ["run", "--dir", `${modelsFolder}::/models`, join(checkout, "dist/weft-cli.wasm")];
  /** @param {string[]} args */
  const weft = (...args) => capture("wasmtime", [...start, ...args]);
  const model = await Model.open(name, readModelFile);
  const folder = `/models/${model.caseFolder(caseName)}`;
  const inputs = Object.keys((await model.loadCase(caseName)).inputs).flatMap((input, index) => [
    "--input",
    `${input}=${folder}/input_${index}.pb`,
  ]);
  weft("test", `/models/${name}`);
  const command = ["bench", `/models/${name}/model.onnx`, ...inputs, "--runs", "3", "--json"];
  return { sample: async () => JSON.parse(weft(...command)).medianMs, close: async () => {} };
}
