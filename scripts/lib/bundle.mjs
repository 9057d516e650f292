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

const workers = {
  "weft-pool": "web/engine/pool-worker.ts",
  "weft-proxy": "web/proxy/worker.ts",
};

const notice = "/*! Weft, and onnxruntime-common (c) Microsoft Corporation. Both under MIT. */";

/**
 * One glue serves the plain and the relaxed binary, so theirs must differ in nothing but the name.
 * @param {"" | "-threads"} suffix
 * @param {string[]} stems
 */
function sharedGlue(suffix, stems) {
  const glues = stems.map((stem) => {
    const glue = readFileSync(join(buildFolder("web"), `${stem}${suffix}.js`), "utf8");
    return glue.replaceAll(`${stem}${suffix}.wasm`, `weft${suffix}.wasm`);
  });
  if (new Set(glues).size !== 1) {
    throw new Failure(`The glue of weft${suffix} and weft-relaxed${suffix} differs`);
  }
  const path = join(buildFolder("web"), `glue${suffix}.mjs`);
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
 * Node's module is CommonJS, and its ES module only passes that on, so both share one `env`.
 * @param {Record<string, string>} glues
 */
function bundleForNode(glues) {
  const outdir = join(dist, "node");
  const scriptUrl = 'const scriptUrl = require("node:url").pathToFileURL(__filename).href;';
  bundleFor("node", glues, {
    outdir,
    format: "cjs",
    outExtension: { ".js": ".cjs" },
    entryPoints: { index: "web/index.ts", ...workers },
    define: { "import.meta.url": "scriptUrl" },
    banner: { js: `${notice}\n"use strict";\n${scriptUrl}` },
  });
  const names = Object.keys(require(join(outdir, "index.cjs")).default).join(", ");
  const lines = [
    'import weft from "./index.cjs";',
    `export const { ${names} } = weft;`,
    `export default { ${names} };`,
  ];
  writeFileSync(join(outdir, "index.mjs"), `${lines.join("\n")}\n`);
}

/** @param {string[]} stems The SIMD forms whose binaries, with and without threads, are built. */
export function bundle(stems = ["weft", "weft-relaxed"]) {
  const glues = {
    "weft:glue/single": sharedGlue("", stems),
    "weft:glue/threads": sharedGlue("-threads", stems),
  };
  mkdirSync(dist, { recursive: true });
  bundleForBrowsers(glues);
  bundleForNode(glues);
}
