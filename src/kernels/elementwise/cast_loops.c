#include "kernels/elementwise/cast_loops.h"

#include "base/convert.h"
#include "kernels/simd/simd.h"

// Each conversion is one loop over groups of four elements, which are held one to a lane.
typedef void Sweep(const uint8_t *input, uint8_t *output, size_t groups);

SIMD_INLINE i32x4 load_group(const uint8_t *input, size_t size) {
    if (size == 1) {
        return i16x8_widen_low(u8x16_widen_low(u8x16_load_partial(input, 4)));
    }
    return size == 2 ? i32x4_load_u16((const uint16_t *)input) : (i32x4)u8x16_load(input);
}

SIMD_INLINE void store_group(uint8_t *output, i32x4 lanes, size_t size) {
    if (size == 2) {
        u8x16_store_partial(output, (u8x16)u16x8_narrow(lanes, lanes), 8);
    } else {
        u8x16_store(output, (u8x16)lanes);
    }
}

// Defines a Sweep from an expression in x.
#define SWEEP(name, from_size, to_size, expression)                          \
    static void name(const uint8_t *input, uint8_t *output, size_t groups) { \
        SIMD_NO_UNROLL for (; groups > 0; groups--) {                        \
            i32x4 x = load_group(input, (from_size));                        \
            store_group(output, (i32x4)(expression), (to_size));             \
            input += (size_t)4 * (from_size);                                \
            output += (size_t)4 * (to_size);                                 \
        }                                                                    \
    }

// Vectors gain nothing on 64-bit integers, but a loop of their own does.
#define SCALAR_SWEEP(name, from, to, expression)                             \
    static void name(const uint8_t *input, uint8_t *output, size_t groups) { \
        SIMD_NO_UNROLL for (size_t i = 0; i < groups * 4; i++) {             \
            from x = ((const from *)input)[i];                               \
            ((to *)output)[i] = (to)(expression);                            \
        }                                                                    \
    }

// The float adder does the rounding. Adding 2^13 times the value's own power of two leaves ten bits
// of its fraction at the bottom of the sum; with that power held at 2^-14, it makes the denormals.
SIMD_INLINE i32x4 f16_bits_from_f32x4(f32x4 x) {
    f32x4 magnitude = f32x4_pmin(f32x4_abs(x), f32x4_constant(65536.0F));
    u32x4 power = (u32x4)f32x4_pmax(magnitude, f32x4_constant(0x1p-14F)) >> 23;
    u32x4 rounder = (power + (u32x4)i32x4_constant(13)) << 23;
    u32x4 significand = (u32x4)(magnitude + (f32x4)rounder) - rounder;
    u32x4 bits = significand + ((power - (u32x4)i32x4_constant(113)) << 10);
    i32x4 is_number = magnitude <= f32x4_constant(65536.0F);
    bits = (u32x4)f32x4_select(is_number, (f32x4)bits, (f32x4)i32x4_constant(0x7E00));
    return (i32x4)(bits | ((u32x4)x >> 16 & (u32x4)i32x4_constant(0x8000)));
}

SIMD_INLINE i32x4 bf16_bits_from_f32x4(f32x4 x) {
    u32x4 bits = (u32x4)x;
    u32x4 rounded = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
    u32x4 nan = (bits >> 31 << 15) | 0x7FC0;
    return (i32x4)f32x4_select(f32x4_abs(x) <= INFINITY, (f32x4)rounded, (f32x4)nan);
}

SWEEP(f16_to_f32, 2, 4, f32x4_from_f16_bits(x))
SWEEP(f32_to_f16, 4, 2, f16_bits_from_f32x4((f32x4)x))
SWEEP(bf16_to_f32, 2, 4, (u32x4)x << 16)
SWEEP(f32_to_bf16, 4, 2, bf16_bits_from_f32x4((f32x4)x))
SWEEP(u8_to_f32, 1, 4, f32x4_from_i32x4(x))
SWEEP(i8_to_f32, 1, 4, f32x4_from_i32x4((i32x4)((u32x4)x << 24) >> 24))
SWEEP(i32_to_f32, 4, 4, f32x4_from_i32x4(x))
SWEEP(f32_to_i32, 4, 4, i32x4_from_f32x4((f32x4)x))
SCALAR_SWEEP(i64_to_f32, int64_t, float, x)
SCALAR_SWEEP(i64_to_i32, uint64_t, uint32_t, x)
SCALAR_SWEEP(i32_to_i64, int32_t, int64_t, x)
SCALAR_SWEEP(i64_to_bool, int64_t, uint8_t, x != 0)
SCALAR_SWEEP(f32_to_bool, float, uint8_t, x != 0)

static const struct {
    uint8_t from;
    uint8_t to;
    Sweep *sweep;
} sweeps[] = {
    {WEFT_FLOAT16, WEFT_FLOAT32, f16_to_f32},   {WEFT_FLOAT32, WEFT_FLOAT16, f32_to_f16},
    {WEFT_BFLOAT16, WEFT_FLOAT32, bf16_to_f32}, {WEFT_FLOAT32, WEFT_BFLOAT16, f32_to_bf16},
    {WEFT_UINT8, WEFT_FLOAT32, u8_to_f32},      {WEFT_BOOL, WEFT_FLOAT32, u8_to_f32},
    {WEFT_INT8, WEFT_FLOAT32, i8_to_f32},       {WEFT_INT32, WEFT_FLOAT32, i32_to_f32},
    {WEFT_FLOAT32, WEFT_INT32, f32_to_i32},     {WEFT_INT64, WEFT_FLOAT32, i64_to_f32},
    {WEFT_INT64, WEFT_INT32, i64_to_i32},       {WEFT_INT32, WEFT_INT64, i32_to_i64},
    {WEFT_INT64, WEFT_BOOL, i64_to_bool},       {WEFT_FLOAT32, WEFT_BOOL, f32_to_bool},
};

void cast_elements(DType from, const void *input, DType to, void *output, size_t count) {
    size_t done = 0;
    SIMD_NO_UNROLL for (size_t i = 0; i < COUNT_OF(sweeps) && done < count / 4; i++) {
        if (sweeps[i].from == from && sweeps[i].to == to) {
            sweeps[i].sweep(input, output, count / 4);
            done = count / 4 * 4;
        }
    }
    if (done < count) {
        convert(from, (const char *)input + done * dtype_size(from), to,
                (char *)output + done * dtype_size(to), count - done);
    }
}

const void *cast_view(DType from, const void *input, DType to, void *buffer, size_t count) {
    if (from == to) {
        return input;
    }
    cast_elements(from, input, to, buffer, count);
    return buffer;
}
