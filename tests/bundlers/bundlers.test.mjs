// An app that imports Weft, built with each bundler's defaults and then run in Chromium.
import assert from "node:assert/strict";
import { cpSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { buildSync } from "esbuild";
import { openInChromium } from "../browser/support/chromium.mjs";
import { assertExercised, NOT_ISOLATED, pagesFolder, taskFiles } from "../browser/support/site.mjs";
import { isolationHeaders, serve } from "../node/support/server.mjs";
import { projectWithWeft } from "../support/packed.mjs";

/** @typedef {import("node:test").TestContext} TestContext */

// These come from this folder's own package.json, which the type checker does not install.
const require = createRequire(import.meta.url);
const vite = await import(pathToFileURL(require.resolve("vite")).href);
const webpack = promisify(require("webpack"));

const patience = { timeout: 600_000 };

const situations = [
  { name: "with threads", isolated: true, proxy: false },
  { name: "with threads behind the proxy", isolated: true, proxy: true },
  { name: "without threads", isolated: false, proxy: false },
];

/** @param {string} script */
function pageOf(script) {
  return `<!doctype html><script type="module" src="${script}"></script>`;
}

/** @param {TestContext} t */
function createApp(t) {
  const app = projectWithWeft(t, ["weft-onnx"]);
  cpSync(join(pagesFolder, "direct.mjs"), join(app, "src/index.js"));
  cpSync(join(pagesFolder, "exercise.mjs"), join(app, "src/exercise.mjs"));
  writeFileSync(join(app, "package.json"), '{ "type": "module" }');
  writeFileSync(join(app, "index.html"), pageOf("/src/index.js"));
  return app;
}

/**
 * Runs the app in each situation.
 * @param {TestContext} t
 * @param {string} output The folder that the bundler wrote.
 * @param {Record<string, string>} [page] For a bundler that writes none.
 */
async function runBuilt(t, output, page = {}) {
  for (const { name, isolated, proxy } of situations) {
    await t.test(name, async (t) => {
      const { url, served, report } = await serve(t, {
        folders: { "/": output },
        files: { ...taskFiles({ numThreads: 3, proxy }), ...page },
        headers: isolated ? isolationHeaders : {},
      });
      await openInChromium(t, url);
      assertExercised(await report, isolated ? 3 : NOT_ISOLATED);
      assert.equal(served.filter(({ path }) => path.endsWith(".wasm")).length, 1);
    });
  }
}

test("Vite's production build", patience, async (t) => {
  const app = createApp(t);
  await vite.build({ root: app, logLevel: "warn" });
  await runBuilt(t, join(app, "dist"));
});

test("Vite's dev server", patience, async (t) => {
  const app = createApp(t);
  for (const { name, isolated, proxy } of situations) {
    await t.test(name, async (t) => {
      const backend = await serve(t, { files: taskFiles({ numThreads: 3, proxy }) });
      const headers = isolated ? isolationHeaders : {};
      const forwarded = { "^/(task.json|model.onnx|report)$": backend.url };
      const options = { host: "127.0.0.1", headers, proxy: forwarded };
      const server = await vite.createServer({ root: app, logLevel: "warn", server: options });
      t.after(() => server.close());
      await server.listen();
      await openInChromium(t, server.resolvedUrls.local[0]);
      assertExercised(await backend.report, isolated ? 3 : NOT_ISOLATED);
    });
  }
});

test("webpack's production build", patience, async (t) => {
  const app = createApp(t);
  const result = await webpack({
    mode: "production",
    context: app,
    output: { path: join(app, "dist") },
  });
  assert.deepEqual(result.toJson().errors, []);
  await runBuilt(t, join(app, "dist"), { "/index.html": pageOf("/main.js") });
});

test("esbuild, once Weft's files are copied beside the bundle", patience, async (t) => {
  const app = createApp(t);
  const outdir = join(app, "dist");
  const files = join(app, "node_modules/weft-onnx/dist");
  mkdirSync(outdir);
  buildSync({ entryPoints: [join(app, "src/index.js")], bundle: true, format: "esm", outdir });
  for (const name of readdirSync(files).filter((each) => each.startsWith("weft"))) {
    cpSync(join(files, name), join(outdir, name));
  }
  await runBuilt(t, outdir, { "/index.html": pageOf("/index.js") });
});
