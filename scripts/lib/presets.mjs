// Builds a preset of CMakePresets.json with the toolchain that it needs.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { Failure, root, run } from "./process.mjs";
import { clang, cmake, emscripten, node24, zig } from "./tools.mjs";

/** @type {Record<string, () => import("./tools.mjs").Toolchain>} */
const compilers = {
  debug: clang,
  tsan: clang,
  fuzz: clang,
  native: () => ({ ...clang(), variables: { CC: process.env.CC ?? "clang" } }),
  web: emscripten,
  wasi: zig,
};

const jobs = String(availableParallelism());

/** @param {string} preset */
export function buildFolder(preset) {
  return join(root, "build", preset);
}

/**
 * Configures a preset if need be, and returns the environment in which its tools run.
 * @param {string} preset
 */
export function configure(preset) {
  const compiler = compilers[preset];
  if (!compiler) {
    throw new Failure(`No preset is called ${preset}: try ${Object.keys(compilers).join(", ")}`);
  }
  const { paths, variables } = compiler();
  const folders = [...paths, ...cmake().paths];
  const env = {
    ...process.env,
    ...variables,
    PATH: [...folders, process.env.PATH].join(delimiter),
  };

  // CMake notices neither a new toolchain nor a changed preset by itself.
  const presets = readFileSync(join(root, "CMakePresets.json"), "utf8");
  const wanted = JSON.stringify({ root, folders, variables, presets });
  const stamp = join(buildFolder(preset), "configured.json");
  if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== wanted) {
    run("cmake", ["--preset", preset, "--fresh", "--log-level=WARNING"], { env });
    writeFileSync(stamp, wanted);
  }
  return env;
}

/**
 * @param {string} preset
 * @param {string[]} targets With none, the preset's products.
 */
export function build(preset, ...targets) {
  const selection = targets.flatMap((target) => ["--target", target]);
  run("cmake", ["--build", buildFolder(preset), "--parallel", jobs, ...selection], {
    env: configure(preset),
  });
}

/**
 * Runs the unit tests of a preset, which must have been built.
 * @param {string} preset
 * @param {string} pattern Selects tests by name.
 */
export function ctest(preset, pattern) {
  const options = ["--output-on-failure", "--no-tests=error", "--parallel", jobs, "-R", pattern];
  const env = configure(preset);
  if (preset === "wasi") {
    env.PATH = dirname(node24()) + delimiter + env.PATH;
  }
  run("ctest", ["--test-dir", buildFolder(preset), ...options], { env });
}
