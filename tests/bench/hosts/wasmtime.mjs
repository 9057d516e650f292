// The WASI build under the `wasmtime` command on PATH: every sample is one `weft bench`.
import { capture } from "../../../scripts/lib/process.mjs";
import { Model } from "../../models/model.mjs";
import { modelsFolder, readModelFile } from "../../models/store.mjs";

/** @param {string[]} args */
function weft(...args) {
  const mount = `${modelsFolder}::/models`;
  return capture("wasmtime", ["run", "--dir", mount, "dist/weft-cli.wasm", ...args]);
}

/**
 * @param {import("../rows.mjs").Work} work
 * @returns {Promise<import("../measure.mjs").Source>}
 */
export async function underWasmtime({ models: [name = ""], caseName }) {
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
