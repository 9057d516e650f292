// What the Node suites share. Whatever these make is undone when the test ends.
import { execFile } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { env, InferenceSession, Tensor } from "weft-onnx";
import { root } from "../../../scripts/lib/process.mjs";
import { temporaryFolder } from "../../support/temporary.mjs";

/** @typedef {import("node:test").TestContext} TestContext */

/**
 * @param {ArrayLike<number>} values
 * @param {number[]} [dims]
 */
export function floats(values, dims) {
  return new Tensor("float32", Float32Array.from(values), dims);
}

/** @param {Tensor | undefined} tensor */
export function elements(tensor) {
  return Array.from(/** @type {ArrayLike<unknown>} */ (tensor?.data));
}

/**
 * @param {TestContext} t
 * @param {string | URL | Blob | Uint8Array | ArrayBufferLike} model
 * @param {InferenceSession.SessionOptions} [options]
 */
export async function open(t, model, options) {
  const session = await InferenceSession.create(model, options);
  t.after(() => session.release());
  return session;
}

/**
 * Makes these the only settings in env.wasm.
 * @param {TestContext} t
 * @param {import("weft-onnx").Env.WebAssemblyFlags} flags
 */
export function configure(t, flags) {
  const clear = () => {
    for (const key of Object.keys(env.wasm)) {
      Reflect.deleteProperty(env.wasm, key);
    }
  };
  clear();
  Object.assign(env.wasm, flags);
  t.after(clear);
}

/**
 * The URL of a copy of the package in which one of Node's scripts is changed.
 * @param {TestContext} t
 * @param {string} name
 * @param {(script: string) => string} alter
 */
export function alteredPackage(t, name, alter) {
  const copy = temporaryFolder(t);
  cpSync(join(root, "dist"), copy, { recursive: true });
  const path = join(copy, "node", name);
  writeFileSync(path, alter(readFileSync(path, "utf8")));
  return pathToFileURL(join(copy, "node/index.mjs")).href;
}

/**
 * Runs an ES module in a process of its own, which has to end by itself.
 * @param {string} source
 * @param {{ env?: Record<string, string>, flags?: string[] }} [options]
 */
export function runScript(source, { env: variables = {}, flags = [] } = {}) {
  const args = [...flags, "--input-type=module", "--eval", source];
  const options = { cwd: root, env: { ...process.env, ...variables }, timeout: 120_000 };
  return promisify(execFile)(process.execPath, args, options);
}

/** The two places in which a session can run, for tests that must hold in both. */
export const places = [
  { place: "on the calling thread", proxy: false },
  { place: "behind the proxy", proxy: true },
];
