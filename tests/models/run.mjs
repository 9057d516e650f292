// npm run test:models [NAME...]
// Compares Weft with native onnxruntime on real models. Each has a process of its own, so that
// gigabytes of weights do not pile up and a crash is pinned on one model.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { buildPackage } from "../../scripts/lib/package.mjs";
import { Failure, main } from "../../scripts/lib/process.mjs";
import { modelNames, prepareModels } from "./store.mjs";

const check = fileURLToPath(new URL("check.mjs", import.meta.url));

await main(() => {
  const names = process.argv.length > 2 ? process.argv.slice(2) : modelNames;
  prepareModels(names);
  buildPackage();
  const failed = names.filter(
    (name) => spawnSync(process.execPath, [check, name], { stdio: "inherit" }).status !== 0,
  );
  if (failed.length > 0) {
    throw new Failure(`${failed.length} of ${names.length} models failed: ${failed.join(", ")}`);
  }
  console.log(`All ${names.length} models agree with native onnxruntime.`);
});
