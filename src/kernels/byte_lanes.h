// What the quantized kernels share: sixteen bytes as four vectors, and the rounding of four vectors
// to sixteen bytes. Private to src/kernels. Nothing here holds state.
#pragma once

#include "kernels/quantize.h"
#include "kernels/simd.h"

enum { BYTE_LANES = 16 };

// Adding this leaves a float's nearest integer in its low bits, in one instruction where a
// saturating conversion takes several. Larger values still give larger bit patterns.
#define ROUNDING_BIAS 0x1.8p23F
enum { ROUNDING_BIAS_BITS = 0x4B400000 };

// The nearest integer plus `zero`, right to well past the range of an int16_t and on the right side
// of that range beyond. NaN counts as far below it.
SIMD_INLINE i32x4 round_plus(f32x4 value, int32_t zero) {
    f32x4 biased = f32x4_pmax(f32x4_splat(-0x1p21F), value) + ROUNDING_BIAS;
    return (i32x4)biased - (ROUNDING_BIAS_BITS - zero);
}

SIMD_INLINE u8x16 round_to_codes(const f32x4 values[4], int32_t zero) {
    return u8x16_narrow(i16x8_narrow(round_plus(values[0], zero), round_plus(values[1], zero)),
                        i16x8_narrow(round_plus(values[2], zero), round_plus(values[3], zero)));
}

// `values` are already in units of the output's scale.
SIMD_INLINE u8x16 round_to_output(const f32x4 values[4], ByteOutput output) {
    u8x16 codes = u8x16_max(round_to_codes(values, output.coding.zero), u8x16_splat(output.low));
    return u8x16_min(codes, u8x16_splat(output.high)) ^ output.coding.flip;
}

SIMD_INLINE void widen_codes(u8x16 codes, i32x4 wide[4]) {
    u16x8 low = (u16x8)u8x16_widen_low(codes);
    u16x8 high = (u16x8)u8x16_widen_high(codes);
    wide[0] = u16x8_widen_low(low);
    wide[1] = u16x8_widen_high(low);
    wide[2] = u16x8_widen_low(high);
    wide[3] = u16x8_widen_high(high);
}

// Stores up to sixteen bytes. A memcpy of unknown length would be a call into the engine.
SIMD_INLINE void store_bytes(uint8_t *target, u8x16 bytes, size_t count) {
    if (count >= BYTE_LANES) {
        u8x16_store(target, bytes);
        return;
    }
    uint64_t rest = ((u64x2)bytes)[0];
    if (count >= sizeof rest) {
        memcpy(target, &rest, sizeof rest);
        target += sizeof rest;
        rest = ((u64x2)bytes)[1];
    }
    SIMD_NO_UNROLL for (size_t i = 0; i < count % sizeof rest; i++) {
        target[i] = (uint8_t)(rest >> (8 * i));
    }
}
