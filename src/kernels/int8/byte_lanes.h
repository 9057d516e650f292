// What the quantized kernels share: sixteen bytes as four vectors, and the rounding of four vectors
// to sixteen bytes. Private to src/kernels. Nothing here holds state.
#pragma once

#include "kernels/int8/quantize_loops.h"
#include "kernels/simd/simd.h"

enum { BYTE_LANES = 16 };

// The vectors that rounding takes, made once ahead of a loop.
typedef struct {
    f32x4 floor;
    f32x4 bias;
    i32x4 offset;
    u8x16 low;
    u8x16 high;
    u8x16 flip;
} Rounding;

// Adding the bias leaves a float's nearest integer in its low bits, in one instruction where a
// saturating conversion takes several. Larger values still give larger bit patterns.
SIMD_INLINE Rounding rounding_to(ByteOutput output) {
    f32x4 bias = f32x4_constant(0x1.8p23F);
    return (Rounding){f32x4_constant(-0x1p21F),
                      bias,
                      (i32x4)bias - (int32_t)output.coding.zero,
                      u8x16_splat(output.low),
                      u8x16_splat(output.high),
                      u8x16_splat(output.coding.flip)};
}

// The nearest integers plus the zero point, saturated. NaN gives the lowest.
SIMD_INLINE i16x8 round_to_16_bits(const Rounding *rounding, f32x4 low, f32x4 high) {
    return i16x8_narrow(
        (i32x4)(f32x4_pmax(rounding->floor, low) + rounding->bias) - rounding->offset,
        (i32x4)(f32x4_pmax(rounding->floor, high) + rounding->bias) - rounding->offset);
}

// `values` are already in units of the output's scale.
SIMD_INLINE u8x16 round_to_bytes(const Rounding *rounding, const f32x4 values[4]) {
    u8x16 codes = u8x16_narrow(round_to_16_bits(rounding, values[0], values[1]),
                               round_to_16_bits(rounding, values[2], values[3]));
    return u8x16_min(u8x16_max(codes, rounding->low), rounding->high) ^ rounding->flip;
}

SIMD_INLINE void widen_codes(u8x16 codes, i32x4 wide[4]) {
    u16x8 low = (u16x8)u8x16_widen_low(codes);
    u16x8 high = (u16x8)u8x16_widen_high(codes);
    wide[0] = u16x8_widen_low(low);
    wide[1] = u16x8_widen_high(low);
    wide[2] = u16x8_widen_low(high);
    wide[3] = u16x8_widen_high(high);
}
