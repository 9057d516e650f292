// Gives each side a cross-origin isolated page, in a browser context and so a process of its own.
import { once } from "node:events";
import { createReadStream } from "node:fs";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { root } from "../../../scripts/lib/process.mjs";
import { chromium as chromiumPath } from "../../../scripts/lib/tools.mjs";
import { modelsFolder } from "../../models/store.mjs";
import { moduleUrl } from "./modules.mjs";
import { RELAXED_SIMD_PROBE, relaxedDotProbe } from "./probe.mjs";

/** @type {Record<string, string>} */
const CONTENT_TYPES = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".wasm": "application/wasm",
};

/** @returns {Promise<import("./node.mjs").Host>} */
export async function openChromium() {
  // On a fresh clone, it is installed only after this module has loaded.
  const { chromium } = await import("playwright-core");
  const browser = await chromium.launch({ executablePath: await chromiumPath() });
  const server = createServer(serveFile).listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  const base = `http://127.0.0.1:${port}`;
  const probePage = await browser.newPage();
  await probePage.goto(`${base}/tests/bench/hosts/page.html`);
  return {
    name: `Chromium ${browser.version()}`,
    hasRelaxedSimd: await probePage.evaluate(RELAXED_SIMD_PROBE),
    relaxedDot: await probePage.evaluate(relaxedDotProbe(moduleUrl("chromium", "weft", base))),
    async start(task) {
      const page = await browser.newPage();
      await page.goto(`${base}/tests/bench/hosts/page.html`);
      const url = moduleUrl("chromium", task.side.runtime, base);
      await page.evaluate(`enter(${JSON.stringify({ ...task, moduleUrl: url })})`);
      return {
        sample: () => page.evaluate("contestant.sample()"),
        traces: () => page.evaluate("contestant.traces()"),
        close: () => page.close(),
      };
    },
    async close() {
      await browser.close();
      server.close();
    },
  };
}

/** @type {import("node:http").RequestListener} */
function serveFile(request, response) {
  const { pathname } = new URL(request.url ?? "", "http://localhost");
  const modelFile = pathname.match(/^\/models\/(.*)/)?.[1];
  response.setHeader(
    "Content-Type",
    CONTENT_TYPES[extname(pathname)] ?? "application/octet-stream",
  );
  response.setHeader("Cross-Origin-Opener-Policy", "same-origin");
  response.setHeader("Cross-Origin-Embedder-Policy", "require-corp");
  createReadStream(modelFile ? join(modelsFolder, modelFile) : join(root, pathname))
    .on("error", () => response.writeHead(404).end())
    .pipe(response);
}
