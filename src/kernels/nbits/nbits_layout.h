// Where things lie inside the blocks of both operands of an n-bit product. Private to src/kernels.
//
// The codes of a block are steps of two vectors, one for each four columns. A column has two 16-bit
// lanes of its vector, for even and for odd depths, and a lane has its codes from the lowest bits
// up. So one shift and one mask give the pairs that dot_i16x8 multiplies.
#pragma once

#include "kernels/nbits/nbits_gemm.h"
#include "kernels/simd/simd.h"

enum {
    NBITS_SCALES_SIZE = NBITS_PANEL_WIDTH * sizeof(float),
    NBITS_STEP_SIZE = NBITS_PANEL_WIDTH * 2 * sizeof(uint16_t),
};

// Follows the 16-bit values of each block of A.
typedef struct {
    float scale;
    int32_t sum;
} RoundedTail;

// A in 8 bits is rounded in groups, each of whole steps.
enum { LARGEST_GROUP = 32, STEP_DEPTH = 8 };

// Follows the bytes of each group of A.
typedef struct {
    float scale;
    float sum;
} GroupTail;

static inline size_t group_size(const NBitsLayout *layout) {
    return layout->block_size < LARGEST_GROUP ? layout->block_size : LARGEST_GROUP;
}

// Follows the blocks of a rounded row. A count past nbits_most_outliers stands for a row that was
// not rounded.
typedef struct {
    uint32_t count;
    uint32_t depths[];
} NBitsOutliers;

static inline size_t nbits_rounded_block_bytes(const NBitsLayout *layout) {
    return (layout->block_size * sizeof(int16_t)) + sizeof(RoundedTail);
}

static inline NBitsOutliers *nbits_outliers(const NBitsLayout *layout, const uint8_t *rounded) {
    return (NBitsOutliers *)(rounded + (layout->blocks * nbits_rounded_block_bytes(layout)));
}

static inline size_t nbits_codes_size(const NBitsLayout *layout) {
    return (size_t)NBITS_PANEL_WIDTH * layout->block_size * layout->bits / 8;
}

// `zeros` is where the block has its zero points, if the layout has any.
SIMD_INLINE u16x8 nbits_load_zeros(const NBitsLayout *layout, const uint8_t *zeros) {
    return layout->has_zeros ? (u16x8)i16x8_load_u8(zeros)
                             : u16x8_splat((uint16_t)(1U << (layout->bits - 1)));
}

// The same, for each half of a step: every zero point is in both lanes of its column.
SIMD_INLINE void nbits_load_zero_pairs(const NBitsLayout *layout, const uint8_t *zeros,
                                       i16x8 pairs[2]) {
    u16x8 all = nbits_load_zeros(layout, zeros);
    pairs[0] = (i16x8)__builtin_shufflevector(all, all, 0, 0, 1, 1, 2, 2, 3, 3);
    pairs[1] = (i16x8)__builtin_shufflevector(all, all, 4, 4, 5, 5, 6, 6, 7, 7);
}

// One row of a panel, of C or of the weights.
typedef struct {
    f32x4 half[2];
} NBitsRow;

// The weights at depth `k` of a block.
SIMD_INLINE NBitsRow nbits_weights_at(const NBitsLayout *layout, const uint8_t *block, size_t k) {
    size_t bit = k / 2 * layout->bits;
    const uint8_t *codes = block + NBITS_SCALES_SIZE;
    const uint8_t *step = codes + (bit / 16 * NBITS_STEP_SIZE);
    uint32_t shift = (uint32_t)((k % 2 * 16) + (bit % 16));
    u16x8 zeros = nbits_load_zeros(layout, codes + nbits_codes_size(layout));
    NBitsRow weights;
    SIMD_UNROLL for (size_t half = 0; half < 2; half++) {
        u32x4 lanes = (u32x4)u8x16_load(step + (half * sizeof lanes)) >> shift;
        i32x4 code = (i32x4)(lanes & ((1U << layout->bits) - 1));
        code -= half ? u16x8_widen_high(zeros) : u16x8_widen_low(zeros);
        weights.half[half] =
            f32x4_from_i32x4(code) * (f32x4)u8x16_load(block + (half * sizeof(f32x4)));
    }
    return weights;
}

// Writes the weights of `count` blocks, as a panel of the float32 product.
void nbits_decode_blocks(const NBitsLayout *layout, const uint8_t *block, size_t count,
                         float *weights);

typedef void NBitsTile(const NBitsLayout *layout, const uint8_t *a, const uint8_t *b,
                       NBitsRow *totals);

typedef struct {
    NBitsTile *one_row;
    NBitsTile *all_rows;
} NBitsTiles;

// For A in 8 bits.
NBitsTiles nbits_byte_tiles(RelaxedDot dot);
