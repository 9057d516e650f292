// One Chromium for a file of tests, with a fresh profile for each page.
import { after } from "node:test";
import { chromium } from "playwright-core";
import { chromium as chromiumPath } from "../../../scripts/lib/tools.mjs";

const browser = await chromium.launch({ executablePath: await chromiumPath() });
after(() => browser.close());

/** @param {import("node:test").TestContext} t */
export async function newPage(t) {
  const page = await browser.newPage();
  t.after(() => page.close());
  page.on("pageerror", (error) => t.diagnostic(`In the page: ${error.message}`));
  return page;
}

/** @type {import("./site.mjs").OpenPage} */
export async function openInChromium(t, url) {
  const page = await newPage(t);
  await page.goto(url, { timeout: 0 });
}
