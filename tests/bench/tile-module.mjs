// Assembles a WebAssembly module around one bare float32 register tile.

/**
 * @typedef {object} Tile
 * @property {number} rows
 * @property {number} columns A multiple of 4.
 * @property {boolean} fused Whether it uses relaxed madd, or a multiply and an add.
 * @property {Broadcast} broadcast
 * @property {number} unroll Steps in one turn of its loop.
 */

/** @typedef {(number | Code)[]} Code */

/**
 * The ways to get a row's value into every lane. Engines differ in which they compile well.
 * - splat: a splatting load at a constant offset.
 * - pointer: the same with the offset added to the address first.
 * - shuffle: one load for four values, and a shuffle for each.
 * - spread: a plain load, of a value that memory holds four times.
 */
export const BROADCASTS = /** @type {const} */ (["splat", "pointer", "shuffle", "spread"]);

/** @typedef {typeof BROADCASTS[number]} Broadcast */

/** @type {(broadcast: Broadcast) => number} How many times memory holds each of the rows' values. */
export const copiesFor = (broadcast) => (broadcast === "spread" ? 4 : 1);

const [I32, V128, FUNCTION, EMPTY] = [0x7f, 0x7b, 0x60, 0x40];
const [LOOP, END, BR_IF, I32_NE, I32_ADD] = [0x03, 0x0b, 0x0d, 0x47, 0x6a];
const SECTION = { type: 1, import: 2, function: 3, export: 7, code: 10 };
const SIMD = {
  load: 0x00,
  splat: 0x09,
  store: 0x0b,
  shuffle: 0x0d,
  add: 0xe4,
  multiply: 0xe6,
  madd: 0x105,
};

/** @type {(value: number, limit?: number) => number[]} LEB128. A signed one has a limit of 64. */
const leb = (value, limit = 128) =>
  value < limit ? [value] : [(value & 127) | 128, ...leb(value >> 7, limit)];

/** @type {(code: Code) => number[]} */
const bytesOf = (code) => code.flatMap((part) => (Array.isArray(part) ? bytesOf(part) : part));

/** @type {(items: Code) => Code} */
const vector = (items) => [leb(items.length), items];

/** @type {(code: Code) => Code} */
const sized = (code) => vector(bytesOf(code));

/** @type {(text: string) => Code} */
const name = (text) => vector([...new TextEncoder().encode(text)]);

/** @type {(count: number, make: (index: number) => Code) => Code} */
const repeat = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** @type {(local: number) => Code} */
const get = (local) => [0x20, leb(local)];

/** @type {(local: number, value: Code) => Code} */
const set = (local, value) => [value, 0x21, leb(local)];

/** @type {(local: number, bytes: number) => Code} */
const plus = (local, bytes) => [get(local), 0x41, leb(bytes, 64), I32_ADD];

/** @type {(operation: keyof typeof SIMD) => Code} */
const simd = (operation) => [0xfd, leb(SIMD[operation])];

/** @type {(operation: "load" | "splat" | "store", offset: number) => Code} */
const access = (operation, offset) => [simd(operation), 2, leb(offset)];

/**
 * The module imports `env.memory` and exports `tile(a, b, c, end)`. Each step takes `rows` values
 * from `a` and `columns` from `b`, until `b` reaches `end`. The sums go to `c`, row by row.
 * @param {Tile} tile
 */
export function assembleTile({ rows, columns, fused, broadcast, unroll }) {
  const vectors = columns / 4;
  const [a, b, c, end, left, four, firstRight] = [0, 1, 2, 3, 4, 5, 6];
  const firstSum = firstRight + vectors;
  /** @type {(sum: number, right: number) => Code} */
  const accumulate = (sum, right) =>
    set(sum, [
      get(left),
      get(right),
      fused ? [get(sum), simd("madd")] : [simd("multiply"), get(sum), simd("add")],
    ]);
  /** @type {Record<Broadcast, (index: number) => Code>} */
  const loads = {
    splat: (index) => [get(a), access("splat", 4 * index)],
    pointer: (index) => [plus(a, 4 * index), access("splat", 0)],
    shuffle: (index) => [
      index % 4 === 0 ? set(four, [get(a), access("load", 4 * index)]) : [],
      [get(four), get(four), simd("shuffle"), repeat(16, (byte) => [4 * (index % 4) + (byte % 4)])],
    ],
    spread: (index) => [get(a), access("load", 16 * index)],
  };
  /** @param {number} k */
  const step = (k) => [
    repeat(vectors, (v) => set(firstRight + v, [get(b), access("load", 4 * k * columns + 16 * v)])),
    repeat(rows, (row) => [
      set(left, loads[broadcast](k * rows + row)),
      repeat(vectors, (v) => accumulate(firstSum + row * vectors + v, firstRight + v)),
    ]),
  ];
  const body = [
    vector([[leb(2 + vectors + rows * vectors), V128]]),
    [LOOP, EMPTY, repeat(unroll, step)],
    set(a, plus(a, 4 * copiesFor(broadcast) * rows * unroll)),
    set(b, plus(b, 4 * columns * unroll)),
    [get(b), get(end), I32_NE, BR_IF, 0, END],
    // V8 starts to widen from neighbouring stores that have one base and constant offsets.
    repeat(rows * vectors, (index) => [get(c), get(firstSum + index), access("store", 16 * index)]),
    END,
  ];
  /** @type {(id: number, ...items: Code) => Code} */
  const section = (id, ...items) => [id, sized(vector(items))];
  return Uint8Array.from(
    bytesOf([
      [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
      section(SECTION.type, [FUNCTION, vector([I32, I32, I32, I32]), vector([])]),
      section(SECTION.import, [name("env"), name("memory"), 2, 0, 1]),
      section(SECTION.function, 0),
      section(SECTION.export, [name("tile"), 0, 0]),
      section(SECTION.code, sized(body)),
    ]),
  );
}
