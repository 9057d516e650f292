// Each part of the demo, as a visitor uses it. A stand-in takes the place of the hub.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { assembleDemo, demoFolder, serveDemo } from "../../scripts/lib/demo.mjs";
import { model, node, tensor, tensorType } from "../node/support/onnx.mjs";
import { serve } from "../node/support/server.mjs";
import { newPage } from "./support/chromium.mjs";

/** @typedef {import("playwright-core").Page} Page */

assembleDemo();
const demo = await serveDemo(0);
after(() => demo.server.close().closeAllConnections());

/**
 * @param {import("node:test").TestContext} t
 * @param {Record<string, string | Uint8Array>} [hubFiles] By the last part of their URL.
 */
async function openDemo(t, hubFiles = {}, url = demo.url) {
  const page = await newPage(t);
  page.setDefaultTimeout(120_000);
  await page.route("https://huggingface.co/**", (route) => {
    const file = hubFiles[route.request().url().split("/").at(-1) ?? ""];
    const headers = { "access-control-allow-origin": "*" };
    return file ? route.fulfill({ body: Buffer.from(file), headers }) : route.abort();
  });
  await page.goto(url);
  return page;
}

/**
 * @param {Page} page
 * @param {string} selector
 * @param {string | RegExp} hasText
 */
const sees = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();

/**
 * @param {Page} page
 * @param {string} name
 * @param {Uint8Array} bytes
 */
const choose = (page, name, bytes) =>
  page.setInputFiles("[type=file]", { name, mimeType: "", buffer: Buffer.from(bytes) });

/** @param {Page} page */
async function drawOneByKeyboard(page) {
  await page.focus("canvas");
  for (const key of ["Space", ...Array(8).fill("ArrowDown"), "Space"]) {
    await page.keyboard.press(key);
  }
  await sees(page, ".answer", "1");
}

test("the answer follows what is drawn, by keyboard and by mouse", async (t) => {
  const page = await openDemo(t);
  await drawOneByKeyboard(page);
  await page.click(".clear");
  await sees(page, ".answer", "?");

  const box = await page.locator("canvas").boundingBox();
  assert.ok(box);
  /** @type {(x: number, y: number) => Promise<void>} */
  const moveTo = (x, y) => page.mouse.move(box.x + x * box.width, box.y + y * box.height);
  await moveTo(0.25, 0.25);
  await page.mouse.down();
  await moveTo(0.72, 0.25);
  await moveTo(0.42, 0.8);
  await page.mouse.up();
  await sees(page, ".answer", "7");
});

test("the affinity mode sets the workers", async (t) => {
  const page = await openDemo(t);
  const cores = await page.evaluate(() => navigator.hardwareConcurrency);
  const counts = { none: cores, middle: Math.max(1, Math.floor(cores / 4)) };
  for (const [mode, count] of Object.entries(counts)) {
    await page.check(`[value=${mode}]`);
    await sees(page, ".workers", new RegExp(`^${Math.min(count, 64)}$`));
  }
  await drawOneByKeyboard(page);
  await sees(page, ".time", / ms$/);
  await sees(page, ".hits", /^\d+ of [1-9]/);
});

test("a chosen model is profiled, and its names stay text", async (t) => {
  const page = await openDemo(t);
  const html = "<img src=x onerror=document.body.remove()>";
  const type = tensorType("float32", [html, 2]);
  const nodes = [node("Softmax", [html], ["<b>y</b>"], {}, html)];
  await choose(
    page,
    "m.onnx",
    model({ inputs: { [html]: type }, outputs: { "<b>y</b>": type }, nodes }),
  );
  await sees(page, "td", html);
  await page.getByLabel(html).fill("3");
  await page.click("#inspect [type=submit]");
  await sees(page, ".summary", "Made <b>y</b> [3, 2]");
  await sees(page, ".summary", `The slowest node is ${html}`);
  await sees(page, "#inspect .bars li", "Softmax");
  assert.equal(await page.locator("img, b").count(), 0);

  const [download] = await Promise.all([page.waitForEvent("download"), page.click(".trace")]);
  const { traceEvents } = JSON.parse(readFileSync(await download.path(), "utf8"));
  assert.equal(traceEvents.at(-1).name, html);
});

test("a wrong file is explained, and an endless model can be stopped", async (t) => {
  const page = await openDemo(t);
  await choose(page, "m.onnx", Buffer.from("version https://git-lfs.github.com/spec/v1\n"));
  await sees(page, "#inspect .error", "Git LFS pointer");

  const flag = tensorType("bool", []);
  const body = {
    inputs: { turn: tensorType("int64", []), goOn: flag, before: flag },
    outputs: { goOn: flag, after: flag },
    nodes: [node("Not", ["before"], ["after"])],
  };
  const nodes = [node("Loop", ["", "x", "x"], ["y"], { body: { graph: body } })];
  await choose(page, "loop.onnx", model({ inputs: { x: flag }, outputs: { y: flag }, nodes }));
  await page.click("#inspect [type=submit]");
  await page.click(".stop");
  await sees(page, "#inspect .error", "stopped");
});

test("sentences are ranked by their embeddings", async (t) => {
  // Three kinds of token: markers, food and animals.
  const vocab = { "[CLS]": 0, "[SEP]": 0, "[UNK]": 0, soup: 1, cafe: 1, "##s": 0, cat: 2, dog: 2 };
  const tokens = tensorType("int64", [1, "tokens"]);
  const embedder = model({
    inputs: { input_ids: tokens, attention_mask: tokens, token_type_ids: tokens },
    outputs: { last_hidden_state: tensorType("float32", [1, "tokens", 2]) },
    initializers: { table: tensor("float32", [3, 2], Float32Array.of(0, 0, 1, 0, 0, 1)) },
    nodes: [node("Gather", ["table", "input_ids"], ["last_hidden_state"])],
  });
  const page = await openDemo(t, {
    "tokenizer.json": JSON.stringify({ model: { vocab } }),
    "model_quantized.onnx": embedder,
  });
  await page.fill("textarea", "A dog.\n\nCafés!\ncat, soup");
  await page.fill("[name=query]", "soups");
  await page.keyboard.press("Enter");
  await sees(page, "#search li", "dog");
  const ranking = await page.locator("#search li").allTextContents();
  assert.deepEqual(ranking, ["Cafés!1.00", "cat, soup0.71", "A dog.0.00"]);
});

test("on a plain host, offline and at phone width, it works and says what it cannot do", async (t) => {
  const { url } = await serve(t, { folders: { "/site/": join(demoFolder, "/") } });
  const page = await openDemo(t, {}, `${url}/site/`);
  await page.setViewportSize({ width: 360, height: 740 });
  await drawOneByKeyboard(page);
  await page.click("#search [type=submit]");
  await sees(page, "#search .error", "could not be fetched");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
});
