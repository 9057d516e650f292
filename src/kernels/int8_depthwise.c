// Depthwise convolution in 8 bits. Two taps are interleaved, so that dot_i16x8 multiplies both and
// adds them in one step.
#include "kernels/int8_sums.h"

#include "kernels/byte_lanes.h"

static size_t pair_count(const Int8Rows *a) {
    return (a->taps + 1) / 2;
}

SIMD_INLINE void add_pair(u32x4 sums[GROUP_VECTORS], u8x16 first, u8x16 second,
                          const Int8TapPair *weights) {
    u8x16 low = __builtin_shufflevector(first, second, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6,
                                        22, 7, 23);
    u8x16 high = __builtin_shufflevector(first, second, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13,
                                         29, 14, 30, 15, 31);
    sums[0] += (u32x4)i32x4_dot_i16x8(u8x16_widen_low(low), i16x8_load(weights->at[0]));
    sums[1] += (u32x4)i32x4_dot_i16x8(u8x16_widen_high(low), i16x8_load(weights->at[4]));
    sums[2] += (u32x4)i32x4_dot_i16x8(u8x16_widen_low(high), i16x8_load(weights->at[8]));
    sums[3] += (u32x4)i32x4_dot_i16x8(u8x16_widen_high(high), i16x8_load(weights->at[12]));
}

static SIMD_NOINLINE void int8_depthwise_1x16(const Int8Rows *a, const uint8_t *pixel,
                                              const Int8TapPair *weights, const Int8Sums *sums,
                                              u32x4 *row) {
    u8x16 flip = u8x16_splat(a->coding.flip);
    const uint32_t *offsets = a->tap_offsets;
    size_t last = a->taps - 1;
    SIMD_NO_UNROLL for (size_t vector = 0; vector < sums->stride; vector += GROUP_VECTORS) {
        u32x4 group[GROUP_VECTORS];
        memcpy(group, &sums->initial[vector], sizeof group);
        SIMD_NO_UNROLL for (size_t tap = 0; tap <= last; tap += 2) {
            add_pair(group, u8x16_load(pixel + offsets[tap]) ^ flip,
                     u8x16_load(pixel + offsets[tap < last ? tap + 1 : tap]) ^ flip, weights++);
            SIMD_OPAQUE(weights);
        }
        memcpy(row + vector, group, sizeof group);
        pixel += INT8_COLUMN_GROUP;
    }
}

static void subtract_a_zero(const Int8Rows *a, const Int8TapPair *weights, Int8Sums *sums) {
    i16x8 zero = i16x8_splat(a->coding.zero);
    SIMD_NO_UNROLL for (size_t vector = 0; vector < sums->stride; vector++) {
        const Int8TapPair *pairs = weights + (vector / GROUP_VECTORS * pair_count(a));
        SIMD_NO_UNROLL for (size_t pair = 0; pair < pair_count(a); pair++) {
            sums->initial[vector] -= (u32x4)i32x4_dot_i16x8(
                zero, i16x8_load(pairs[pair].at[vector % GROUP_VECTORS * 4]));
        }
    }
}

void int8_depthwise(const Int8Rows *a, const Int8TapPair *weights, const Int8Block *block) {
    Int8Sums sums;
    weights += block->first_column / INT8_COLUMN_GROUP * pair_count(a);
    int8_start_sums(&sums, block, a->coding.scale);
    subtract_a_zero(a, weights, &sums);
    size_t most = SUMS_VECTORS / sums.stride;
    for (size_t first = 0; first < a->rows; first += most) {
        size_t rows = a->rows - first < most ? a->rows - first : most;
        SIMD_NO_UNROLL for (size_t row = 0; row < rows; row++) {
            int8_depthwise_1x16(a, int8_row(a, first + row) + block->first_column, weights, &sums,
                                int8_sums_row(&sums, row));
        }
        int8_store_sums(&sums, block, first, rows);
    }
}
