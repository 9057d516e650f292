// Lets `npm start`, `npm test` and the rest work on a fresh clone, with no `npm ci` first.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { root, run } from "./process.mjs";

/** @param {string} path */
function readJson(path) {
  return JSON.parse(readFileSync(path, "utf8"));
}

/**
 * The version of the npm package in a folder.
 * @param {string} folder
 * @returns {string}
 */
export function versionIn(folder) {
  return readJson(join(folder, "package.json")).version;
}

/** Installs the npm packages that a folder locks, unless they are there already. */
export function installDependencies(folder = root) {
  const { packages } = readJson(join(folder, "package-lock.json"));
  const names = Object.keys({ ...packages[""].dependencies, ...packages[""].devDependencies });
  const isCurrent = names.every((name) => {
    const installed = join(folder, "node_modules", name);
    const locked = packages[`node_modules/${name}`].version;
    return existsSync(join(installed, "package.json")) && versionIn(installed) === locked;
  });
  if (!isCurrent) {
    console.error("Fetching the npm packages in package-lock.json");
    // Scripts are off because `prepare` would build everything.
    run("npm", ["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"], {
      cwd: folder,
    });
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
