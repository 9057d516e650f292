// The list in known-failures.txt, and how outcomes are held against it.
import { readFileSync, writeFileSync } from "node:fs";

/** @typedef {import("./suite.mjs").Outcome} Outcome */

const path = new URL("known-failures.txt", import.meta.url);

const heading = `# The cases of ONNX's backend tests that Weft does not pass, and why.
#   refused  Weft gives an error. The run fails if the case does anything else.
#   random   The case expects NumPy's random numbers. It must run, but its values are not compared.
#   inexact  The expected values are themselves off by more than the tolerance, so Weft's differ.
#   departs  The expected values are not what exporters mean. Weft gives onnxruntime's instead.
# \`node tests/conformance/update.mjs\` rewrites the refusals, with Weft's own messages as reasons.
`;

/** @returns {Map<string, Outcome>} */
export function readKnownFailures() {
  const lines = readFileSync(path, "utf8").split(/\r?\n/);
  const entries = lines.filter((line) => line && !line.startsWith("#"));
  return new Map(
    entries.map((line) => {
      const [, verdict, name, reason] =
        line.match(/^(refused|random|inexact|departs) +(\S+): (.+)$/) ?? [];
      if (!verdict || !name || !reason) {
        throw new Error(`known-failures.txt: "${line}" is not "KIND CASE: REASON"`);
      }
      return [name, { name, verdict, reason }];
    }),
  );
}

/** @param {Outcome} outcome */
export function describe({ name, verdict, reason }) {
  return `${verdict.padEnd(7)} ${name}: ${reason}`;
}

/** @param {Outcome[]} failures */
export function writeKnownFailures(failures) {
  writeFileSync(path, `${heading}\n${failures.map(describe).join("\n")}\n`);
}

/**
 * A line for each way in which the outcomes depart from the list.
 * @param {Outcome[]} outcomes
 * @param {Map<string, Outcome>} known
 */
export function surprises(outcomes, known) {
  /** @type {Record<string, string[]>} */
  const acceptable = {
    pass: ["pass"],
    refused: ["refused"],
    random: ["pass", "wrong"],
    inexact: ["wrong"],
    departs: ["wrong"],
  };
  const unexpected = outcomes.filter(({ name, verdict }) => {
    const listed = known.get(name)?.verdict ?? "pass";
    return verdict !== "skipped" && !acceptable[listed]?.includes(verdict);
  });
  const names = new Set(outcomes.map(({ name }) => name));
  return [
    ...unexpected.map((outcome) =>
      describe({ ...outcome, reason: outcome.reason || "but it is listed as a known failure" }),
    ),
    ...[...known.keys()].filter((name) => !names.has(name)).map((name) => `${name} is no case`),
  ];
}
