// Runs a WASI build of the command under Node. It sees every file, by its absolute path.
import { runWasi } from "./wasi.mjs";

process.exitCode = runWasi(process.argv.slice(2), { "/": "/" });
