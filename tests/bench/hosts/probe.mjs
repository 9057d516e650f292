// A module of one function: (v128) => i32x4.relaxed_trunc_f32x4_s of it.
const MODULE = [
  [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
  [1, 6, 1, 0x60, 1, 0x7b, 1, 0x7b],
  [3, 2, 1, 0],
  [10, 9, 1, 7, 0, 0x20, 0, 0xfd, 0x81, 0x02, 0x0b],
];

/** An expression that is true in a host that has relaxed SIMD. */
export const RELAXED_SIMD_PROBE = `WebAssembly.validate(Uint8Array.of(${MODULE.flat()}))`;

/**
 * An expression that promises what Weft finds the host's relaxed dot product to do.
 * @param {string} weftUrl
 */
export function relaxedDotProbe(weftUrl) {
  return `import(${JSON.stringify(weftUrl)}).then(async (weft) => (await weft.stats()).relaxedDot)`;
}
