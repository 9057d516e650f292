// The worker pool: how many threads there are, and that their number changes no answer.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import os from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { InferenceSession, stats } from "weft-onnx";
import { root } from "../../scripts/lib/process.mjs";
import {
  alteredPackage,
  configure,
  elements,
  floats,
  open,
  runScript,
} from "./support/fixtures.mjs";
import { addModel, productAnswer, productModel, smallIntegers } from "./support/models.mjs";
import { model, node, tensor, tensorType } from "./support/onnx.mjs";

/** @param {number} length Numbers whose sums round, so that any change of order shows. */
function irregular(length) {
  return Float32Array.from({ length }, (_, i) => Math.sin(i * i));
}

function networkModel() {
  return model({
    inputs: { x: tensorType("float32", [1, 16, 48, 48]) },
    outputs: { y: tensorType("float32"), mean: tensorType("float32") },
    initializers: {
      filters: tensor("float32", [64, 16, 3, 3], irregular(64 * 16 * 9)),
      weights: tensor("float32", [48, 200], irregular(48 * 200)),
    },
    nodes: [
      node("Conv", ["x", "filters"], ["features"], { pads: [1, 1, 1, 1] }),
      node("Tanh", ["features"], ["bounded"]),
      node("MatMul", ["bounded", "weights"], ["scores"]),
      node("Softmax", ["scores"], ["y"]),
      node("ReduceMean", ["scores"], ["mean"]),
    ],
  });
}

test("outputs are bit-identical for 1, 2, 3 and 8 workers", async (t) => {
  const feeds = { x: floats(irregular(16 * 48 * 48), [1, 16, 48, 48]) };
  const results = [];
  for (const numThreads of [1, 2, 3, 8]) {
    configure(t, { numThreads });
    const session = await open(t, networkModel());
    assert.equal((await stats()).workers, numThreads);
    results.push(await session.run(feeds), await session.run(feeds));
  }
  assert.ok(new Set(elements(results[0]?.y)).size > 1000);
  for (const result of results) {
    assert.deepEqual(result, results[0]);
  }
});

test("workers follow the memory as it grows", async (t) => {
  configure(t, { numThreads: 3 });
  const size = 64;
  const session = await open(t, productModel(size));
  const row = smallIntegers(size, 2);
  const answer = productAnswer(row, size);
  for (let rows = 4096; rows < 200_000; rows = Math.ceil(rows * 1.5)) {
    const x = new Float32Array(rows * size).map((_, i) => row[i % size] ?? 0);
    const y = /** @type {Float32Array} */ (session.runSync({ x: floats(x, [rows, size]) }).y?.data);
    assert.ok(y.length === x.length && y.every((value, i) => value === answer[i % size]));
  }
});

/** Threads for the default, none, higher and middle. */
const countsByCores = { 1: [1, 1, 1, 1], 2: [1, 2, 1, 1], 8: [4, 8, 4, 2], 16: [8, 16, 8, 4] };

for (const [cores, counts] of Object.entries(countsByCores)) {
  test(`affinity gives ${counts} threads on a host of ${cores} cores`, async (t) => {
    t.mock.method(os, "availableParallelism", () => Number(cores));
    const found = [];
    for (const affinity of /** @type {const} */ ([undefined, "none", "higher", "middle"])) {
      configure(t, affinity ? { affinity } : {});
      found.push((await stats()).workers);
    }
    assert.deepEqual(found, counts);
  });
}

test("a list gives a thread for each distinct core, and numThreads overrides it", async (t) => {
  configure(t, { affinity: [0, 5, 5, 9] });
  assert.equal((await stats()).workers, 3);
  configure(t, { affinity: [0, 5, 5, 9], numThreads: 2 });
  assert.equal((await stats()).workers, 2);
});

