// Each routine has one loop over whole vectors. The last few elements pass through it on the stack.
#include "kernels/int8/quantize_loops.h"

#include <stdbool.h>

#include "kernels/int8/byte_lanes.h"

static SIMD_NOINLINE void quantize_vectors(ByteCoding coding, const float *input, uint8_t *output,
                                           size_t count) {
    Rounding rounding = rounding_to((ByteOutput){coding, 0, UINT8_MAX});
    SIMD_NO_UNROLL for (size_t i = 0; i < count; i += BYTE_LANES) {
        f32x4 values[4];
        SIMD_UNROLL for (size_t part = 0; part < 4; part++) {
            values[part] = f32x4_load(input + i + (4 * part)) / coding.scale;
        }
        u8x16_store(output + i, round_to_bytes(&rounding, values));
    }
}

void f32_quantize(ByteCoding coding, const float *input, uint8_t *output, size_t count) {
    size_t whole = count / BYTE_LANES * BYTE_LANES;
    quantize_vectors(coding, input, output, whole);
    if (whole < count) {
        float values[BYTE_LANES] = {0};
        uint8_t codes[BYTE_LANES];
        memcpy(values, input + whole, (count - whole) * sizeof(float));
        quantize_vectors(coding, values, codes, BYTE_LANES);
        memcpy(output + whole, codes, count - whole);
    }
}

void f32_dequantize(ByteCoding coding, const uint8_t *input, float *output, size_t count) {
    size_t i = 0;
    SIMD_NO_UNROLL for (; i + BYTE_LANES <= count; i += BYTE_LANES) {
        i32x4 codes[4];
        widen_codes(u8x16_load(input + i) ^ coding.flip, codes);
        SIMD_UNROLL for (size_t part = 0; part < 4; part++) {
            f32x4 value = f32x4_from_i32x4(codes[part] - (int32_t)coding.zero) * coding.scale;
            f32x4_store(output + i + (4 * part), value);
        }
    }
    for (size_t rest = 0; rest < count % BYTE_LANES; rest++) {
        output[i + rest] = (float)((input[i + rest] ^ coding.flip) - coding.zero) * coding.scale;
    }
}

void f32_look_up_nibbles(const float *table, float scale, const uint8_t *codes, size_t first,
                         size_t step, float *output, size_t count) {
    if (step == 1 && first % 2 == 0) {
        SIMD_NO_UNROLL for (; count >= 4; count -= 4, first += 4, output += 4) {
            const uint8_t *pair = codes + (first / 2);
            f32x4 values = {table[pair[0] >> 4], table[pair[0] & 0xF], table[pair[1] >> 4],
                            table[pair[1] & 0xF]};
            f32x4_store(output, values * scale);
        }
    }
    SIMD_NO_UNROLL for (size_t i = 0; i < count; i++, first += step) {
        output[i] = table[(codes[first / 2] >> (first % 2 ? 0 : 4)) & 0xF] * scale;
    }
}

FloatRange f32_range(const float *input, size_t count) {
    f32x4 low[2] = {{0}, {0}};
    f32x4 high[2] = {{0}, {0}};
    size_t i = 0;
    SIMD_NO_UNROLL for (; i + 8 <= count; i += 8) {
        SIMD_UNROLL for (size_t part = 0; part < 2; part++) {
            f32x4 value = f32x4_load(input + i + (4 * part));
            low[part] = f32x4_pmin(low[part], value);
            high[part] = f32x4_pmax(high[part], value);
        }
    }
    SIMD_NO_UNROLL for (; i < count; i++) {
        low[0] = f32x4_pmin(low[0], f32x4_load_splat(input + i));
        high[0] = f32x4_pmax(high[0], f32x4_load_splat(input + i));
    }
    return (FloatRange){f32x4_min_lanes(f32x4_pmin(low[0], low[1])),
                        f32x4_max_lanes(f32x4_pmax(high[0], high[1]))};
}

static SIMD_NOINLINE void add_vectors(const ByteSum *sum, const uint8_t *a, const uint8_t *b,
                                      uint8_t *output, size_t count) {
    ByteSum own = *sum;
    Rounding rounding = rounding_to(own.output);
    float a_ratio = own.a.scale / own.output.coding.scale;
    float b_ratio = own.b.scale / own.output.coding.scale;
    // With the zero points in one offset, a sum rounds as ONNX Runtime's does. But scaled by a
    // large ratio they would swamp the other operand, so then they come off as integers.
    bool is_steep = fabsf(a_ratio) + fabsf(b_ratio) > 16;
    i32x4 a_zero = i32x4_splat(is_steep ? own.a.zero : 0);
    i32x4 b_zero = i32x4_splat(is_steep ? own.b.zero : 0);
    f32x4 offset = f32x4_splat(
        is_steep ? 0 : -((a_ratio * (float)own.a.zero) + (b_ratio * (float)own.b.zero)));
    SIMD_NO_UNROLL for (size_t i = 0; i < count; i += BYTE_LANES) {
        i32x4 a_codes[4];
        i32x4 b_codes[4];
        f32x4 values[4];
        widen_codes(u8x16_load(a + i) ^ own.a.flip, a_codes);
        widen_codes(u8x16_load(b + i) ^ own.b.flip, b_codes);
        SIMD_UNROLL for (size_t part = 0; part < 4; part++) {
            f32x4 rest =
                f32x4_madd(f32x4_from_i32x4(b_codes[part] - b_zero), f32x4_splat(b_ratio), offset);
            values[part] =
                f32x4_madd(f32x4_from_i32x4(a_codes[part] - a_zero), f32x4_splat(a_ratio), rest);
        }
        u8x16_store(output + i, round_to_bytes(&rounding, values));
    }
}

void bytes_add(const ByteSum *sum, const uint8_t *a, const uint8_t *b, uint8_t *output,
               size_t count) {
    size_t whole = count / BYTE_LANES * BYTE_LANES;
    add_vectors(sum, a, b, output, whole);
    if (whole < count) {
        uint8_t rest[2][BYTE_LANES] = {0};
        memcpy(rest[0], a + whole, count - whole);
        memcpy(rest[1], b + whole, count - whole);
        add_vectors(sum, rest[0], rest[1], rest[0], BYTE_LANES);
        memcpy(output + whole, rest[0], count - whole);
    }
}
