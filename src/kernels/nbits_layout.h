// Where things lie inside the blocks of both operands of an n-bit product. Private to src/kernels.
//
// The codes of a block are steps of two vectors, one for each four columns. A column has two 16-bit
// lanes of its vector, for even and for odd depths, and a lane has its codes from the lowest bits
// up. So one shift and one mask give the pairs that dot_i16x8 multiplies.
#pragma once

#include "kernels/nbits_gemm.h"
#include "kernels/simd.h"

enum {
    NBITS_SCALES_SIZE = NBITS_PANEL_WIDTH * sizeof(float),
    NBITS_STEP_SIZE = NBITS_PANEL_WIDTH * 2 * sizeof(uint16_t),
};

// Follows the 16-bit values of each block of A.
typedef struct {
    float scale;
    int32_t sum;
} RoundedTail;

static inline size_t nbits_codes_size(const NBitsLayout *layout) {
    return (size_t)NBITS_PANEL_WIDTH * layout->block_size * layout->bits / 8;
}

// `zeros` is where the block has its zero points, if the layout has any.
SIMD_INLINE u16x8 nbits_load_zeros(const NBitsLayout *layout, const uint8_t *zeros) {
    return layout->has_zeros ? (u16x8)i16x8_load_u8(zeros)
                             : u16x8_splat((uint16_t)(1U << (layout->bits - 1)));
}

// What brings the largest of `values` to `largest_code`. Its inverse, or NaN, goes to `scale`.
float nbits_rounding_factor(const float *values, size_t count, float largest_code, float *scale);

// One row of a panel of C.
typedef struct {
    f32x4 half[2];
} NBitsRow;

typedef void NBitsTile(const NBitsLayout *layout, const uint8_t *a, const uint8_t *b,
                       NBitsRow *totals);

typedef struct {
    NBitsTile *one_row;
    NBitsTile *all_rows;
} NBitsTiles;

// For A in 8 bits. The first rounds a block, and gives the place of the next.
uint8_t *nbits_round_to_bytes(const NBitsLayout *layout, const float *values, uint8_t *rounded);
NBitsTiles nbits_byte_tiles(RelaxedDot dot);
