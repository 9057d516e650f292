import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pack } from "../support/packed.mjs";
import { installAndUse } from "./installed.mjs";
import { runReadmeExamples } from "./readme.mjs";

test("the tarball from npm pack", async (context) => {
  const project = await installAndUse(context, pack(context));

  await runReadmeExamples(context, project);
  await context.test("runs no script when it is installed", () => {
    const lock = readFileSync(join(project, "package-lock.json"), "utf8");
    assert.match(lock, /node_modules\/weft-onnx/);
    assert.doesNotMatch(lock, /hasInstallScript/);
  });
  await context.test("holds the binaries of the library and of WASI", () => {
    const files = readdirSync(join(project, "node_modules/weft-onnx/dist"));
    assert.deepEqual(files.filter((name) => name.endsWith(".wasm")).sort(), [
      "weft-cli-plain.wasm",
      "weft-cli.wasm",
      "weft-relaxed-threads.wasm",
      "weft-relaxed.wasm",
      "weft-threads.wasm",
      "weft.wasm",
    ]);
  });
});
