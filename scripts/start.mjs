// `npm start`: builds only what this Node loads, and runs the example.
import { bundle } from "./lib/bundle.mjs";
import { installDependencies } from "./lib/dependencies.mjs";
import { build } from "./lib/presets.mjs";
import { main, run } from "./lib/process.mjs";

const FIRST_NODE_WITH_RELAXED_SIMD = 21;

await main(() => {
  const major = Number.parseInt(process.versions.node, 10);
  const stem = major >= FIRST_NODE_WITH_RELAXED_SIMD ? "weft-relaxed" : "weft";
  installDependencies();
  build("web", stem, `${stem}-threads`);
  bundle([stem]);
  run(process.execPath, ["demo/classify.mjs"]);
});
