// No input should make Weft crash, so these tests break a copy of the package to see what follows.
import assert from "node:assert/strict";
import { test } from "node:test";
import { alteredPackage, elements, floats } from "./support/fixtures.mjs";
import { addModel, productModel } from "./support/models.mjs";

/** @typedef {typeof import("weft-onnx")} Weft */

const SIZE = 256;

/** A stack past the end of memory makes a pool worker trap in its first task. */
const breakStack = (/** @type {string} */ script) =>
  script.replace("stack_restore(stackTop)", "stack_restore(-16)");

const exitOnProduct = (/** @type {string} */ script) => `${script}
  require("node:worker_threads").parentPort.on("message", ({ name, parameters }) => {
    if (name === "run" && parameters[1].inputs[0].dims[0] === ${SIZE}) process.exit(7);
  });`;

/** @type {[name: string, file: string, alter: typeof breakStack, proxy: boolean, cause: RegExp][]} */
const crashes = [
  ["a pool worker traps", "weft-pool.cjs", breakStack, false, /unreachable/],
  ["a pool worker traps under the proxy", "weft-pool.cjs", breakStack, true, /unreachable/],
  ["the proxy worker exits", "weft-proxy.cjs", exitOnProduct, true, /exited with code 7/],
];

for (const [name, file, alter, proxy, cause] of crashes) {
  for (const options of [{}, { signal: new AbortController().signal }]) {
    test(`${name}${options.signal ? ", in a run with a signal" : ""}`, async (t) => {
      /** @type {Weft} */
      const { env, InferenceSession, stats } = await import(alteredPackage(t, file, alter));
      Object.assign(env.wasm, { numThreads: 2, proxy });
      const feeds = { x: floats([1, 2], [1, 2]) };
      const bystander = await InferenceSession.create(addModel());
      const session = await InferenceSession.create(productModel(SIZE));
      const x = floats(new Float32Array(SIZE * SIZE), [SIZE, SIZE]);
      const crash = {
        name: "RuntimeError",
        message: new RegExp(`^Weft crashed .*${cause.source}.* must be created again$`),
      };
      // The caller may do all of a run's tasks before the worker wakes.
      await assert.rejects(async () => {
        for (let runs = 0; runs < 100_000; runs++) {
          await session.run({ x }, options);
        }
      }, crash);

      const fresh = await InferenceSession.create(addModel());
      await assert.rejects(bystander.run(feeds), crash);
      await assert.rejects(bystander.fork(), crash);
      await assert.rejects(session.resetState(), crash);
      await Promise.all([session.release(), bystander.release()]);
      assert.deepEqual(elements((await fresh.run(feeds)).y), [11, 22]);
      assert.equal((await stats()).liveGraphs, 1);
      await fresh.release();
    });
  }
}
