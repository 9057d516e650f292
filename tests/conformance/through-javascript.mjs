// Does what `weft test CASE...` does, through the JavaScript API, and prints the same lines. It
// adds the verdict "skipped", for a case whose inputs or outputs have a type that JavaScript lacks.
import assert from "node:assert/strict";
import { basename, join } from "node:path";
import { env, InferenceSession, Tensor } from "weft-onnx";
import { capture, root } from "../../scripts/lib/process.mjs";
import { python } from "../../scripts/lib/tools.mjs";

/** @typedef {{ type: Tensor.Type, dims: number[], data: string | string[] }} DescribedTensor */
/** @typedef {DescribedTensor | DescribedTensor[] | null} Described */
/** @typedef {{ inputs: Record<string, Described>, outputs: Record<string, Described> }} DataSet */

// The run under wasmtime covers relaxed SIMD.
env.wasm.simd = "fixed";

// ONNX's own. No case in these suites overrides them.
const tolerance = { relative: 1e-3, absolute: 1e-7 };

const arrays = {
  float16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
  bool: Uint8Array,
  int4: Uint8Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint4: Uint8Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
};

/** @param {DescribedTensor} described */
function toTensor({ type, dims, data }) {
  if (type === "string") {
    return new Tensor(type, /** @type {string[]} */ (data), dims);
  }
  const { buffer } = new Uint8Array(Buffer.from(/** @type {string} */ (data), "base64"));
  return new Tensor(type, new arrays[type](buffer), dims);
}

/** @param {Described} described */
function toValue(described) {
  return Array.isArray(described) ? described.map(toTensor) : described && toTensor(described);
}

/** @param {number} bits */
function fromHalf(bits) {
  const exponent = (bits >> 10) & 31;
  const fraction = (bits & 1023) / 1024;
  const sign = bits >> 15 ? -1 : 1;
  if (exponent === 31) {
    return fraction ? Number.NaN : sign * Number.POSITIVE_INFINITY;
  }
  return sign * (exponent ? 2 ** (exponent - 15) * (1 + fraction) : 2 ** -14 * fraction);
}

/**
 * @param {Tensor} tensor
 * @returns {unknown[]}
 */
function elements({ type, data }) {
  if (type === "float16" && data instanceof Uint16Array) {
    return Array.from(data, fromHalf);
  }
  return [...data];
}

/**
 * @param {unknown} actual
 * @param {Tensor | Tensor[] | null} expected
 */
function assertAgrees(actual, expected) {
  if (expected === null) {
    assert.equal(actual, null);
  } else if (Array.isArray(expected)) {
    assert(Array.isArray(actual), "it is not a sequence");
    assert.equal(actual.length, expected.length);
    for (const [index, item] of expected.entries()) {
      assertAgrees(actual[index], item);
    }
  } else {
    assert(actual instanceof Tensor, "it is not a tensor");
    assert.deepEqual([actual.type, actual.dims], [expected.type, expected.dims]);
    const found = elements(actual);
    for (const [index, wanted] of elements(expected).entries()) {
      const margin = tolerance.absolute + tolerance.relative * Math.abs(Number(wanted));
      const isClose =
        expected.type.startsWith("float") &&
        Number.isFinite(wanted) &&
        Math.abs(Number(found[index]) - Number(wanted)) <= margin;
      if (!isClose && !Object.is(found[index], wanted)) {
        assert.fail(`element ${index} is ${found[index]}, not ${wanted}`);
      }
    }
  }
}

/**
 * @param {string} folder
 * @param {DataSet[]} dataSets
 */
async function runCase(folder, dataSets) {
  const session = await InferenceSession.create(join(folder, "model.onnx"));
  try {
    for (const { inputs, outputs } of dataSets) {
      const feeds = Object.entries(inputs).map(([name, value]) => [name, toValue(value)]);
      const results = await session.run(Object.fromEntries(feeds));
      for (const [name, value] of Object.entries(outputs)) {
        assertAgrees(results[name], toValue(value));
      }
    }
  } finally {
    await session.release();
  }
}

/**
 * @param {string} folder
 * @param {DataSet[] | null} dataSets
 */
async function judge(folder, dataSets) {
  const name = basename(folder);
  if (!dataSets) {
    return `skipped ${name}`;
  }
  try {
    await runCase(folder, dataSets);
    return `pass ${name}`;
  } catch (error) {
    const { cause } = /** @type {Error} */ (error);
    if (error instanceof WebAssembly.RuntimeError || cause instanceof WebAssembly.RuntimeError) {
      throw error;
    }
    const verdict = error instanceof assert.AssertionError ? "wrong" : "refused";
    return `${verdict} ${name}: ${/** @type {Error} */ (error).message.replace(/\s+/g, " ")}`;
  }
}

const folders = process.argv.slice(2);
const script = join(root, "tests/conformance/describe_cases.py");
const lines = capture(python("test"), [script, ...folders], { cwd: process.cwd() }).split("\n");
for (const [index, folder] of folders.entries()) {
  console.log(await judge(folder, JSON.parse(lines[index] ?? "")));
}
