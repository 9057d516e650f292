// node scripts/test-outside.mjs SUITE: the tests that need more than `npm test` installs.
import { join } from "node:path";
import { installDependencies } from "./lib/dependencies.mjs";
import { buildPackage } from "./lib/package.mjs";
import { main, root, run } from "./lib/process.mjs";
import { sources } from "./lib/sources.mjs";
import { runSteps } from "./lib/steps.mjs";
import { node24 } from "./lib/tools.mjs";

/** @param {string[]} files */
function runTests(files) {
  buildPackage();
  run(node24(), ["--test", "--test-reporter=spec", ...files]);
}

/** @param {string} folder One under tests/ that has a package.json of its own. */
function withOwnPackages(folder) {
  installDependencies(join(root, "tests", folder));
  runTests(sources(`tests/${folder}/*.test.mjs`));
}

const suites = {
  firefox: () => runTests(["tests/browser/firefox.mjs"]),
  bundlers: () => withOwnPackages("bundlers"),
  clients: () => withOwnPackages("clients"),
};

await main(() => runSteps(suites, process.argv.slice(2)));
