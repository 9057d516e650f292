// Runs a unit test that was built for WASI. The relaxed forms need Node 22 or later.
import { runWasi } from "../support/wasi.mjs";

process.exitCode = runWasi(process.argv.slice(2));
