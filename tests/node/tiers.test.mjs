// No answer depends on V8's tier, on this machine's CPU. `npm run test:arm` does the same for ARM.
import assert from "node:assert/strict";
import { test } from "node:test";
import { runScript } from "./support/fixtures.mjs";

const script = `
  import { checkProductsAcrossTiers } from "${new URL("support/tiers.mjs", import.meta.url)}";
  console.log(JSON.stringify(await checkProductsAcrossTiers()));`;

const tiers = ["--liftoff-only", "--no-liftoff", "--wasm-dynamic-tiering"];
const cpus = process.arch === "x64" ? [[], ["--no-enable-avx"]] : [[]];

for (const flags of cpus.flatMap((cpu) => tiers.map((tier) => [tier, ...cpu]))) {
  test(`8-bit products are exact, and the probe has one answer, with ${flags.join(" ")}`, async () => {
    const findings = JSON.parse((await runScript(script, { flags })).stdout);
    assert.equal(findings.length, 1, findings.join(", then "));
  });
}
