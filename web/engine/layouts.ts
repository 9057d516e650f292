// Where the fields of src/weft.h's structures lie in wasm32, in 32-bit words. `count` is the size
// of the whole. binding.c asserts each of these.

export const ValueField = { kind: 0, type: 1, rank: 2, dims: 3, data: 4, count: 5 } as const;

export const StringField = { data: 0, size: 1, count: 2 } as const;

/** `flags` holds is_optional in its low byte and is_state in the next. */
export const PortField = {
  name: 0,
  kind: 1,
  type: 2,
  rank: 3,
  dims: 4,
  dimNames: 5,
  flags: 6,
} as const;

export const ConstantField = { name: 0, value: 1, count: 6 } as const;

export const DimensionField = { name: 0, size: 2, count: 4 } as const;

/** Each array is followed by its length. */
export const OptionsField = {
  states: 2,
  constants: 4,
  dimensions: 6,
  disabledPasses: 10,
  count: 11,
} as const;

/** The two counters are 64-bit. */
export const StatsField = {
  liveGraphs: 1,
  workers: 2,
  cacheSize: 4,
  cacheCapacity: 5,
  cacheHits: 6,
  cacheMisses: 8,
  relaxedDot: 10,
} as const;
