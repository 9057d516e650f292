// Rewrites known-failures.txt from a native run. A wrong answer is reported, never listed.
import { build } from "../../scripts/lib/presets.mjs";
import { Failure, main } from "../../scripts/lib/process.mjs";
import { readKnownFailures, surprises, writeKnownFailures } from "./known-failures.mjs";
import { runCases, ways } from "./suite.mjs";

await main(() => {
  build("debug", "weft");
  const known = readKnownFailures();
  const outcomes = runCases(ways.native());
  const failures = outcomes.flatMap((outcome) => {
    const listed = known.get(outcome.name);
    if (listed && listed.verdict !== "refused") {
      return [listed];
    }
    return outcome.verdict === "refused" ? [outcome] : [];
  });
  writeKnownFailures(failures);
  console.log(`${failures.length} of ${outcomes.length} cases are listed.`);
  const left = surprises(outcomes, readKnownFailures());
  if (left.length > 0) {
    throw new Failure(left.join("\n"));
  }
});
