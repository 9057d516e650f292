// The small models that the tests share, each with its answer by plain loops. It runs in browsers too.
import { model, node, tensor, tensorType } from "./onnx.mjs";

/**
 * Numbers that are exact in float32, as are their products and sums, so no test needs a tolerance.
 * @param {number} length
 * @param {number} seed
 */
export function smallIntegers(length, seed) {
  return Float32Array.from({ length }, (_, i) => ((i * (2 * seed + 5) + (i >> 3) + seed) % 7) - 3);
}

/** y = x + [10, 20], for x of shape [rows, 2]. */
export function addModel() {
  return model({
    inputs: { x: tensorType("float32", ["rows", 2]) },
    outputs: { y: tensorType("float32", ["rows", 2]) },
    initializers: { w: tensor("float32", [2], Float32Array.of(10, 20)) },
    nodes: [node("Add", ["x", "w"], ["y"], {}, "plus")],
  });
}

/**
 * y = x, for any type of value.
 * @param {import("./onnx.mjs").Fields} type
 */
export function identityModel(type) {
  return model({
    inputs: { x: type },
    outputs: { y: type },
    nodes: [node("Identity", ["x"], ["y"])],
  });
}

/** next = total + x and y = -next, in float32 [2]. Meant for `state: { next: "total" }`. */
export function sumModel() {
  const pair = tensorType("float32", [2]);
  return model({
    inputs: { x: pair, total: pair },
    outputs: { y: pair, next: pair },
    nodes: [node("Add", ["total", "x"], ["next"]), node("Neg", ["next"], ["y"])],
  });
}

/** next = total + 1, `trips` times over in a Loop. Meant for `state: { next: "total" }` too. */
export function loopModel() {
  const number = tensorType("float32", [1]);
  const flag = tensorType("bool", []);
  const body = {
    inputs: { trip: tensorType("int64", []), goOn: flag, before: number },
    outputs: { stillGoOn: flag, after: number },
    nodes: [node("Identity", ["goOn"], ["stillGoOn"]), node("Add", ["before", "one"], ["after"])],
  };
  return model({
    inputs: { trips: tensorType("int64", []), total: number },
    outputs: { next: number },
    initializers: { one: tensor("float32", [1], Float32Array.of(1)) },
    nodes: [node("Loop", ["trips", "", "total"], ["next"], { body: { graph: body } })],
  });
}

/**
 * y = x times a square matrix of weights, for x of shape [rows, size].
 * @param {number} size
 * @param {Float32Array} [weights]
 */
export function productModel(size, weights = smallIntegers(size * size, 1)) {
  return model({
    inputs: { x: tensorType("float32", ["rows", size]) },
    outputs: { y: tensorType("float32", ["rows", size]) },
    initializers: { w: tensor("float32", [size, size], weights) },
    nodes: [node("MatMul", ["x", "w"], ["y"])],
  });
}

/**
 * What productModel(size) gives for `x`.
 * @param {Float32Array} x
 * @param {number} size
 */
export function productAnswer(x, size) {
  const weights = smallIntegers(size * size, 1);
  return x.map((_, index) => {
    const column = index % size;
    let sum = 0;
    for (let k = 0; k < size; k++) {
      sum += (x[index - column + k] ?? 0) * (weights[k * size + column] ?? 0);
    }
    return sum;
  });
}