test("settings that make no sense are refused, until they are mended", async (t) => {
  /** @type {[object, RegExp][]} */
  const mistakes = [
    [{ affinity: "fastest" }, /affinity must be 'none', 'higher', 'middle' or a list.*'fastest'/],
    [{ affinity: [] }, /empty list of cores/],
    [{ affinity: [-1] }, /a core in env\.wasm\.affinity must be an integer/],
    [{ numThreads: 1.5 }, /numThreads must be an integer/],
  ];
  for (const [flags, message] of mistakes) {
    configure(t, flags);
    await assert.rejects(InferenceSession.create(addModel()), message);
  }
  configure(t, {});
  await open(t, addModel());
});

/** A program that runs a model twice under `flags`, never releases it, and prints what it saw. */
function reportScript(/** @type {string} */ module, /** @type {object} */ flags) {
  return `
    import { env, InferenceSession, stats, Tensor } from "${module}";
    import { addModel } from "./tests/node/support/models.mjs";
    Object.assign(env.wasm, ${JSON.stringify(flags)});
    await InferenceSession.create(addModel());
    const session = await InferenceSession.create(addModel());
    const { y } = await session.run({ x: new Tensor("float32", [1, 2], [1, 2]) });
    const { workers, fallback } = await stats();
    console.log(JSON.stringify({ y: [...y.data], workers, fallback }));`;
}

for (const proxy of [false, true]) {
  test(`idle workers do not keep Node alive, with proxy ${proxy}`, async () => {
    const { stdout, stderr } = await runScript(reportScript("weft-onnx", { numThreads: 3, proxy }));
    assert.deepEqual([JSON.parse(stdout), stderr], [{ y: [11, 22], workers: 3 }, ""]);
  });
}

/** @type {[name: string, file: string, script: string, flags: object, reason: RegExp][]} */
const brokenWorkers = [
  ["throws", "weft-pool.cjs", "throw new Error('broken')", {}, /could not start: broken/],
  ["exits", "weft-pool.cjs", "", {}, /could not start: a worker exited with code 0/],
  ["is silent", "weft-pool.cjs", "setInterval(Date, 1e3)", { initTimeout: 200 }, /did not answer/],
  ["is the proxy", "weft-proxy.cjs", "throw new Error('broken')", { proxy: true }, /proxy.*broken/],
];

for (const [name, file, script, flags, reason] of brokenWorkers) {
  test(`with a worker that ${name}, Weft runs alone and says why once`, async (t) => {
    const module = alteredPackage(t, file, () => script);
    const { stdout, stderr } = await runScript(reportScript(module, { numThreads: 3, ...flags }));
    const { y, workers, fallback } = JSON.parse(stdout);
    assert.deepEqual([y, workers], [[11, 22], 1]);
    assert.match(fallback, reason);
    assert.equal(stderr, `Weft runs on one thread, because ${fallback}\n`);
  });
}

test("a binary without threads runs alone", async (t) => {
  t.mock.method(console, "warn", () => undefined);
  configure(t, { numThreads: 2, binary: readFileSync(join(root, "dist/weft.wasm")) });
  const { workers, fallback } = await stats();
  assert.deepEqual([workers, fallback], [1, "env.wasm.binary is a binary without threads"]);
});

test("shared memory settles for a smaller limit where the host refuses 4 GiB", async (t) => {
  const { Memory } = WebAssembly;
  /** @type {(number | undefined)[]} */
  const limits = [];
  t.after(() => Object.assign(WebAssembly, { Memory }));
  WebAssembly.Memory = class extends Memory {
    constructor(/** @type {WebAssembly.MemoryDescriptor} */ descriptor) {
      limits.push(descriptor.maximum);
      if (descriptor.maximum !== 16384) {
        throw new RangeError("could not allocate memory");
      }
      super(descriptor);
    }
  };
  configure(t, { numThreads: 4 });
  const session = await open(t, addModel());
  assert.deepEqual(elements(session.runSync({ x: floats([1, 2], [1, 2]) }).y), [11, 22]);
  assert.deepEqual([limits, (await stats()).workers], [[65536, 32768, 16384], 4]);
});
