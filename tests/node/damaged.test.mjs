// Models with damaged bytes. Each must run or be refused in words, and harm no other session.
import assert from "node:assert/strict";
import { test } from "node:test";
import { InferenceSession, stats, Tensor } from "weft-onnx";
import { elements, floats, open } from "./support/fixtures.mjs";
import { addModel, loopModel, productModel, smallIntegers } from "./support/models.mjs";
import { model, node, tensor, tensorType } from "./support/onnx.mjs";

const DAMAGES_PER_MODEL = 1500;

/** @param {number[]} values */
function integers(...values) {
  return tensor("int64", [values.length], BigInt64Array.from(values, BigInt));
}

const imageModel = model({
  inputs: { x: tensorType("float32", [1, 2, 6, 6]) },
  outputs: { y: tensorType("float32") },
  initializers: {
    w: tensor("float32", [2, 1, 3, 3], smallIntegers(18, 1)),
    shape: integers(2, -1),
    pads: integers(0, 1, 0, 2),
    picks: integers(1, 0, -1),
  },
  nodes: [
    node("Conv", ["x", "w"], ["a"], { group: 2, pads: [1, 1, 1, 1], dilations: [1, 1] }),
    node("MaxPool", ["a"], ["b"], { kernel_shape: [2, 2], strides: [2, 2] }),
    node("Transpose", ["b"], ["c"], { perm: [0, 2, 3, 1] }),
    node("Reshape", ["c", "shape"], ["d"]),
    node("Pad", ["d", "pads"], ["e"], { mode: "reflect" }),
    node("Gather", ["e", "picks"], ["f"], { axis: 1 }),
    node("Concat", ["f", "d"], ["g"], { axis: -1 }),
    node("Softmax", ["g"], ["y"], { axis: 0 }),
  ],
});

/** @type {[name: string, bytes: Uint8Array, feeds: InferenceSession.FeedsType][]} */
const originals = [
  ["a product", productModel(3), { x: floats(smallIntegers(6, 2), [2, 3]) }],
  ["a Loop", loopModel(), { trips: new Tensor("int64", [3], []), total: floats([1]) }],
  ["an image network", imageModel, { x: floats(smallIntegers(72, 2), [1, 2, 6, 6]) }],
];

/** A seeded source of integers below a bound. */
function randomSource() {
  let seed = 1;
  return (/** @type {number} */ bound) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * bound);
  };
}

/**
 * Changing bytes in place mostly keeps the framing, so that the damage reaches past the parser.
 * @param {Uint8Array} original
 * @param {(bound: number) => number} random
 */
function damage(original, random) {
  const bytes = original.slice();
  for (let count = 1 + random(2); count > 0; count--) {
    const at = random(bytes.length);
    bytes[at] = [random(256), random(8), 0x7f, 0xff, (bytes[at] ?? 0) + 1][random(5)] ?? 0;
  }
  return random(20) === 0 ? bytes.subarray(0, random(bytes.length)) : bytes;
}

/**
 * @param {Uint8Array} bytes
 * @param {InferenceSession.FeedsType} feeds
 */
async function attempt(bytes, feeds) {
  /** @type {InferenceSession | undefined} */
  let session;
  try {
    session = await InferenceSession.create(bytes);
    await session.run(feeds, { signal: AbortSignal.timeout(5000) });
    return "ran";
  } catch (error) {
    const hex = Buffer.from(bytes).toString("hex");
    assert.ok(error instanceof Error && error.message, `${error} for ${hex}`);
    assert.ok(!(error instanceof WebAssembly.RuntimeError), `${error.stack} for ${hex}`);
    return session ? "failed" : "refused";
  } finally {
    await session?.release();
  }
}

for (const [name, original, feeds] of originals) {
  test(`${DAMAGES_PER_MODEL} damaged copies of ${name}`, async (t) => {
    const bystander = await open(t, addModel());
    const { liveGraphs } = await stats();
    const random = randomSource();
    const outcomes = new Set();
    assert.equal(await attempt(original, feeds), "ran");
    for (let i = 0; i < DAMAGES_PER_MODEL; i++) {
      outcomes.add(await attempt(damage(original, random), feeds));
      const { y } = bystander.runSync({ x: floats([i, 0], [1, 2]) });
      assert.deepEqual(elements(y), [i + 10, 20]);
    }
    assert.deepEqual([...outcomes].sort(), ["failed", "ran", "refused"]);
    assert.equal((await stats()).liveGraphs, liveGraphs);
  });
}
