import assert from "node:assert/strict";
import { test } from "node:test";
import { readKnownFailures, surprises } from "./known-failures.mjs";
import { runCases, suites, ways } from "./suite.mjs";

for (const [way, command] of Object.entries(ways)) {
  test(`ONNX's backend tests: ${way}`, (context) => {
    const outcomes = runCases(command());
    for (const suite of suites) {
      const run = outcomes.filter(
        ({ name, verdict }) => name.startsWith(`${suite}/`) && verdict !== "skipped",
      );
      const passed = run.filter(({ verdict }) => verdict === "pass");
      context.diagnostic(`${suite}: ${passed.length} of ${run.length} pass`);
      assert(passed.length > 0, `nothing in ${suite} passes`);
    }
    const found = surprises(outcomes, readKnownFailures());
    assert(found.length === 0, `${found.length} cases are not as listed:\n${found.join("\n")}`);
  });
}

test("outcomes that depart from the list are reported", () => {
  /** @type {(name: string, verdict: string) => import("./suite.mjs").Outcome} */
  const outcome = (name, verdict) => ({ name, verdict, reason: "why" });
  const listed = [outcome("mended", "refused"), outcome("gone", "refused")];
  listed.push(outcome("still", "refused"), outcome("dice", "random"), outcome("coin", "random"));
  const outcomes = [outcome("mended", "pass"), outcome("still", "refused")];
  outcomes.push(outcome("dice", "wrong"), outcome("coin", "refused"), outcome("new", "wrong"));
  assert.deepEqual(surprises(outcomes, new Map(listed.map((entry) => [entry.name, entry]))), [
    "pass    mended: why",
    "refused coin: why",
    "wrong   new: why",
    "gone is no case",
  ]);
});
