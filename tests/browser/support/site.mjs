// The site that the browser tests visit, and what they expect to hear from it.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../../../scripts/lib/process.mjs";
import {
  loopModel,
  productAnswer,
  productModel,
  smallIntegers,
} from "../../node/support/models.mjs";
import { isolationHeaders, serve } from "../../node/support/server.mjs";

/** @typedef {import("node:test").TestContext} TestContext */
/** @typedef {(t: TestContext, url: string) => Promise<void>} OpenPage */

/** One block of audio, and enough rows that threads share the work. */
const dims = [256, 128];
const x = smallIntegers(256 * 128, 2);

export const expectedY = [...productAnswer(x, 128)];
export const pagesFolder = join(root, "tests/browser/pages");

/**
 * The files that pages/exercise.mjs fetches.
 * @param {object} flags For env.wasm.
 */
export function taskFiles(flags) {
  return {
    "/task.json": JSON.stringify({ flags, x: [...x], dims }),
    "/model.onnx": productModel(128),
    "/loop.onnx": loopModel(),
  };
}

/** Workers and worklets have no import maps, so the package's name is resolved here. */
function pageFiles() {
  return Object.fromEntries(
    readdirSync(pagesFolder).map((name) => [
      `/${name}`,
      readFileSync(join(pagesFolder, name), "utf8").replace(
        'from "weft-onnx"',
        'from "/dist/index.js"',
      ),
    ]),
  );
}

/**
 * @typedef {object} Visit
 * @property {string} script The page's module, from pages/.
 * @property {object} flags For env.wasm.
 * @property {boolean} [isolated]
 * @property {string} [before] HTML in front of the module's tag.
 * @property {Record<string, string>} [headers]
 * @property {Record<string, string | null>} [files]
 */

/**
 * Opens a page, and gives what it reports and the files that it fetched.
 * @param {TestContext} t
 * @param {OpenPage} openPage
 * @param {Visit} visit
 */
export async function visit(t, openPage, { script, flags, isolated, before = "", ...site }) {
  const page = `<!doctype html>${before}<script type="module" src="/${script}"></script>`;
  const { url, served, report } = await serve(t, {
    folders: { "/dist/": join(root, "dist") },
    files: { ...pageFiles(), ...taskFiles(flags), "/index.html": page, ...site.files },
    headers: { ...(isolated && isolationHeaders), ...site.headers },
  });
  await openPage(t, url);
  return { outcome: await report, served };
}

/**
 * Checks a report of pages/exercise.mjs.
 * @param {unknown} outcome
 * @param {number | RegExp} threads How many there should be, or why there should be only one.
 */
export function assertExercised(outcome, threads) {
  const { y, fallback, ...rest } = Object(outcome);
  if (typeof threads === "number") {
    assert.deepEqual(rest, { workers: threads, warnings: [], isInputIntact: true });
    assert.equal(fallback, null);
  } else {
    const warnings = [`Weft runs on one thread, because ${fallback}`];
    assert.deepEqual(rest, { workers: 1, warnings, isInputIntact: true });
    assert.match(fallback, threads);
  }
  assert.deepEqual(y, expectedY);
}

export const NOT_ISOLATED = /not cross-origin isolated/;
