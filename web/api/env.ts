// The settings that users write to. It is Weft's own object, not that of onnxruntime-common, so
// that Weft and ONNX Runtime can live in one process.
import type { Env } from "../weft.js";

export const env = {
  logLevel: "warning",
  // Clients that find `versions.web` download ONNX Runtime's binary, so it is left out.
  versions: VERSIONS,
  wasm: {},
  webgl: {},
  webgpu: {},
} as Env;

const warnings = new Set<string>();

export function warnOnce(message: string): void {
  const isQuiet = env.logLevel === "error" || env.logLevel === "fatal";
  if (!isQuiet && !warnings.has(message)) {
    warnings.add(message);
    console.warn(message);
  }
}
