#include "kernels/simd/relaxed_dot.h"

#include "kernels/simd/simd.h"

#include <stdbool.h>

// As unsigned codes, the first two lanes overflow a 16-bit pair downwards and upwards. As signed
// ones, the third has the largest pairs that fit, and none overflows: there the tiers would differ.
// Volatile keeps compilers from answering in the CPU's place.
static const volatile i8x16 probe_weights = {-128, -128, -128, -128, 127, 127, 127, 127,
                                             -128, -127, -127, -128, 64,  64,  -1,  3};
static const volatile u8x16 probe_codes = {255, 255, 255, 255, 255, 255, 255, 255,
                                           128, 128, 128, 128, 255, 254, 128, 200};

// Whether the instruction that kernels use for `dot` agrees with plain arithmetic of that kind.
static bool behaves_as(RelaxedDot dot) {
    i8x16 weights = probe_weights;
    u8x16 codes = probe_codes;
    i32x4 sums = dot == RELAXED_DOT_SATURATING
                     ? i32x4_dot_i16x8(i16x8_relaxed_dot(weights, codes), i16x8_splat(1))
                     : i32x4_relaxed_dot_add(weights, codes, i32x4_splat(0));
    SIMD_NO_UNROLL for (size_t first = 0; first < sizeof codes; first += 2) {
        int32_t pair = 0;
        for (size_t i = first; i < first + 2; i++) {
            pair += weights[i] * (dot == RELAXED_DOT_SIGNED ? (int8_t)codes[i] : codes[i]);
        }
        sums[first / 4] -=
            dot == RELAXED_DOT_SATURATING ? simd_saturate(pair, INT16_MIN, INT16_MAX) : pair;
    }
    return !i32x4_any(sums);
}

RelaxedDot relaxed_dot_probe(void) {
    if (!SIMD_RELAXED_DOT) {
        return RELAXED_DOT_ABSENT;
    }
    RelaxedDot dot = RELAXED_DOT_SIGNED;
    SIMD_NO_UNROLL while (dot != RELAXED_DOT_SEVEN_BIT && !behaves_as(dot)) {
        dot--;
    }
    return dot;
}

const char *relaxed_dot_name(RelaxedDot dot) {
    static const char *const names[] = {"absent", "7-bit", "saturating", "exact (unsigned)",
                                        "exact (signed)"};
    return names[dot];
}
