#!/usr/bin/env node
// `npx weft`: runs weft-cli.wasm with the files, the folder and the environment of this process.
import { readFileSync } from "node:fs";
import { parse, sep } from "node:path";

// Node would warn on every use that its WASI is experimental.
process.removeAllListeners("warning");
const { WASI } = await import("node:wasi");

const { root } = parse(process.cwd());
const wasi = new WASI({
  version: "preview1",
  args: ["weft", ...process.argv.slice(2)],
  env: { ...process.env, PWD: `/${process.cwd().slice(root.length).replaceAll(sep, "/")}` },
  preopens: { "/": root },
});
const binary = readFileSync(new URL("../dist/weft-cli.wasm", import.meta.url));
// V8 calls Node's own functions by a fast path, on which Node 20 and 22 may collect garbage and
// crash once memory is large. A plain function in between keeps it off that path.
const calls = Object.entries(wasi.wasiImport).map(([name, call]) => [
  name,
  (/** @type {unknown[]} */ ...args) => call(...args),
]);
const imports = { wasi_snapshot_preview1: Object.fromEntries(calls) };
const { instance } = await WebAssembly.instantiate(binary, imports);
process.exitCode = wasi.start(instance);
