// npm run bench: see docs/benchmarks.md, or pass --help.
import { readFileSync, writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { join, resolve } from "node:path";
import { installDependencies } from "../../scripts/lib/dependencies.mjs";
import { buildPackage } from "../../scripts/lib/package.mjs";
import { Failure, main, root } from "../../scripts/lib/process.mjs";
import { prepareModels } from "../models/store.mjs";
import { drawChart } from "./chart.mjs";
import { openChromium } from "./hosts/chromium.mjs";
import { openNode } from "./hosts/node.mjs";
import { measure } from "./measure.mjs";
import { readOptions } from "./options.mjs";
import { measureLimit, profile } from "./profile.mjs";
import { productRow } from "./rows.mjs";
import { failureLine, tableHeader, tableLine } from "./table.mjs";

/** @typedef {ReturnType<typeof readOptions>} Options */
/** @typedef {import("./hosts/node.mjs").Host} Host */
/** @typedef {import("./rows.mjs").Side} Side */

const folder = join(root, "tests/bench");
const pins = JSON.parse(readFileSync(join(folder, "package.json"), "utf8")).dependencies;

/** @type {(options: Options) => Side} */
const sideOf = ({ self = "weft", threads, simd }) => ({ runtime: self, threads, simd });

/**
 * @param {import("./rows.mjs").Row} row
 * @param {Options} options
 */
function sidesOf(row, options) {
  const side = sideOf(options);
  if (options.against) {
    const [candidate = side] = row.sides(side);
    return [candidate, { ...candidate, checkout: resolve(options.against) }];
  }
  return options.self ? [side, side] : row.sides(side);
}

/**
 * @param {Host} host
 * @param {Options} options
 */
function describeConditions(host, { threads, simd }) {
  return [
    cpus()[0]?.model.trim(),
    host.name,
    threads === 1 ? "1 thread" : `${threads} threads`,
    simd === "best" && host.hasRelaxedSimd
      ? `relaxed SIMD, dot product ${host.relaxedDot}`
      : "plain SIMD128",
    `onnxruntime-web ${pins["onnxruntime-web"]}`,
  ].join(", ");
}

/**
 * A row that fails does not stop the others.
 * @param {Host} host
 * @param {Options} options
 */
async function compare(host, options) {
  const conditions = describeConditions(host, options);
  console.log(`${conditions}\n\n${tableHeader}`);
  const results = [];
  for (const row of options.rows) {
    try {
      const sides = sidesOf(row, options);
      const result = await measure(host, row, sides, options.pairs);
      console.log(tableLine(result));
      results.push(result);
    } catch (error) {
      console.log(failureLine(row.name, /** @type {Error} */ (error).message));
    }
  }
  if (options.json) {
    writeFileSync(options.json, `${JSON.stringify({ conditions, results }, null, 2)}\n`);
  }
  if (options.chart) {
    writeFileSync(options.chart, drawChart(results, conditions));
  }
  if (results.length < options.rows.length) {
    throw new Failure(`${options.rows.length - results.length} row(s) failed`);
  }
}

/**
 * @param {Host} host
 * @param {Options} options
 */
async function showProfiles(host, options) {
  console.log(describeConditions(host, options));
  prepareModels(productRow.work.models);
  const limit = await measureLimit(host, sideOf(options));
  console.log(`The best float32 kernel reaches ${limit.toFixed(1)} GFLOP/s.`);
  console.log(
    "Winograd and integer kernels can pass it, as nodes count a plain loop's arithmetic.",
  );
  for (const row of options.rows) {
    console.log(`\n${await profile(host, row, sideOf(options), limit)}`);
  }
}

await main(async () => {
  const options = readOptions();
  installDependencies();
  installDependencies(folder);
  prepareModels(options.rows.flatMap((row) => row.work.models));
  if (!options["no-build"]) {
    buildPackage();
  }
  const host = await (options.host === "node" ? openNode() : openChromium());
  try {
    await (options.profile ? showProfiles : compare)(host, options);
  } finally {
    await host.close();
  }
});
