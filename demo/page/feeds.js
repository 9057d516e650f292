// Made-up inputs for a model that the page knows nothing about.
import { Tensor } from "weft-onnx";

/** @typedef {import("weft-onnx").InferenceSession.ValueMetadata} Port */

const MOST_ELEMENTS = 2 ** 26;

/**
 * The name under which a dimension that is not fixed gets its size.
 * @param {Port} port
 * @param {string | number} dimension
 * @param {number} axis
 */
function symbolOf(port, dimension, axis) {
  if (typeof dimension === "number" && dimension >= 0) {
    return undefined;
  }
  return typeof dimension === "string" && dimension ? dimension : `${port.name}, axis ${axis}`;
}

/**
 * The dimensions that the inputs leave open, each with a likely size.
 * @param {readonly Port[]} ports
 */
export function openDimensions(ports) {
  const sizes = new Map();
  for (const port of ports) {
    const shape = port.isTensor ? port.shape : [];
    shape.forEach((dimension, axis) => {
      const symbol = symbolOf(port, dimension, axis);
      if (symbol !== undefined && !sizes.has(symbol)) {
        const isPicture = shape.length === 4 && shape[1] === 3;
        sizes.set(symbol, axis === 0 ? 1 : isPicture ? 224 : 16);
      }
    });
  }
  return /** @type {Map<string, number>} */ (sizes);
}

/**
 * Floats are random, or 0 in 16 bits. Integers are 1, which suits both masks and indices.
 * @param {Port} port
 * @param {FormData} sizes
 */
function makeInput(port, sizes) {
  if (!port.isTensor) {
    throw new Error(`The page makes only tensors, but input "${port.name}" is something else.`);
  }
  const dims = port.shape.map((dimension, axis) => {
    const symbol = symbolOf(port, dimension, axis);
    return Number(symbol === undefined ? dimension : sizes.get(symbol));
  });
  const length = dims.reduce((product, size) => product * size, 1);
  if (length > MOST_ELEMENTS) {
    throw new Error(`Input "${port.name}" would have ${length} elements. Choose smaller sizes.`);
  }
  if (port.type === "float32" || port.type === "float64") {
    const values = new (port.type === "float32" ? Float32Array : Float64Array)(length);
    return new Tensor(
      port.type,
      values.map(() => Math.random()),
      dims,
    );
  }
  if (port.type === "float16") {
    return new Tensor("float16", new Uint16Array(length), dims);
  }
  return new Tensor(port.type, Array(length).fill(port.type === "string" ? "weft" : 1), dims);
}

/**
 * @param {readonly Port[]} ports
 * @param {FormData} sizes
 */
export function makeFeeds(ports, sizes) {
  return Object.fromEntries(ports.map((port) => [port.name, makeInput(port, sizes)]));
}
