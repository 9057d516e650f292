// The project's own files, for the formatters and the linters.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { capture, root } from "./process.mjs";

/**
 * The files that git tracks or would track, relative to the root.
 * @param {string[]} patterns In which `*` also matches a slash.
 */
export function sources(...patterns) {
  const options = ["-z", "--cached", "--others", "--exclude-standard"];
  const paths = capture("git", ["ls-files", ...options, "--", ...patterns]).split("\0");
  return paths.filter((path) => path && existsSync(join(root, path)));
}
