// The LiteRT forms of some models, which lie beside their ONNX files once they are first needed.
import { existsSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { run } from "../../scripts/lib/process.mjs";
import { python } from "../../scripts/lib/tools.mjs";
import { modelsFolder } from "./store.mjs";

/**
 * Makes model.tflite for a prepared model, unless it is there. The converter has an environment of
 * its own, so the module passes to it through a file.
 * @param {string} name
 * @param {string} [caseName] The case whose shapes it takes: the first, if left out.
 */
export function prepareLiteRtModel(name, caseName = "") {
  const folder = join(modelsFolder, name);
  const file = join(folder, "model.tflite");
  if (existsSync(file)) {
    return;
  }
  console.error(`Preparing ${file}`);
  const scratch = mkdtempSync(join(folder, "converting-"));
  try {
    const [pickle, converted] = [join(scratch, "network.pt"), join(scratch, "model.tflite")];
    const env = { ...process.env, DO_NOT_TRACK: "1", ORT_DISABLE_TELEMETRY: "1" };
    run(python("models"), ["tests/models/pickle_network.py", folder, pickle, caseName], { env });
    run(python("litert"), ["tests/models/convert_litert.py", pickle, converted], { env });
    renameSync(converted, file);
  } finally {
    rmSync(scratch, { recursive: true });
  }
}
