// What a session holds beside its model: state, constants and a profile.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { InferenceSession, stats, Tensor } from "weft-onnx";
import { configure, elements, floats, open, places } from "./support/fixtures.mjs";
import { addModel, productModel, smallIntegers, sumModel } from "./support/models.mjs";
import { model, node, tensorType, typeNumber } from "./support/onnx.mjs";

const state = { next: "total" };

/**
 * The running total of sumModel after adding `x`.
 * @param {InferenceSession} session
 * @param {number[]} x
 */
async function totalAfter(session, x) {
  return elements((await session.run({ x: floats(x) }, ["next"])).next);
}

/** @param {string} json */
function nodeEvents(json) {
  const trace = JSON.parse(json);
  /** @type {{ ph: string, dur: number }[]} */
  const events = trace.traceEvents ?? trace;
  return events.filter((event) => event.ph === "X" && JSON.stringify(event).includes("plus"));
}

for (const { place, proxy } of places) {
  describe(place, () => {
    test("state starts as zeros, and can be read, seeded and reset", async (t) => {
      configure(t, { proxy });
      const session = await open(t, sumModel(), { state });
      assert.deepEqual(await session.run({ x: floats([1, 2]) }), { y: floats([-1, -2]) });
      assert.deepEqual(await totalAfter(session, [1, 2]), [2, 4]);
      await session.run({ x: floats([1, 1]), total: floats([100, 200]) });
      assert.deepEqual(await totalAfter(session, [1, 2]), [102, 203]);
      await session.resetState();
      assert.deepEqual(await totalAfter(session, [1, 2]), [1, 2]);
    });

    test("a failed run leaves the state as it was", async (t) => {
      configure(t, { proxy });
      const type = tensorType("int32", [1]);
      const bytes = model({
        inputs: { x: type, total: type },
        outputs: { y: type, next: type },
        nodes: [node("Add", ["total", "x"], ["next"]), node("Div", ["x", "next"], ["y"])],
      });
      const session = await open(t, bytes, { state });
      /** @param {number} x */
      const add = (x) => session.run({ x: new Tensor("int32", [x]) }, ["y", "next"]);
      await add(5);
      await assert.rejects(add(-5), /Div/);
      assert.deepEqual(elements((await add(1)).next), [6]);
    });

    test("a run whose outputs cannot be handed over leaves the state too", async (t) => {
      configure(t, { proxy });
      const session = await open(t, sumModel(), { state });
      const feeds = { x: floats([1, 2]) };
      const { signal } = new AbortController();
      const [fitting, disposed] = [floats([0, 0]), floats([0, 0])];
      disposed.dispose();
      for (const runs of [1, 2]) {
        const misfit = { y: fitting, next: floats([0]) };
        await assert.rejects(session.run(feeds, misfit), /'next' is float32 \[2\]/);
        await assert.rejects(session.run(feeds, misfit, { signal }), /'next' is float32 \[2\]/);
        await assert.rejects(session.run(feeds, { y: disposed }), /fetches\['y'\].*disposed/);
        assert.deepEqual(await totalAfter(session, [1, 2]), [runs, 2 * runs]);
      }
      assert.deepEqual(elements(fitting), [0, 0]);
    });

    test("forks keep their own state, and outlive their source", async (t) => {
      configure(t, { proxy });
      const first = await InferenceSession.create(sumModel(), { state });
      await totalAfter(first, [1, 1]);
      const second = await first.fork();
      t.after(() => second.release());
      assert.deepEqual(await totalAfter(second, [10, 20]), [10, 20]);
      assert.deepEqual(await totalAfter(first, [1, 1]), [2, 2]);
      await first.release();
      assert.deepEqual(await totalAfter(second, [10, 20]), [20, 40]);
    });

    test("constants replace initializers and inputs, by copy", async (t) => {
      configure(t, { proxy });
      const w = floats([100, 200]);
      const adder = await open(t, addModel(), { constants: { w } });
      const summer = await open(t, sumModel(), { constants: { total: w } });
      w.data.fill(0);
      assert.deepEqual(elements((await adder.run({ x: floats([1, 2], [1, 2]) })).y), [101, 202]);
      assert.deepEqual(await totalAfter(summer, [1, 2]), [101, 202]);
      await assert.rejects(InferenceSession.create(addModel(), { constants: { v: w } }), /'v'/);
    });

    test("a profile has an event for each node of each run", async (t) => {
      configure(t, { proxy });
      const feeds = { x: floats([1, 2], [1, 2]) };
      const session = await open(t, addModel(), { enableProfiling: true });
      await session.run(feeds);
      await session.run(feeds);
      assert.equal(nodeEvents(await session.endProfiling()).length, 2);
      await session.run(feeds);
      session.startProfiling();
      await session.run(feeds);
      assert.equal(nodeEvents(await session.endProfiling()).length, 1);
    });
  });
}

test("a state that grows goes back too, when an output has a type that Tensor lacks", async (t) => {
  const rows = (/** @type {string} */ name) => tensorType("float32", [1, 1, name, 2]);
  const bytes = model({
    inputs: { x: tensorType("float32", [1, 1, 1, 2]), total: rows("past") },
    outputs: { next: rows("all"), y: tensorType("float32"), narrow: [] },
    nodes: [
      node("Concat", ["total", "x"], ["next"], { axis: 2 }),
      node("Neg", ["x"], ["y"]),
      node("Cast", ["x"], ["narrow"], { to: typeNumber("bfloat16") }),
    ],
  });
  const session = await open(t, bytes, { state });
  const row = (/** @type {number} */ value) => ({ x: floats([value, value], [1, 1, 1, 2]) });
  for (const value of [1, 2, 3]) {
    await session.run(row(value), ["y"]);
    await assert.rejects(session.run(row(9), ["narrow"]), /'narrow' has type bfloat16/);
  }
  const { next } = await session.run(row(4), ["next"]);
  assert.deepEqual(elements(next), [1, 1, 2, 2, 3, 3, 4, 4]);
});

test("forks share one copy of the weights", async (t) => {
  const size = 1024;
  const feeds = { x: floats(smallIntegers(size, 2), [1, size]) };
  const session = await open(t, productModel(size));
  const expected = await session.run(feeds);
  const before = await stats();
  for (let i = 0; i < 20; i++) {
    const fork = await session.fork();
    t.after(() => fork.release());
    assert.deepEqual(await fork.run(feeds), expected);
  }
  assert.ok((await stats()).heapBytes - before.heapBytes < size * size * 4);
});

test("a state pair that cannot work is refused", async () => {
  const { create } = InferenceSession;
  await assert.rejects(create(sumModel(), { state: { nest: "total" } }), /'nest'/);
  await assert.rejects(create(sumModel(), { state: { next: "totl" } }), /'totl'/);
  await assert.rejects(
    create(sumModel(), { state: { next: "total\0" } }),
    /state\['next'\] must be a name/,
  );
  const cast = model({
    inputs: { total: tensorType("float32", [1]) },
    outputs: { next: tensorType("int32", [1]) },
    nodes: [node("Cast", ["total"], ["next"], { to: typeNumber("int32") })],
  });
  await assert.rejects(create(cast, { state }), /(?=.*int32)(?=.*float32)/);
});
