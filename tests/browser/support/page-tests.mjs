// The tests of ordinary pages, which run in both Chromium and Firefox.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertExercised, NOT_ISOLATED, visit } from "./site.mjs";

/** A page that never reports has hung. */
export const patience = { timeout: 180_000 };

/** @param {import("./site.mjs").OpenPage} openPage */
export function testPages(openPage) {
  for (const proxy of [false, true]) {
    const flags = { numThreads: 3, proxy };
    const mode = proxy ? " behind the proxy" : "";

    test(`an isolated page has threads${mode}`, patience, async (t) => {
      const { outcome } = await visit(t, openPage, { script: "direct.mjs", flags, isolated: true });
      assertExercised(outcome, 3);
    });

    test(`a plain page has one thread${mode}, and is told why`, patience, async (t) => {
      const { outcome } = await visit(t, openPage, { script: "direct.mjs", flags });
      assertExercised(outcome, NOT_ISOLATED);
    });

    test(`a timer aborts an endless Loop${mode}`, patience, async (t) => {
      const { outcome } = await visit(t, openPage, { script: "abort.mjs", flags, isolated: true });
      assert.deepEqual(outcome, { isSignalsReason: true, total: 5 });
    });
  }
}
