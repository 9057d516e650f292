// V8 in Chromium: a browser context, and so a process, for each side.
import { chromium as chromiumPath } from "../../../scripts/lib/tools.mjs";
import { pageModuleUrl } from "./modules.mjs";
import { openSite } from "./site.mjs";

/** @typedef {import("playwright-core").Browser} Browser */

/** @returns {Promise<import("./host.mjs").Engine>} */
export async function openChromium() {
  // On a fresh clone, it is installed only after this module has loaded.
  const { chromium } = await import("playwright-core");
  const executablePath = await chromiumPath();
  // Playwright's own arguments switch off updates, metrics and other background requests.
  const plain = await chromium.launch({ executablePath });
  /** @type {Promise<Browser> | undefined} V8's flags hold for a whole browser. */
  let wide;
  const openWide = () => {
    wide ??= chromium.launch({ executablePath, args: ["--js-flags=--wasm-revectorize"] });
    return wide;
  };
  const site = await openSite();
  return {
    name: `Chromium ${plain.version()}`,
    moduleUrl: pageModuleUrl,
    connect: ({ revectorize }) =>
      site.connect(async (url) => openTab(revectorize ? await openWide() : plain, url)),
    async close() {
      await Promise.allSettled([plain.close(), wide?.then((browser) => browser.close())]);
      site.close();
    },
  };
}

/**
 * @param {Browser} browser
 * @param {string} url
 * @returns {Promise<import("./site.mjs").Tab>}
 */
async function openTab(browser, url) {
  const page = await browser.newPage();
  const lost = new Promise((resolve) => {
    page.on("crash", () => resolve("The page crashed"));
    page.on("close", () => resolve("The page closed"));
  });
  await page.goto(url, { waitUntil: "commit" });
  return { lost, close: () => page.close() };
}
