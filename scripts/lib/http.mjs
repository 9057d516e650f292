// What the servers of the demo and of the tests share.
import { extname } from "node:path";

const contentTypes = new Map([
  [".css", "text/css"],
  [".html", "text/html"],
  [".js", "text/javascript"],
  [".mjs", "text/javascript"],
  [".wasm", "application/wasm"],
]);

/** A page may have threads only with these. */
export const isolationHeaders = {
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-embedder-policy": "require-corp",
};

/** @param {string} path */
export function contentTypeOf(path) {
  return contentTypes.get(extname(path)) ?? "application/octet-stream";
}
