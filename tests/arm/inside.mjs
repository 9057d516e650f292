// inside.mjs PLAN: what runs in an engine under qemu. It prints a line for each check.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { basename } from "node:path";
import process from "node:process";
import { checkProductsAcrossTiers } from "../node/support/tiers.mjs";
import { runWasi } from "../support/wasi.mjs";
import { observeColdAndHot } from "./instructions.mjs";

/**
 * @typedef {object} Plan
 * @property {boolean[]} usesExtension As in hosts.mjs.
 * @property {string[]} kernelTests WASI programs.
 * @property {string} commandLine The WASI program of `weft`.
 * @property {string} cases A folder for `weft test`.
 */

/** @type {Plan} */
const plan = JSON.parse(process.argv[2] ?? "");

/**
 * @param {string} name
 * @param {() => void | Promise<void>} body
 */
async function check(name, body) {
  try {
    await body();
    console.log(`pass ${name}`);
  } catch (error) {
    console.log(`FAILED ${name}: ${error}`);
    process.exitCode = 1;
  }
}

await check("the host is the one that was asked for, and fuses every multiply-add", () => {
  const expected = plan.usesExtension.map((uses) => ({
    dot: uses ? 65536 : -65536,
    madd: 2 ** -24,
    nmadd: -(2 ** -24),
  }));
  assert.deepEqual(observeColdAndHot(), expected);
});

await check("the package has the signed kernel cold and hot, and exact products", async () => {
  assert.deepEqual(await checkProductsAcrossTiers(), ["exact (signed)"]);
});

for (const path of plan.kernelTests) {
  await check(basename(path), () => assert.equal(runWasi([path]), 0));
}

await check("the generated cases", () => {
  // Each is named, because Deno's WASI lists only the start of a large folder.
  const cases = readdirSync(plan.cases).map((name) => `/cases/${name}`);
  assert.equal(runWasi([plan.commandLine, "test", ...cases], { "/cases": plan.cases }), 0);
});

console.log("finished");
