// node scripts/test.mjs [SUITE...]: builds what is missing, and runs the tests.
import { buildPackage } from "./lib/package.mjs";
import { build, ctest } from "./lib/presets.mjs";
import { Failure, main, run } from "./lib/process.mjs";
import { sources } from "./lib/sources.mjs";
import { runSteps } from "./lib/steps.mjs";
import { node24, python } from "./lib/tools.mjs";

/**
 * Runs tests/FOLDER/*.test.mjs on the built package.
 * @param {string} folder
 * @param {string} [node]
 */
function nodeTests(folder, node = process.execPath) {
  const files = sources(`tests/${folder}/*.test.mjs`);
  if (files.length === 0) {
    throw new Failure(`There are no tests in tests/${folder}`);
  }
  buildPackage();
  run(node, ["--test", "--test-reporter=spec", ...files]);
}

const suites = {
  unit() {
    build("debug", "unit_tests");
    ctest("debug", ".");
  },
  threads() {
    build("tsan", "threads_tests");
    ctest("tsan", "_threads_test$");
  },
  kernels() {
    build("wasi", "unit_tests");
    ctest("wasi", ".");
  },
  node() {
    // An older Node loads the plain binaries, and Node 24 the relaxed ones.
    for (const node of new Set([process.execPath, node24()])) {
      nodeTests("node", node);
    }
  },
  browser: () => nodeTests("browser"),
  cli() {
    build("debug", "weft");
    build("wasi");
    run(python("test"), ["-m", "pytest", "--quiet", "tests/cli"]);
  },
  conformance() {
    build("debug", "weft");
    nodeTests("conformance");
  },
  comparison: () => nodeTests("models"),
  fuzz: () => run(process.execPath, ["tests/fuzz/run.mjs"]),
  differential: () => run(process.execPath, ["tests/differential/run.mjs"]),
  examples() {
    buildPackage();
    run(python("test"), ["-m", "pytest", "--quiet", "tests/examples"]);
  },
  package: () => nodeTests("package"),
  scripts: () => run(python("test"), ["-m", "pytest", "--quiet", "tests/scripts"]),
};

await main(() => runSteps(suites, process.argv.slice(2)));
