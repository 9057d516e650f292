// What the engine makes of the relaxed instructions themselves, in a module that is not Weft's.

// The proposal's numbers, less 256. Each of these takes three vectors.
const opcodes = { madd: 0x05, nmadd: 0x06, dot: 0x13 };
const names = Object.keys(opcodes);

// Every length here is below 128, and so takes one byte.
/** @param {number[]} bytes */
const sized = (bytes) => [bytes.length, ...bytes];
/** @param {number[][]} items */
const list = (items) => [items.length, ...items.flat()];
/** @type {(id: number, items: number[][]) => number[]} */
const section = (id, items) => [id, ...sized(list(items))];
/** @param {string} text */
const name = (text) => sized([...new TextEncoder().encode(text)]);

/**
 * A function that reads the first three vectors of memory, and writes the fourth.
 * @param {number} opcode
 */
function body(opcode) {
  const address = [0x41, 0];
  const loads = [0, 16, 32].flatMap((offset) => [...address, 0xfd, 0x00, 0, offset]);
  return sized([0, ...address, ...loads, 0xfd, 0x80 | opcode, 0x02, 0xfd, 0x0b, 0, 48, 0x0b]);
}

function instantiate() {
  const types = names.map(() => [0]);
  const functions = names.map((text, index) => [...name(text), 0, index]);
  const bytes = Uint8Array.of(
    ...[0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
    ...section(1, [[0x60, 0, 0]]),
    ...section(3, types),
    ...section(5, [[0, 1]]),
    ...section(7, [[...name("memory"), 2, 0], ...functions]),
    ...section(10, Object.values(opcodes).map(body)),
  );
  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(bytes));
  return /** @type {Record<keyof typeof opcodes, () => void> & { memory: WebAssembly.Memory }} */ (
    exports
  );
}

/**
 * The sum of four times -128 * -128, and 2^-24 for each multiply-add that rounds only once.
 * @param {ReturnType<typeof instantiate>} exports
 */
function observe({ memory, madd, nmadd, dot }) {
  new Int8Array(memory.buffer).fill(-128, 0, 32).fill(0, 32, 48);
  dot();
  const [sum] = new Int32Array(memory.buffer, 48, 1);
  const floats = new Float32Array(memory.buffer, 0, 16).fill(1 + 2 ** -12, 0, 8);
  floats.fill(-(1 + 2 ** -11), 8, 12);
  madd();
  const added = floats[12];
  floats.fill(1 + 2 ** -11, 8, 12);
  nmadd();
  return { dot: sum, madd: added, nmadd: floats[12] };
}

// Enough for either engine to leave its first tier.
const CALLS = 200_000;

/** What the instructions give on their first call, and after many. */
export function observeColdAndHot() {
  const exports = instantiate();
  const cold = observe(exports);
  for (let call = 0; call < CALLS; call++) {
    exports.madd();
    exports.nmadd();
    exports.dot();
  }
  return [cold, observe(exports)];
}
