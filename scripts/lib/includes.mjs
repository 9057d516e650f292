// Checks that includes point one way, as docs/architecture.md says.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Failure, root } from "./process.mjs";
import { sources } from "./sources.mjs";

/**
 * What each folder of src/ may include, besides itself and weft.h.
 * @type {Record<string, string[]>}
 */
const allowed = {
  base: [],
  threads: ["base"],
  cache: ["base", "threads"],
  kernels: ["base"],
  graph: ["base"],
  onnx: ["base", "graph"],
  ops: ["base", "threads", "cache", "kernels", "graph"],
  passes: ["base", "kernels", "graph", "ops"],
  runtime: ["base", "threads", "cache", "kernels", "graph", "onnx", "ops", "passes"],
};

/**
 * Why a file in src/`layer` may not include `header`, if it may not.
 * @param {string} layer
 * @param {string} header With its quotes or angle brackets.
 */
function objection(layer, header) {
  // Only the kernels are compiled once for each form of SIMD.
  if (layer !== "kernels" && ['"kernels/simd/simd.h"', "<wasm_simd128.h>"].includes(header)) {
    return "vector code belongs in src/kernels";
  }
  const target = header.match(/^"([^/]+)\//)?.[1];
  if (target && target !== layer && !allowed[layer]?.includes(target)) {
    return `src/${layer} may not use ${target}`;
  }
  return undefined;
}

export function checkIncludes() {
  const problems = sources("src/*.c", "src/*.h").flatMap((path) => {
    const layer = path.split("/")[1] ?? "";
    const includes = readFileSync(join(root, path), "utf8").matchAll(/^#\s*include (\S+)/gm);
    return [...includes].flatMap(([, header = ""]) => {
      const reason = objection(layer, header);
      return reason ? [`${path} includes ${header}: ${reason}`] : [];
    });
  });
  if (problems.length > 0) {
    throw new Failure(problems.join("\n"));
  }
}
