// Rewrites every source file in the project's format.
import { join } from "node:path";
import { npmProgram } from "./lib/dependencies.mjs";
import { main, run } from "./lib/process.mjs";
import { sources } from "./lib/sources.mjs";
import { condaPrograms, python } from "./lib/tools.mjs";

await main(() => {
  run(join(condaPrograms("linters"), "clang-format"), ["-i", ...sources("*.c", "*.h")]);
  run(python("linters"), ["-m", "ruff", "check", "--select=I", "--fix", "--quiet"]);
  run(python("linters"), ["-m", "ruff", "format"]);
  run(npmProgram("biome"), ["check", "--write", "--linter-enabled=false"]);
});
