// Lets `npm start`, `npm test` and the rest work on a fresh clone, with no `npm ci` first.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { root, run } from "./process.mjs";

/** @param {string} path Relative to the root. */
function readJson(path) {
  return JSON.parse(readFileSync(join(root, path), "utf8"));
}

/** Installs the locked npm packages, unless they are there already. */
export function installDependencies() {
  const { packages } = readJson("package-lock.json");
  const names = Object.keys({ ...packages[""].dependencies, ...packages[""].devDependencies });
  const isCurrent = names.every((name) => {
    const manifest = `node_modules/${name}/package.json`;
    const locked = packages[`node_modules/${name}`].version;
    return existsSync(join(root, manifest)) && readJson(manifest).version === locked;
  });
  if (!isCurrent) {
    console.error("Fetching the npm packages in package-lock.json");
    // Scripts are off because `prepare` would build everything.
    run("npm", ["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"]);
  }
}

/**
 * The path of a program that an npm package provides.
 * @param {string} name
 */
export function npmProgram(name) {
  installDependencies();
  return join(root, "node_modules/.bin", name);
}
