// Where each runtime's module is.
import { pathToFileURL } from "node:url";
import { root } from "../../../scripts/lib/process.mjs";

const dependencies = "tests/bench/node_modules";

/** Paths from the project's root. onnxruntime-web is in its smallest form that has the CPU. */
const modulePaths = {
  node: {
    weft: "dist/node/index.mjs",
    "onnxruntime-web": `${dependencies}/onnxruntime-web/dist/ort.node.min.mjs`,
    tfjs: `${dependencies}/@tensorflow/tfjs-backend-wasm/dist/tf-backend-wasm.node.js`,
  },
  chromium: {
    weft: "dist/index.js",
    "onnxruntime-web": `${dependencies}/onnxruntime-web/dist/ort.wasm.min.mjs`,
  },
};

/**
 * The module that a side loads in Node.
 * @param {import("../rows.mjs").Side} side
 */
export function nodeModuleUrl({ runtime, checkout = root }) {
  return moduleUrl("node", runtime, pathToFileURL(checkout).href);
}

/**
 * @param {keyof typeof modulePaths} host
 * @param {string} runtime
 * @param {string} [base] The URL of the project's root.
 */
export function moduleUrl(host, runtime, base = pathToFileURL(root).href) {
  return `${base}/${/** @type {Record<string, string>} */ (modulePaths[host])[runtime]}`;
}
