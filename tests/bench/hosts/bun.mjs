// JavaScriptCore in Bun: a process for each side.
import { join } from "node:path";
import { capture, root } from "../../../scripts/lib/process.mjs";
import { fileModuleUrl } from "./modules.mjs";
import { forkAgent, quietEnvironment } from "./process.mjs";

/** @returns {Promise<import("./host.mjs").Engine>} */
export async function openBun() {
  // The `bun` package has no program until its install script runs, but this dependency of it has.
  const build = `@oven/bun-${process.platform}-${process.arch.replace("arm64", "aarch64")}`;
  const bun = join(root, "tests/bench/node_modules", build, "bin/bun");
  return {
    name: `Bun ${capture(bun, ["--version"], { env: quietEnvironment })}`,
    moduleUrl: fileModuleUrl,
    connect: async () => forkAgent(bun, ["--no-install"]),
    close: async () => {},
  };
}
