// The benchmark's command line.
import { parseArgs } from "node:util";
import { Failure } from "../../scripts/lib/process.mjs";
import { allRows, mainRows } from "./rows.mjs";

const USAGE = `npm run bench -- [ROW...] [options]

  ROW                   a row, the part of a name before a slash, or "all"
  --threads N           for both sides (1)
  --host node|chromium  (node)
  --simd best|plain     plain rules out relaxed SIMD (best)
  --pairs N             pairs of samples in a row (11)
  --self RUNTIME        time weft or onnxruntime-web against itself, which must read 1.00
  --against FOLDER      time Weft against the dist/ of another checkout, in Node
  --profile             show Weft's time by operator and by node, and compare nothing
  --json FILE           write every sample
  --chart FILE          draw the ratios as SVG
  --no-build            use dist/ as it is

Rows: ${allRows.map(({ name }) => name).join(" ")}`;

const FLAGS = /** @type {const} */ ({
  threads: { type: "string", default: "1" },
  host: { type: "string", default: "node" },
  simd: { type: "string", default: "best" },
  pairs: { type: "string", default: "11" },
  self: { type: "string" },
  against: { type: "string" },
  profile: { type: "boolean" },
  json: { type: "string" },
  chart: { type: "string" },
  "no-build": { type: "boolean" },
  help: { type: "boolean" },
});

export function readOptions() {
  const { values, positionals } = parse();
  if (values.help) {
    console.log(USAGE);
    process.exit();
  }
  const host = oneOf("--host", values.host, /** @type {const} */ (["node", "chromium"]));
  const named = positionals.length > 0 ? positionals.flatMap(rowsCalled) : mainRows;
  const rows = named.filter((row) => host === "node" || !row.nodeOnly);
  if (rows.length === 0) {
    throw new Failure("These rows run only in Node");
  }
  if (values.against && host !== "node") {
    throw new Failure("--against works only in Node");
  }
  const runtimes = /** @type {const} */ (["weft", "onnxruntime-web"]);
  return {
    ...values,
    rows,
    host,
    threads: count("--threads", values.threads),
    pairs: count("--pairs", values.pairs),
    simd: oneOf("--simd", values.simd, /** @type {const} */ (["best", "plain"])),
    self: values.self === undefined ? undefined : oneOf("--self", values.self, runtimes),
  };
}

function parse() {
  try {
    return parseArgs({ options: FLAGS, allowPositionals: true });
  } catch (error) {
    throw new Failure(`${/** @type {Error} */ (error).message}\n\n${USAGE}`);
  }
}

/** @param {string} wanted */
function rowsCalled(wanted) {
  const rows = allRows.filter(
    ({ name }) => wanted === "all" || `${name}/`.startsWith(`${wanted}/`),
  );
  if (rows.length === 0) {
    throw new Failure(`No row is called ${wanted}\n\n${USAGE}`);
  }
  return rows;
}

/**
 * @template {string} Choice
 * @param {string} flag
 * @param {string} text
 * @param {readonly Choice[]} choices
 */
function oneOf(flag, text, choices) {
  const choice = choices.find((candidate) => candidate === text);
  if (!choice) {
    throw new Failure(`${flag} takes ${choices.join(" or ")}, not "${text}"`);
  }
  return choice;
}

/**
 * @param {string} flag
 * @param {string} text
 */
function count(flag, text) {
  if (!/^[1-9]\d*$/.test(text)) {
    throw new Failure(`${flag} takes a positive whole number, not "${text}"`);
  }
  return Number(text);
}
