// Rewrites known-failures.txt from a native run. A wrong answer is never listed: it is reported.
import { build } from "../../scripts/lib/presets.mjs";
import { Failure, main } from "../../scripts/lib/process.mjs";
import { readKnownFailures, surprises, writeKnownFailures } from "./known-failures.mjs";
import { runCases, ways } from "./suite.mjs";

await main(() => {
  build("debug", "weft");
  const known = readKnownFailures();
  const outcomes = runCases(ways.native());
  const failures = outcomes
    .filter(({ name, verdict }) => verdict === "refused" || known.get(name)?.verdict === "random")
    .map((outcome) => known.get(outcome.name) ?? outcome);
  writeKnownFailures(failures);
  console.log(`${failures.length} of ${outcomes.length} cases are listed.`);
  const left = surprises(outcomes, readKnownFailures());
  if (left.length > 0) {
    throw new Failure(left.join("\n"));
  }
});
