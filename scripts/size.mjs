// The size gate: prints the size of each web binary in dist/, and fails if one is too large.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "./lib/presets.mjs";
import { Failure, main, root } from "./lib/process.mjs";

const binaries = ["weft", "weft-relaxed", "weft-threads", "weft-relaxed-threads"];
const limits = { bytes: 1_000_000, gzipped: 350_000 };

await main(() => {
  build("web", ...binaries);
  const sizes = binaries.map((name) => {
    const bytes = readFileSync(join(root, "dist", `${name}.wasm`));
    return { name, bytes: bytes.length, gzipped: gzipSync(bytes, { level: 9 }).length };
  });
  console.table([...sizes, { name: "limit", ...limits }]);
  if (sizes.some(({ bytes, gzipped }) => bytes > limits.bytes || gzipped > limits.gzipped)) {
    throw new Failure("A web binary is over the size limit.");
  }
});
