// node scripts/test-outside.mjs SUITE: the tests that need more than `npm test` installs.
import { join } from "node:path";
import { installDependencies } from "./lib/dependencies.mjs";
import { runNodeTests } from "./lib/node-tests.mjs";
import { main, root } from "./lib/process.mjs";
import { runSteps } from "./lib/steps.mjs";
import { node24 } from "./lib/tools.mjs";

/** @param {string} folder One under tests/ that has a package.json of its own. */
function withOwnPackages(folder) {
  installDependencies(join(root, "tests", folder));
  runNodeTests(`tests/${folder}/*.test.mjs`, node24());
}

const suites = {
  firefox: () => runNodeTests("tests/browser/firefox.mjs", node24()),
  bundlers: () => withOwnPackages("bundlers"),
  clients: () => withOwnPackages("clients"),
};

await main(() => runSteps(suites, process.argv.slice(2)));
