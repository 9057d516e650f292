// A checked copy of the settings in env.wasm that shape an engine.
import type { EngineSetup } from "../engine/engine.ts";
import type { Env } from "../weft.js";
import { checkCount, isUrl } from "./checks.ts";

export interface Settings {
  binary: Exclude<Env.WebAssemblyFlags["binary"], URL>;
  simd: "fixed" | "relaxed" | "best";
  proxy: boolean;
  threads: EngineSetup["threads"];
  workerTimeout: number;
}

const DEFAULT_WORKER_TIMEOUT = 10_000;

/** weft_affinity. */
const affinityModes = new Map<unknown, number>([
  [undefined, 0],
  ["none", 1],
  ["higher", 2],
  ["middle", 3],
]);
const AFFINITY_CORES = 4;

export function readSettings(flags: Env.WebAssemblyFlags): Settings {
  const { binary, simd, proxy, numThreads, affinity, initTimeout } = flags;
  return {
    binary: isUrl(binary) ? binary.href : binary,
    simd: simd === false || simd === "fixed" ? "fixed" : simd === "relaxed" ? simd : "best",
    proxy: Boolean(proxy),
    threads: {
      count: checkCount(numThreads ?? 0, "env.wasm.numThreads"),
      ...readAffinity(affinity),
    },
    workerTimeout: checkCount(initTimeout ?? 0, "env.wasm.initTimeout") || DEFAULT_WORKER_TIMEOUT,
  };
}

export function areSame(a: Settings, b: Settings): boolean {
  const describe = (settings: Settings) => JSON.stringify({ ...settings, binary: null });
  return a.binary === b.binary && describe(a) === describe(b);
}

function readAffinity(affinity: unknown): Omit<Settings["threads"], "count"> {
  if (Array.isArray(affinity)) {
    if (affinity.length === 0) {
      throw new RangeError("env.wasm.affinity is an empty list of cores");
    }
    const cores = Array.from(affinity, (core) => checkCount(core, "a core in env.wasm.affinity"));
    return { affinity: AFFINITY_CORES, cores };
  }
  const mode = affinityModes.get(affinity);
  if (mode === undefined) {
    const choices = "'none', 'higher', 'middle' or a list of cores";
    throw new RangeError(`env.wasm.affinity must be ${choices}, not '${String(affinity)}'`);
  }
  return { affinity: mode, cores: [] };
}
