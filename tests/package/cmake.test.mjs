import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { build, buildFolder, configure } from "../../scripts/lib/presets.mjs";
import { capture } from "../../scripts/lib/process.mjs";
import { temporaryFolder } from "../support/temporary.mjs";

test("cmake --install serves the C example", (context) => {
  build("native");
  const options = { env: configure("native") };
  const prefix = temporaryFolder(context);
  capture("cmake", ["--install", buildFolder("native"), "--prefix", prefix], options);
  assert.deepEqual(readdirSync(join(prefix, "include")), ["weft.h"]);
  assert.match(capture(join(prefix, "bin/weft"), ["--version"]), /^weft \d/);

  const example = temporaryFolder(context);
  const settings = [
    "-G",
    "Ninja",
    `-DCMAKE_PREFIX_PATH=${prefix}`,
    "-DCMAKE_C_FLAGS=-Wall -Werror",
  ];
  capture("cmake", ["-S", "examples/c", "-B", example, ...settings], options);
  capture("cmake", ["--build", example], options);
  assert.match(capture(join(example, "classify"), ["demo/digits.onnx"]), /^1: (0\.9|1\.0)/m);
});
