// node scripts/build.mjs                      everything in dist/
// node scripts/build.mjs PRESET [TARGET...]   one preset of CMakePresets.json, or part of it
import { buildPackage } from "./lib/package.mjs";
import { build } from "./lib/presets.mjs";
import { main } from "./lib/process.mjs";

await main(() => {
  const [preset, ...targets] = process.argv.slice(2);
  if (preset) {
    build(preset, ...targets);
  } else {
    buildPackage();
  }
});
