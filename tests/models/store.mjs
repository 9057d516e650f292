// The models in the user's cache folder, which Python prepares on first use.
import { existsSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { Failure, run } from "../../scripts/lib/process.mjs";
import { python } from "../../scripts/lib/tools.mjs";

const cacheFolder = process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
const recipes = readFileSync(new URL("catalogue/recipes.json", import.meta.url), "utf8");

export const modelsFolder = join(cacheFolder, "weft/models");
export const modelNames = Object.keys(JSON.parse(recipes));

/** @type {import("./model.mjs").Reader} */
export const readModelFile = (path) => readFile(join(modelsFolder, path));

/**
 * Builds those of the named models that are not in the cache.
 * @param {string[]} names
 */
export function prepareModels(names) {
  const unknown = names.find((name) => !modelNames.includes(name));
  if (unknown) {
    throw new Failure(`No model is called ${unknown}: try ${modelNames.join(", ")}`);
  }
  const missing = names.filter((name) => !existsSync(join(modelsFolder, name, "manifest.json")));
  if (missing.length > 0) {
    run(python("models"), ["tests/models/prepare.py", modelsFolder, ...missing]);
  }
}
