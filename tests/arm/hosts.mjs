// The ARM hosts: each engine, on each CPU, held in each of its tiers or left to change them.
import { join } from "node:path";
import { installDependencies } from "../../scripts/lib/dependencies.mjs";
import { root } from "../../scripts/lib/process.mjs";
import { qemuForArm } from "../../scripts/lib/tools.mjs";

const folder = join(root, "tests/arm");

/**
 * @typedef {object} Tier
 * @property {string[]} flags
 * @property {[cold: boolean, hot: boolean]} usesExtension Whether a function then has the CPU's own
 *   dot product, on its first call and after many. That shows whether the flags took effect.
 */

/**
 * @typedef {object} Engine
 * @property {(flags: string[]) => { args: string[], env?: Record<string, string> }} start
 * @property {Record<string, Tier>} tiers
 */

/**
 * Both compile on the thread that runs, so that a tier changes at the same call every time.
 * @type {Record<string, Engine>}
 */
const engines = {
  v8: {
    start: (flags) => ({
      args: [
        join(folder, "node_modules/@deno/linux-arm64-glibc/deno"),
        ...["run", "--allow-all", "--no-lock", "--no-code-cache", `--v8-flags=${flags}`],
      ],
    }),
    tiers: {
      baseline: { flags: ["--liftoff-only"], usesExtension: [false, false] },
      optimizing: { flags: ["--no-liftoff"], usesExtension: [true, true] },
      changing: { flags: ["--wasm-sync-tier-up"], usesExtension: [false, true] },
    },
  },
  jsc: {
    start: (flags) => ({
      args: [join(folder, "node_modules/@oven/bun-linux-aarch64/bin/bun"), "--no-install"],
      env: Object.fromEntries(
        ["useConcurrentJIT=0", ...flags].map((flag) => `BUN_JSC_${flag}`.split("=")),
      ),
    }),
    tiers: {
      interpreter: { flags: ["useBBQJIT=0", "useOMGJIT=0"], usesExtension: [false, false] },
      baseline: { flags: ["useWasmIPInt=0", "useOMGJIT=0"], usesExtension: [true, true] },
      // A function reaches OMG only through BBQ, and with these it leaves that on its first call.
      optimizing: {
        flags: [
          "useWasmIPInt=0",
          "thresholdForOMGOptimizeAfterWarmUp=0",
          "thresholdForOMGOptimizeSoon=0",
        ],
        usesExtension: [true, true],
      },
      changing: { flags: [], usesExtension: [false, true] },
    },
  },
};

const cpus = [
  { name: "dot", model: "cortex-a76", hasExtension: true },
  { name: "no-dot", model: "cortex-a53", hasExtension: false },
];

const noTelemetry = {
  DO_NOT_TRACK: "1",
  DENO_NO_UPDATE_CHECK: "1",
  BUN_ENABLE_CRASH_REPORTING: "0",
};

/**
 * @typedef {object} Host
 * @property {string} name ENGINE/CPU/TIER.
 * @property {string} program
 * @property {string[]} args Those that come before a script.
 * @property {Record<string, string>} env
 * @property {boolean[]} usesExtension
 */

/**
 * Installs what the hosts need, and lists them.
 * @returns {Host[]}
 */
export function armHosts() {
  const qemu = qemuForArm();
  installDependencies(folder);
  return Object.entries(engines).flatMap(([engine, { start, tiers }]) =>
    cpus.flatMap((cpu) =>
      Object.entries(tiers).map(([tier, { flags, usesExtension }]) => {
        const { args, env } = start(flags);
        return {
          name: `${engine}/${cpu.name}/${tier}`,
          program: qemu.program,
          args: ["-cpu", cpu.model, ...qemu.options, ...args],
          env: { ...noTelemetry, ...env },
          usesExtension: usesExtension.map((uses) => uses && cpu.hasExtension),
        };
      }),
    ),
  );
}
