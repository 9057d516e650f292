// Runs files of node:test on the built package.
import { buildPackage } from "./package.mjs";
import { Failure, run } from "./process.mjs";
import { sources } from "./sources.mjs";

/** @param {string} pattern Selects files, as in `sources`. */
export function runNodeTests(pattern, node = process.execPath) {
  const files = sources(pattern);
  // Given no file, Node would go looking for tests all over the project.
  if (files.length === 0) {
    throw new Failure(`There are no tests in ${pattern}`);
  }
  buildPackage();
  run(node, ["--test", "--test-reporter=spec", ...files]);
}
