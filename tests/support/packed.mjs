// The packed package, and projects outside the checkout that have it unpacked.
import { cpSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { capture, root } from "../../scripts/lib/process.mjs";
import { temporaryFolder } from "./temporary.mjs";

/**
 * The path of a new tarball.
 * @param {import("node:test").TestContext} t
 */
export function pack(t) {
  const folder = temporaryFolder(t);
  capture("npm", ["pack", "--ignore-scripts", "--loglevel=error", "--pack-destination", folder]);
  return join(folder, readdirSync(folder)[0] ?? "");
}

/**
 * @param {import("node:test").TestContext} t
 * @param {string[]} names What the package is called there: other names are package aliases.
 */
export function projectWithWeft(t, names) {
  const project = temporaryFolder(t);
  const tarball = pack(t);
  for (const name of names) {
    const folder = join(project, "node_modules", name);
    mkdirSync(folder, { recursive: true });
    capture("tar", ["-xzf", tarball, "-C", folder, "--strip-components=1"]);
  }
  const common = "node_modules/onnxruntime-common";
  cpSync(join(root, common), join(project, common), { recursive: true });
  return project;
}
