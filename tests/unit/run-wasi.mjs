// Runs a unit test that was built for WASI. The relaxed forms need Node 22 or later.
import { readFileSync } from "node:fs";
import { WASI } from "node:wasi";

const args = process.argv.slice(2);
const wasi = new WASI({ version: "preview1", args });
const module = new WebAssembly.Module(readFileSync(args[0] ?? ""));
const imports = { wasi_snapshot_preview1: wasi.wasiImport };
process.exitCode = wasi.start(new WebAssembly.Instance(module, imports));
