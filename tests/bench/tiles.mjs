// What an engine allows: the speed of bare float32 register tiles, with their operands in cache.
import { assembleTile, BROADCASTS, copiesFor } from "./tile-module.mjs";
import { burstsOf } from "./workloads.mjs";

/** @typedef {import("./tile-module.mjs").Tile} Tile */
/** @typedef {import("../models/values.mjs").TensorValue} TensorValue */
/** @typedef {{ name: string, gflops: number }} TileRate */

/** Rows and columns, for 16 and for 32 registers, of 128 and of 256 bits. */
const SHAPES = /** @type {const} */ ([
  [4, 8],
  [5, 8],
  [6, 8],
  [8, 8],
  [3, 12],
  [4, 12],
  [8, 12],
  [2, 16],
  [4, 16],
  [5, 16],
  [6, 16],
]);
const UNROLLS = [1, 4];

/** A first-level cache holds this much of operands. */
const OPERAND_BYTES = 24_000;
const PAGE_BYTES = 65_536;

/** Every tile runs short bursts. The fastest then run ones that a page's coarse clock times well. */
const HEAT = { rounds: 16, flops: 15e6 };
const FINAL = { rounds: 30, flops: 80e6, places: 16 };

export const hasRelaxedSimd = () =>
  WebAssembly.validate(
    assembleTile({ rows: 1, columns: 4, fused: true, broadcast: "splat", unroll: 1 }),
  );

/**
 * @param {Tile} tile
 * @param {WebAssembly.Memory} memory
 * @param {number} base The address of its operands.
 */
async function loadTile(tile, memory, base) {
  const { rows, columns, fused, broadcast, unroll } = tile;
  const name = `${rows}x${columns} ${fused ? "madd" : "mul+add"} ${broadcast} x${unroll}`;
  const { exports } = (await WebAssembly.instantiate(assembleTile(tile), { env: { memory } }))
    .instance;
  const kernel = /** @type {(...addresses: number[]) => void} */ (exports.tile);
  const values = new Float32Array(memory.buffer, base);
  const copies = copiesFor(broadcast);
  const depth = unroll * Math.floor(OPERAND_BYTES / (4 * (rows * copies + columns) * unroll));
  const [b, c] = [depth * rows * copies, depth * (rows * copies + columns)];
  // Small integers, so that the sums are exact.
  values.set(Array.from({ length: b }, (_, index) => Math.floor(index / copies) % 13));
  values.set(
    Array.from({ length: c - b }, (_, index) => index % 11),
    b,
  );
  const flops = 2 * rows * columns * depth;
  return {
    name,
    gflops: 0,
    /**
     * Does at least the arithmetic that is wanted, and says how much it did.
     * @param {number} wanted
     */
    run(wanted) {
      const calls = Math.ceil(wanted / flops);
      for (let call = 0; call < calls; call++) {
        kernel(base, base + 4 * b, base + 4 * c, base + 4 * c);
      }
      return calls * flops;
    },
    check() {
      for (let index = 0; index < rows * columns; index++) {
        const [row, column] = [Math.floor(index / columns), index % columns];
        let sum = 0;
        for (let k = 0; k < depth; k++) {
          sum +=
            Number(values[(k * rows + row) * copies]) * Number(values[b + k * columns + column]);
        }
        if (values[c + index] !== sum) {
          throw new Error(`The ${name} tile gives ${values[c + index]}, not ${sum}`);
        }
      }
    },
  };
}

/**
 * Every tile with its best rate, the winner first.
 * @param {import("./rows.mjs").Side["simd"]} simd
 */
export async function raceTiles(simd) {
  const fusings = simd === "best" && hasRelaxedSimd() ? [true, false] : [false];
  const entrants = SHAPES.flatMap(([rows, columns]) =>
    fusings.flatMap((fused) =>
      BROADCASTS.flatMap((broadcast) =>
        UNROLLS.map((unroll) => ({ rows, columns, fused, broadcast, unroll })),
      ),
    ),
  );
  // Each has a page of one memory, because a browser allows only so many memories.
  const memory = new WebAssembly.Memory({ initial: entrants.length, maximum: entrants.length });
  const tiles = await Promise.all(
    entrants.map((tile, page) => loadTile(tile, memory, page * PAGE_BYTES)),
  );
  race(tiles, HEAT);
  const finalists = tiles.slice(0, FINAL.places);
  race(finalists, FINAL);
  for (const tile of tiles) {
    tile.check();
  }
  return [...finalists, ...tiles.slice(FINAL.places)];
}

/**
 * Gives each tile the rate of its best burst, and sorts them. They take turns, so that each meets
 * the machine at its quietest, and the early rounds give the engine time to optimize them.
 * @param {Awaited<ReturnType<typeof loadTile>>[]} tiles
 * @param {typeof HEAT} heat
 */
function race(tiles, { rounds, flops }) {
  for (let round = 0; round < rounds; round++) {
    for (const tile of tiles) {
      const start = performance.now();
      const rate = tile.run(flops) / (performance.now() - start) / 1e6;
      tile.gflops = round === 0 ? rate : Math.max(tile.gflops, rate);
    }
  }
  tiles.sort((left, right) => right.gflops - left.gflops);
}

/**
 * The fastest tile, doing as much arithmetic as a model that is one matrix product.
 * @param {import("./runtime.mjs").Task} task
 * @param {import("../models/model.mjs").Model} model
 */
export async function tileContestant({ side }, model) {
  const { inputs, native } = await model.loadCase();
  const [x, y] = /** @type {[TensorValue, TensorValue]} */ ([inputs.x, native.y]);
  const flops = 2 * y.data.length * Number(x.dims.at(-1));
  const [best] = await raceTiles(side.simd);
  return { sample: burstsOf(() => best?.run(flops)), kernels: async () => best?.name };
}
