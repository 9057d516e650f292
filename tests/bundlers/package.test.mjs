// What other people's tools make of the packed package.
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { npmProgram } from "../../scripts/lib/dependencies.mjs";
import { root, run } from "../../scripts/lib/process.mjs";
import { pack, projectWithWeft } from "../support/packed.mjs";

const folder = join(root, "tests/bundlers");

test("publint has no warning", (t) => {
  run(join(folder, "node_modules/.bin/publint"), ["run", "--strict", pack(t)]);
});

test("Are the Types Wrong finds no problem", (t) => {
  run(join(folder, "node_modules/.bin/attw"), ["--no-definitely-typed", pack(t)]);
});

test("a program written for onnxruntime-web compiles, in both module forms", (t) => {
  const project = projectWithWeft(t, ["weft-onnx"]);
  const files = ["program.mts", "program.cts"];
  for (const file of files) {
    cpSync(join(folder, "program.ts"), join(project, file));
  }
  const compilerOptions = { strict: true, noEmit: true, module: "nodenext", target: "es2022" };
  writeFileSync(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions, files }));
  run(npmProgram("tsc"), ["--project", project]);
});
