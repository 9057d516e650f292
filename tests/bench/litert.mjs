// A model of the catalogue in LiteRT.js, whose wasm accelerator is XNNPACK. Like an ONNX run, a
// step starts and ends with typed arrays.
import { checkOutputs } from "../models/compare.mjs";
import { burstsOf } from "./workloads.mjs";

/** @typedef {import("../models/values.mjs").TensorValue} TensorValue */

/**
 * @param {import("./runtime.mjs").Task} task
 * @param {import("../models/model.mjs").Model} model
 */
export async function liteRtContestant({ work, side, moduleUrl }, model) {
  const { loadLiteRt, loadAndCompile, Tensor } = await import(moduleUrl);
  const build = side.simd === "plain" ? "litert_wasm_compat_internal.js" : "";
  if (build && side.threads > 1) {
    throw new Error("LiteRT.js has threads only with relaxed SIMD");
  }
  const wasmUrl = new URL(`../wasm/${build}`, import.meta.resolve(moduleUrl));
  await loadLiteRt(wasmUrl.href, { threads: side.threads > 1 });
  const compiled = await loadAndCompile(await model.read(`${model.name}/model.tflite`), {
    accelerator: "wasm",
    cpuOptions: { numThreads: side.threads },
  });

  const expected = await model.loadCase(work.caseName);
  const feeds = /** @type {TensorValue[]} */ (Object.values(expected.inputs)).map(asConverted);
  const names = Object.keys(expected.native);
  const step = async () => {
    const inputs = feeds.map(({ data, dims }) => new Tensor(data, dims));
    /** @type {any[]} */
    const results = await compiled.run(inputs);
    const outputs = results.map((tensor, index) => [
      names[index],
      { type: tensor.type.dtype, dims: tensor.type.layout.dimensions, data: tensor.toTypedArray() },
    ]);
    for (const tensor of [...inputs, ...results]) {
      tensor.delete();
    }
    return Object.fromEntries(outputs);
  };
  await step();
  checkOutputs(await step(), expected);
  return { sample: burstsOf(step) };
}

/**
 * An input as tests/models/convert_litert.py declares it: 32-bit integers, or an image with its
 * channels last.
 * @param {TensorValue} value
 */
function asConverted({ data, dims }) {
  if (data instanceof BigInt64Array) {
    return { data: Int32Array.from(data, Number), dims };
  }
  const [batch = 0, channels = 0, height = 0, width = 0] = dims;
  const area = height * width;
  const pixels = Float32Array.from({ length: data.length }, (_, index) => {
    const [pixel, channel] = [Math.floor(index / channels), index % channels];
    return Number(data[(Math.floor(pixel / area) * channels + channel) * area + (pixel % area)]);
  });
  return { data: pixels, dims: [batch, height, width, channels] };
}
