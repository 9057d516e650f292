// Bundles web/ and Emscripten's glue into the JavaScript of dist/. Each file stands alone, with
// onnxruntime-common's Tensor inside it: workers and worklets have no import maps, and one file
// loads faster than twenty.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { versionIn } from "./dependencies.mjs";
import { buildFolder } from "./presets.mjs";
import { Failure, root } from "./process.mjs";

/** @typedef {import("esbuild").BuildOptions} BuildOptions */

const require = createRequire(import.meta.url);
const dist = join(root, "dist");
const nodeFolder = join(dist, "node");

const workers = {
  "weft-pool": "web/engine/pool-worker.ts",
  "weft-proxy": "web/proxy/worker.ts",
};

const notice = "/*! Weft, and onnxruntime-common (c) Microsoft Corporation. Both under MIT. */";

/**
 * One glue serves the plain and the relaxed binary, so theirs must differ in nothing but the name.
 * @param {string} name What the glue is to call its binary.
 * @param {string[]} targets
 */
function sharedGlue(name, targets) {
  const glues = targets.map((target) => {
    const glue = readFileSync(join(buildFolder("web"), `${target}.js`), "utf8");
    return glue.replaceAll(`${target}.wasm`, `${name}.wasm`);
  });
  if (new Set(glues).size !== 1) {
    throw new Failure(`The glue of ${targets.join(" and ")} differs`);
  }
  const path = join(buildFolder("web"), `${name}-glue.mjs`);
  writeFileSync(path, glues[0] ?? "");
  return path;
}

/**
 * @param {"browser" | "node"} host
 * @param {Record<string, string>} glues
 * @param {BuildOptions} options
 */
function bundleFor(host, glues, options) {
  const common = versionIn(join(root, "node_modules/onnxruntime-common"));
  const versions = { common, weft: versionIn(root) };
  // Loaded here, because a fresh clone imports this file before it has installed anything.
  /** @type {typeof import("esbuild")} */
  const esbuild = require("esbuild");
  esbuild.buildSync({
    absWorkingDir: root,
    bundle: true,
    platform: host,
    target: "es2022",
    alias: { "weft:host": `./web/host/${host}.ts`, ...glues },
    // The paths in tsconfig.json are for type checks: they would give Node the browser's host.
    tsconfigRaw: {},
    logLevel: "warning",
    ...options,
    define: { VERSIONS: JSON.stringify(versions), ...options.define },
  });
}

/** @param {Record<string, string>} glues */
function bundleForBrowsers(glues) {
  const common = { outdir: dist, minify: true };
  bundleFor("browser", glues, { ...common, format: "esm", entryPoints: workers });
  bundleFor("browser", glues, {
    ...common,
    format: "esm",
    entryPoints: ["web/index.ts"],
    banner: { js: notice },
  });
  bundleFor("browser", glues, {
    ...common,
    format: "iife",
    entryPoints: { "weft.min": "web/script-tag.ts" },
    define: { "import.meta.url": "scriptUrl" },
    inject: ["web/host/script-url.ts"],
    banner: { js: notice },
  });
}

/**
 * @param {Record<string, string>} glues
 * @param {Record<string, string>} entryPoints
 */
function bundleCommonJs(glues, entryPoints) {
  const scriptUrl = 'const scriptUrl = require("node:url").pathToFileURL(__filename).href;';
  bundleFor("node", glues, {
    outdir: nodeFolder,
    format: "cjs",
    outExtension: { ".js": ".cjs" },
    entryPoints,
    define: { "import.meta.url": "scriptUrl" },
    banner: { js: `${notice}\n"use strict";\n${scriptUrl}` },
  });
}

/**
 * Node's module is CommonJS, and its ES module only passes that on, so both share one `env`.
 * @param {Record<string, string>} glues
 */
function bundleForNode(glues) {
  bundleCommonJs(glues, { index: "web/index.ts", ...workers });
  const names = Object.keys(require(join(nodeFolder, "index.cjs")).default).join(", ");
  const lines = [
    'import weft from "./index.cjs";',
    `export const { ${names} } = weft;`,
    `export default { ${names} };`,
  ];
  writeFileSync(join(nodeFolder, "index.mjs"), `${lines.join("\n")}\n`);
}

/** @param {string[]} stems The SIMD forms whose binaries, with and without threads, are built. */
export function bundle(stems = ["weft", "weft-relaxed"]) {
  const threaded = stems.map((stem) => `${stem}-threads`);
  const glues = {
    "weft:glue/single": sharedGlue("weft", stems),
    "weft:glue/threads": sharedGlue("weft-threads", threaded),
  };
  mkdirSync(dist, { recursive: true });
  bundleForBrowsers(glues);
  bundleForNode(glues);
}

/** The program behind `npx weft`. Its workers run the script that `bundle` makes for the pool. */
export function bundleCommand() {
  const glue = sharedGlue("weft-command", ["weft-command", "weft-command-relaxed"]);
  bundleCommonJs({ "weft:command-glue": glue }, { "weft-command": "wasi/node/main.ts" });
}
