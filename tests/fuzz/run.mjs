// node tests/fuzz/run.mjs [NAME...] [--seconds N]
// Runs NAME_fuzz.c on what NAME_seeds.py writes. Without --seconds it is a short, repeatable pass.
// An input that fails is kept in build/fuzz.
import { mkdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { parseArgs } from "node:util";
import { build, buildFolder } from "../../scripts/lib/presets.mjs";
import { main, run } from "../../scripts/lib/process.mjs";
import { sources } from "../../scripts/lib/sources.mjs";
import { python } from "../../scripts/lib/tools.mjs";

const SHORT_PASS = ["-seed=1", "-runs=20000", "-verbosity=0"];

await main(() => {
  const { values, positionals } = parseArgs({
    options: { seconds: { type: "string" } },
    allowPositionals: true,
  });
  const all = sources("tests/fuzz/*_fuzz.c").map((path) => basename(path, "_fuzz.c"));
  const folder = buildFolder("fuzz");
  for (const name of positionals.length > 0 ? positionals : all) {
    build("fuzz", `${name}_fuzz`);
    const corpus = join(folder, `${name}-corpus`);
    rmSync(corpus, { recursive: true, force: true });
    mkdirSync(corpus);
    run(python("test"), [`tests/fuzz/${name}_seeds.py`, corpus]);
    const length = values.seconds ? [`-max_total_time=${values.seconds}`] : SHORT_PASS;
    const options = ["-timeout=20", "-print_final_stats=1", `-artifact_prefix=${folder}/${name}-`];
    run(join(folder, "tests/fuzz", `${name}_fuzz`), [...length, ...options, corpus]);
  }
});
