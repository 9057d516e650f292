// Holds 8-bit products of extreme values to plain loops while the engine's JIT tiers change. It
// needs a process in which Weft has not run yet, and works in Node, Deno and Bun.
import assert from "node:assert/strict";
import { env, InferenceSession, stats, Tensor } from "weft-onnx";
import { model, node, tensor, tensorType } from "./onnx.mjs";

// Eight rows take a tile of each height.
const [ROWS, DEPTH, COLUMNS] = [8, 64, 16];
const PROBES = 3000;
const RUNS = 40;

/** @type {Record<string, (k: number, n: number) => number>} */
const weightPatterns = {
  "all -128": () => -128,
  "a few pairs of -128": (k, n) => (k >> 1 === 2 * n && n % 2 ? -128 : ((k * n) % 127) - 63),
  "-128 beside -127": (k, n) => -128 + ((k + n) % 2),
  "a few pairs of 127": (k, n) => (k >> 1 === 2 * n && n % 2 ? 127 : ((k + n) % 127) - 63),
  "all 127": () => 127,
};

/** @type {((k: number) => number)[]} */
const rowPatterns = [() => 0, () => 255, (k) => (k * 37) % 256];

/**
 * @param {number} rows
 * @param {number} columns
 * @param {(row: number, column: number) => number} element
 */
function matrix(rows, columns, element) {
  return Array.from({ length: rows * columns }, (_, at) =>
    element(Math.floor(at / columns), at % columns),
  );
}

/**
 * @param {string} name
 * @param {(k: number, n: number) => number} weight
 */
async function openProduct(name, weight) {
  const b = Int8Array.from(matrix(DEPTH, COLUMNS, weight));
  const session = await InferenceSession.create(
    model({
      inputs: { a: tensorType("uint8", [ROWS, DEPTH]) },
      outputs: { y: tensorType("int32") },
      initializers: { b: tensor("int8", [DEPTH, COLUMNS], b) },
      nodes: [node("MatMulInteger", ["a", "b"], ["y"])],
    }),
  );
  // Each row meets each pattern.
  const turns = rowPatterns.map((_, turn) => {
    /** @type {(row: number, k: number) => number} */
    const code = (row, k) => rowPatterns[(row + turn) % rowPatterns.length]?.(k) ?? 0;
    const sums = matrix(ROWS, COLUMNS, (row, n) =>
      matrix(1, DEPTH, (_, k) => code(row, k) * weight(k, n)).reduce((sum, term) => sum + term),
    );
    const a = new Tensor("uint8", Uint8Array.from(matrix(ROWS, DEPTH, code)), [ROWS, DEPTH]);
    return { a, sums };
  });
  return { name, session, turns };
}

/**
 * Gives every value that `relaxedDot` took, in order. The probe gets hot before anything is packed,
 * so that it is optimized while the tiles are not.
 */
export async function checkProductsAcrossTiers() {
  env.wasm.numThreads = 1;
  const findings = new Set();
  for (let probe = 0; probe < PROBES; probe++) {
    findings.add((await stats()).relaxedDot);
  }
  const products = [];
  for (const [name, weight] of Object.entries(weightPatterns)) {
    products.push(await openProduct(name, weight));
  }
  for (let run = 0; run < RUNS; run++) {
    for (const { name, session, turns } of products) {
      for (const { a, sums } of turns) {
        const found = (await session.run({ a })).y?.data ?? [];
        const at = sums.findIndex((sum, index) => found[index] !== sum);
        assert(at < 0, `${name}, run ${run}: element ${at} is ${found[at]}, not ${sums[at]}`);
      }
    }
    findings.add((await stats()).relaxedDot);
  }
  await Promise.all(products.map(({ session }) => session.release()));
  return [...findings];
}
