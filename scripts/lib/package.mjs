// Builds dist/, which is all that the npm package holds.
import { bundle, bundleCommand } from "./bundle.mjs";
import { installDependencies } from "./dependencies.mjs";
import { build } from "./presets.mjs";

export function buildPackage() {
  installDependencies();
  build("web");
  bundle();
  bundleCommand();
  build("wasi");
}
