// The single-kernel models, written for TensorFlow.js. Its wasm backend runs these on XNNPACK, with
// the weights packed once. Like an ONNX run, a step starts and ends with a typed array.
import { checkOutputs } from "../models/compare.mjs";
import { decodeValue } from "../models/values.mjs";
import { burstsOf } from "./workloads.mjs";

/** @typedef {import("../models/values.mjs").TensorValue} TensorValue */

/** @type {Record<string, (tf: any, weights: any) => (x: unknown) => any>} */
const kernels = {
  product: (tf, b) => (a) => tf.fused.matMul({ a, b }),
  convolution(tf, weights) {
    const filter = tf.transpose(weights, [2, 3, 1, 0]);
    return (x) => tf.conv2d(x, filter, 1, "same");
  },
  depthwise(tf, weights) {
    const filter = tf.transpose(weights, [2, 3, 0, 1]);
    return (x) => tf.depthwiseConv2d(x, filter, 1, "same");
  },
};

/**
 * @param {import("./runtime.mjs").Task} task
 * @param {import("../models/model.mjs").Model} model
 */
export async function tensorFlowContestant({ moduleUrl }, model) {
  const { default: tf } = await import(import.meta.resolve("@tensorflow/tfjs-core"));
  await import(moduleUrl);
  tf.enableProdMode();
  if (!(await tf.setBackend("wasm"))) {
    throw new Error("TensorFlow.js could not start its wasm backend");
  }
  /** @type {(value: unknown) => unknown} */
  const toTensor = (value) => {
    const { data, dims } = /** @type {TensorValue} */ (value);
    return tf.tensor(data, dims);
  };
  const expected = await model.loadCase();
  const [, weights] = decodeValue(await model.read(`${model.name}/weights.pb`));
  const kernel = kernels[model.name]?.(tf, toTensor(weights));
  const step = () => {
    // `tidy` searches its result for tensors, so the output's data must be read outside it.
    const tensor = tf.tidy(() => kernel?.(toTensor(expected.inputs.x)));
    const y = { type: tensor.dtype, dims: tensor.shape, data: tensor.dataSync() };
    tensor.dispose();
    return { y };
  };
  checkOutputs(step(), expected);
  return { sample: burstsOf(step) };
}
