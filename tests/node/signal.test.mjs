// Runs that can be aborted. An endless Loop shows that the event loop gets its turns.
import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { InferenceSession, Tensor } from "weft-onnx";
import { configure, elements, open, places } from "./support/fixtures.mjs";
import { loopModel } from "./support/models.mjs";

const state = { next: "total" };
const ENDLESS = 2n ** 62n;

/**
 * The total after some more trips of loopModel.
 * @param {InferenceSession} session
 * @param {bigint} trips
 * @param {AbortSignal} [signal]
 */
async function count(session, trips, signal) {
  const feeds = { trips: new Tensor("int64", [trips], []) };
  return elements((await session.run(feeds, ["next"], signal && { signal })).next)[0];
}

/** Starts an endless run, and gives a function that aborts it and checks how it ends. */
function startEndless(/** @type {InferenceSession} */ session) {
  const controller = new AbortController();
  const reason = { own: "reason" };
  const ending = assert.rejects(count(session, ENDLESS, controller.signal), (e) => e === reason);
  return () => {
    controller.abort(reason);
    return ending;
  };
}

for (const { place, proxy } of places) {
  describe(place, () => {
    test("an abort gives the signal's reason, and leaves the state", async (t) => {
      configure(t, { proxy });
      const session = await open(t, loopModel(), { state });
      assert.equal(await count(session, 3n), 3);
      const abort = startEndless(session);
      await sleep(30);
      await abort();
      assert.equal(await count(session, 2n), 5);
    });

    test("a signal that has already fired starts nothing", async (t) => {
      configure(t, { proxy });
      const session = await open(t, loopModel(), { state });
      await assert.rejects(count(session, 1n, AbortSignal.abort()), { name: "AbortError" });
      assert.equal(await count(session, 2n), 2);
    });

    test("a signal that never fires changes nothing, and is let go", async (t) => {
      configure(t, { proxy });
      const session = await open(t, loopModel(), { state });
      const { signal } = new AbortController();
      assert.equal(await count(session, 500_000n, signal), 500_000);
      await assert.rejects(session.run({}, { signal }), /'trips'/);
      assert.deepEqual(getEventListeners(signal, "abort"), []);
    });

    test("later calls wait their turn, and can be aborted while they wait", async (t) => {
      configure(t, { proxy });
      const session = await open(t, loopModel(), { state });
      const abortFirst = startEndless(session);
      const abortSecond = startEndless(session);
      const later = [count(session, 1n), count(session, 2n), session.resetState()];
      const last = count(session, 4n, new AbortController().signal);
      await abortSecond();
      await abortFirst();
      assert.deepEqual(await Promise.all([...later, last]), [1, 3, undefined, 4]);
    });

    test("other sessions answer during a run", async (t) => {
      configure(t, { proxy });
      const session = await open(t, loopModel(), { state });
      const abort = startEndless(session);
      assert.equal(await count(await open(t, loopModel(), { state }), 7n), 7);
      await abort();
    });

    test("release ends a run, and those behind it", async (t) => {
      configure(t, { proxy });
      const session = await InferenceSession.create(loopModel(), { state });
      const runs = [count(session, ENDLESS, new AbortController().signal), count(session, 1n)];
      const endings = runs.map((run) => assert.rejects(run, /released before this call ended/));
      await session.release();
      await Promise.all(endings);
    });
  });
}

test("runSync does not overtake a run", async (t) => {
  const session = await open(t, loopModel(), { state });
  const feeds = { trips: new Tensor("int64", [1n], []) };
  const abort = startEndless(session);
  assert.throws(() => session.runSync(feeds), /cannot wait for the run that is under way/);
  const ending = abort();
  assert.deepEqual(elements(session.runSync(feeds, ["next"]).next), [1]);
  await ending;
});

test("an input that loses its buffer while it waits its turn is refused", async (t) => {
  const session = await open(t, loopModel(), { state });
  const abort = startEndless(session);
  const data = BigInt64Array.of(1n);
  const waiting = session.run({ trips: new Tensor("int64", data, []) });
  const refusal = assert.rejects(waiting, /was detached or resized/);
  structuredClone(data, { transfer: [data.buffer] });
  await Promise.all([abort(), refusal]);
  assert.equal(await count(session, 2n), 2);
});
