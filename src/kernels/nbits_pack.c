// Lays out both operands of the n-bit matrix product.
#include "kernels/nbits_layout.h"

#include "kernels/byte_lanes.h"

#include <float.h>

static size_t block_offset(const NBitsLayout *layout, size_t column, size_t index) {
    return ((column / NBITS_PANEL_WIDTH * layout->blocks) + index) * nbits_block_bytes(layout);
}

// Exchanges the bits under `mask` with those `distance` above them.
static uint32_t swap_bits(uint32_t word, uint32_t mask, uint32_t distance) {
    uint32_t difference = (word ^ (word >> distance)) & mask;
    return word ^ difference ^ (difference << distance);
}

// Moves a word's even codes to its low half, and its odd codes to its high half.
static uint32_t part_codes(uint32_t word, uint32_t bits) {
    word = bits <= 2 ? swap_bits(word, 0x0C0C0C0C, 2) : word;
    word = bits <= 4 ? swap_bits(word, 0x00F000F0, 4) : word;
    return swap_bits(word, 0x0000FF00, 8);
}

void nbits_put(const NBitsLayout *layout, uint8_t *pack, size_t column, size_t index,
               const NBitsBlock *block) {
    size_t lane = column % NBITS_PANEL_WIDTH;
    uint8_t *target = pack + block_offset(layout, column, index);
    memcpy(target + (lane * sizeof(float)), &block->scale, sizeof(float));
    target += NBITS_SCALES_SIZE;
    const uint8_t *codes = block->codes;
    SIMD_NO_UNROLL for (size_t left = nbits_codes_size(layout); left > 0; left -= NBITS_STEP_SIZE) {
        uint32_t lanes;
        memcpy(&lanes, codes, sizeof lanes);
        codes += sizeof lanes;
        lanes = part_codes(lanes, layout->bits);
        memcpy(target + (lane * sizeof lanes), &lanes, sizeof lanes);
        target += NBITS_STEP_SIZE;
    }
    if (layout->has_zeros) {
        target[lane] = block->zero;
    }
}

void nbits_dequantize(const NBitsLayout *layout, const uint8_t *pack, size_t column, size_t depth,
                      float *weights) {
    size_t lane = column % NBITS_PANEL_WIDTH;
    uint32_t bits = layout->bits;
    for (size_t first = 0; first < depth; first += layout->block_size) {
        const uint8_t *block = pack + block_offset(layout, column, first / layout->block_size);
        const uint8_t *codes = block + NBITS_SCALES_SIZE;
        float scale;
        memcpy(&scale, block + (lane * sizeof scale), sizeof scale);
        int32_t zero = layout->has_zeros ? codes[nbits_codes_size(layout) + lane] : 1 << (bits - 1);
        SIMD_NO_UNROLL for (size_t k = 0; k < layout->block_size && first + k < depth; k++) {
            size_t bit = k / 2 * bits;
            uint32_t lanes;
            memcpy(&lanes, codes + (bit / 16 * NBITS_STEP_SIZE) + (lane * sizeof lanes),
                   sizeof lanes);
            uint32_t code = (lanes >> ((k % 2 * 16) + (bit % 16))) & ((1U << bits) - 1);
            weights[first + k] = (float)((int32_t)code - zero) * scale;
        }
    }
}

// Compared as integers, magnitudes keep their order and NaN is the largest.
static float largest_magnitude(const float *values, size_t count) {
    i32x4 largest = {0};
    SIMD_NO_UNROLL for (size_t k = 0; k < count; k += 4) {
        largest = i32x4_max(largest, (i32x4)f32x4_abs(f32x4_load(values + k)));
    }
    largest = i32x4_max(largest, __builtin_shufflevector(largest, largest, 2, 3, 0, 1));
    largest = i32x4_max(largest, __builtin_shufflevector(largest, largest, 1, 0, 3, 2));
    return ((f32x4)largest)[0];
}

float nbits_rounding_factor(const float *values, size_t count, float largest_code, float *scale) {
    // Below this, the factor would overflow or the scale would be denormal.
    const float smallest = 0x1p-110F;
    float largest = largest_magnitude(values, count);
    largest = largest < smallest ? smallest : largest;
    *scale = largest <= FLT_MAX ? largest / largest_code : NAN;
    return largest_code / largest;
}

// Gives the place of the next block.
static SIMD_NOINLINE uint8_t *round_block(const float *values, size_t count, uint8_t *rounded) {
    float scale = 0;
    float factor = nbits_rounding_factor(values, count, INT16_MAX, &scale);
    Rounding rounding = rounding_to((ByteOutput){0});
    i16x8 ones = i16x8_constant(1);
    i32x4 sums = {0};
    SIMD_NO_UNROLL for (size_t k = 0; k < count; k += 8) {
        i16x8 codes = round_to_16_bits(&rounding, f32x4_load(values + k) * factor,
                                       f32x4_load(values + k + 4) * factor);
        sums += i32x4_dot_i16x8(codes, ones);
        u8x16_store(rounded + (k * sizeof(int16_t)), (u8x16)codes);
    }
    RoundedTail tail = {scale, i32x4_sum_lanes(sums)};
    memcpy(rounded + (count * sizeof(int16_t)), &tail, sizeof tail);
    return rounded + (count * sizeof(int16_t)) + sizeof tail;
}

void nbits_round_row(const NBitsLayout *layout, bool to_bytes, const float *row, size_t depth,
                     uint8_t *rounded) {
    size_t size = layout->block_size;
    for (size_t first = 0; first < depth; first += size) {
        float padded[NBITS_LARGEST_BLOCK];
        const float *values = row + first;
        if (depth - first < size) {
            memset(padded, 0, sizeof padded);
            memcpy(padded, values, (depth - first) * sizeof(float));
            values = padded;
        }
        rounded = SIMD_RELAXED_DOT && to_bytes ? nbits_round_to_bytes(layout, values, rounded)
                                               : round_block(values, size, rounded);
    }
}
