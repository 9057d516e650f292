// Builds dist/, which is all that the npm package holds.
import { installDependencies } from "./dependencies.mjs";
import { build } from "./presets.mjs";

export function buildPackage() {
  installDependencies();
  build("web");
  build("wasi");
}
