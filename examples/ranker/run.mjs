// node run.mjs ranker.onnx: scores three candidates with the model that build.py writes.
import { InferenceSession, Tensor } from "weft-onnx";

const candidates = [
  { dense: [0.5, 1, 0, -1], tags: [3, 1400, 9999], views: [7, 7, 512] },
  { dense: [-1, 0, 2, 0.25], tags: [], views: [8080] },
  { dense: [0, 0.75, -0.5, 1], tags: [42], views: [1, 2, 3, 4, 5] },
];

/**
 * Bags of different sizes travel as one list of indices, and the length of each.
 * @param {string} name
 * @param {number[][]} lists
 */
function bags(name, lists) {
  const lengths = lists.map((list) => list.length);
  return {
    [`${name}_indices`]: new Tensor("int32", lists.flat()),
    [`${name}_lengths`]: new Tensor("int32", lengths),
  };
}

const dense = candidates.flatMap((candidate) => candidate.dense);
const tags = candidates.map((candidate) => candidate.tags);
const views = candidates.map((candidate) => candidate.views);

const session = await InferenceSession.create(process.argv[2] ?? "ranker.onnx");
const { score } = await session.run({
  dense: new Tensor("float32", dense, [candidates.length, 4]),
  ...bags("tag", tags),
  ...bags("view", views),
});
for (const [index, value] of Array.from(/** @type {Float32Array} */ (score?.data)).entries()) {
  console.log(`candidate ${index}: ${value.toFixed(4)}`);
}
await session.release();
