// Rows that run another row's work in some other way: with wider vectors, beside stronger peers,
// and from the command line.

/** @typedef {import("./rows.mjs").Row} Row */
/** @typedef {import("./rows.mjs").Side} Side */

/** @type {(runtime: Side["runtime"]) => Row["sides"]} */
const beside = (runtime) => (weft) => [weft, { ...weft, runtime }];

/**
 * The command against the library's default, on one thread.
 * @type {(runtime: Side["runtime"], revectorize?: boolean) => Side[]}
 */
const command = (runtime, revectorize) => [
  { runtime, threads: 1, simd: "best", revectorize },
  { runtime: "weft", threads: 1, simd: "best", revectorize },
];

const CONVOLUTIONAL = ["resnet18", "mobilenetv2", "resnet50"];
const COMMANDS = ["resnet18", "mobilenetv2", "minilm/128"];

/** @type {Record<string, { rows: string[], sides: Row["sides"] }>} */
const families = {
  wide: {
    rows: [...CONVOLUTIONAL, "minilm/128", "vit", "minilm-q8", "smollm2-q4/prefill"],
    sides: (weft) => [true, false].map((revectorize) => ({ ...weft, revectorize })),
  },
  litert: { rows: ["mobilenetv2", "resnet50", "minilm/128"], sides: beside("litert") },
  native: { rows: [...CONVOLUTIONAL, "minilm/128"], sides: beside("onnxruntime-node") },
  tile: { rows: ["product"], sides: (weft) => beside("tile")({ ...weft, threads: 1 }) },
  wasmtime: { rows: COMMANDS, sides: () => command("wasmtime") },
  npx: { rows: COMMANDS, sides: (weft) => command("npx", weft.revectorize) },
};

/**
 * @param {Row[]} originals
 * @returns {Row[]}
 */
export function engineRows(originals) {
  return Object.entries(families).flatMap(([family, { rows, sides }]) =>
    rows.map((name) => {
      const { work } = /** @type {Row} */ (originals.find((row) => row.name === name));
      return { name: `${family}/${name}`, work, sides };
    }),
  );
}
