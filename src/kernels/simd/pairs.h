// Pairs of vectors, written so that V8 can make one 256-bit vector of each. Private to src/kernels.
//
// V8 starts from two stores that are 16 bytes apart, off one pointer and in one basic block, and
// works back through everything that both halves do alike. It gives up at a shuffle, and at a store
// between the two halves' loads. A vector that both halves share is cheap only if it is a splat.
// A pair of widening loads must have its low half first, as V8 13.6 reads from the first's address.
// tests/node/widening.test.mjs checks the kernels that rely on this.
#pragma once

#include "kernels/simd/simd.h"

typedef float f32x8 __attribute__((vector_size(32)));

#define FOR_EACH_HALF(half) SIMD_UNROLL for (size_t half = 0; (half) < 2; (half)++)

SIMD_INLINE f32x8 f32x8_join(f32x4 low, f32x4 high) {
    return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
}

SIMD_INLINE f32x4 f32x8_low(f32x8 pair) {
    return __builtin_shufflevector(pair, pair, 0, 1, 2, 3);
}

SIMD_INLINE f32x4 f32x8_high(f32x8 pair) {
    return __builtin_shufflevector(pair, pair, 4, 5, 6, 7);
}

SIMD_INLINE f32x8 f32x8_both(f32x4 half) {
    return f32x8_join(half, half);
}

SIMD_INLINE f32x8 f32x8_load(const float *source) {
    SIMD_OPAQUE(source);
    return f32x8_join(f32x4_load(source), f32x4_load(source + 4));
}

// The high half goes first. Otherwise V8 also stores the low half by itself, in case of a trap.
SIMD_INLINE void simd_store_pair(void *target, u8x16 low, u8x16 high) {
    uint8_t *bytes = target;
    SIMD_OPAQUE(bytes);
    SIMD_PIN(low);
    SIMD_PIN(high);
    u8x16_store(bytes + sizeof low, high);
    SIMD_BARRIER();
    u8x16_store(bytes, low);
}

SIMD_INLINE void f32x4_store_pair(float *target, f32x4 low, f32x4 high) {
    simd_store_pair(target, (u8x16)low, (u8x16)high);
}

SIMD_INLINE void f32x8_store(float *target, f32x8 pair) {
    f32x4_store_pair(target, f32x8_low(pair), f32x8_high(pair));
}

// Gives V8 two stores to start from, for a pair that would otherwise end in a shuffle.
SIMD_INLINE f32x8 f32x8_through_memory(f32x8 pair) {
    float lanes[8];
    f32x8_store(lanes, pair);
    return f32x8_load(lanes);
}

// The first `count` lanes, for a count from 1 up. The others load as zero.
SIMD_INLINE f32x8 f32x8_load_partial(const float *source, size_t count) {
    return f32x8_join(f32x4_load_partial(source, count),
                      count > 4 ? f32x4_load_partial(source + 4, count - 4) : (f32x4){0});
}

SIMD_INLINE void f32x8_store_partial(float *target, f32x8 pair, size_t count) {
    f32x4_store_partial(target, f32x8_low(pair), count);
    if (count > 4) {
        f32x4_store_partial(target + 4, f32x8_high(pair), count - 4);
    }
}

// For a body that has an instance for one vector and one for a pair. In the first, all work on the
// high half is dead code.
SIMD_INLINE f32x8 f32x8_load_some(size_t vectors, const float *source) {
    return vectors == 2 ? f32x8_load(source) : f32x8_join(f32x4_load(source), (f32x4){0});
}

SIMD_INLINE void f32x8_store_some(size_t vectors, float *target, f32x8 pair) {
    if (vectors == 2) {
        f32x8_store(target, pair);
    } else {
        f32x4_store(target, f32x8_low(pair));
    }
}

SIMD_INLINE f32x8 f32x8_madd(f32x8 a, f32x8 b, f32x8 c) {
    return f32x8_join(f32x4_madd(f32x8_low(a), f32x8_low(b), f32x8_low(c)),
                      f32x4_madd(f32x8_high(a), f32x8_high(b), f32x8_high(c)));
}

SIMD_INLINE f32x8 f32x8_nmadd(f32x8 a, f32x8 b, f32x8 c) {
    return f32x8_join(f32x4_nmadd(f32x8_low(a), f32x8_low(b), f32x8_low(c)),
                      f32x4_nmadd(f32x8_high(a), f32x8_high(b), f32x8_high(c)));
}

SIMD_INLINE f32x8 f32x8_clamp(f32x8 pair, f32x4 low, f32x4 high) {
    return f32x8_join(f32x4_clamp(f32x8_low(pair), low, high),
                      f32x4_clamp(f32x8_high(pair), low, high));
}
