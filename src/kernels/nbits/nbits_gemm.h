// The product of float32 rows and weights of 2, 4 or 8 bits that are scaled a block at a time.
//
// Each block of a row of A is rounded to 16 bits with a scale of its own, and multiplied in
// integers. That error follows the block's largest value, so two guards keep it small beside an
// output's own terms. Values that would make it too large are outliers, which are taken out of
// their blocks and multiplied in float32. And a row with too many outliers, or a panel with uneven
// weights, is multiplied in float32 throughout.
//
// An element of C does not depend on how rows and columns are cut. The caller owns every buffer.
// The functions hold no state and are safe on any thread.
#pragma once

#include "kernels/simd/relaxed_dot.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    NBITS_PANEL_WIDTH = 8,
    NBITS_TILE_ROWS = 5,
    NBITS_TILE_PANELS = 2, // At most.
    NBITS_SMALLEST_BLOCK = 16,
    // The sums of a longer block could overflow. Cut it into several that have the same scale.
    NBITS_LARGEST_BLOCK = 128,
};

// A weight is (code - zero) * scale. Without zero points, `zero` is the middle code.
typedef struct {
    uint32_t bits;
    uint32_t block_size; // A power of two.
    uint32_t blocks;     // In a column.
    uint32_t has_zeros;
} NBitsLayout;

// A panel is its blocks in order of depth. Each has its scales, its codes and its zero points.
static inline size_t nbits_block_bytes(const NBitsLayout *layout) {
    size_t codes = layout->block_size * layout->bits / 8;
    return NBITS_PANEL_WIDTH * (sizeof(float) + codes + (layout->has_zeros ? 1 : 0));
}

static inline size_t nbits_panel_bytes(const NBitsLayout *layout) {
    return layout->blocks * nbits_block_bytes(layout);
}

// One block of one column. The codes are packed as in a file, from the lowest bits up.
typedef struct {
    float scale;
    uint8_t zero;
    const uint8_t *codes;
} NBitsBlock;

// Columns that are never put must be zeroed memory.
void nbits_put(const NBitsLayout *layout, uint8_t *pack, size_t column, size_t index,
               const NBitsBlock *block);
// Whether each column of a finished panel spreads its weight over most of the depth, as trained
// weights do. Only then do the errors of a rounded row average out.
bool nbits_panel_is_even(const NBitsLayout *layout, const uint8_t *panel, size_t depth);
// The first `depth` weights of a column.
void nbits_dequantize(const NBitsLayout *layout, const uint8_t *pack, size_t column, size_t depth,
                      float *weights);

// Whether it would be faster to round A to 8 bits, where that much error is allowed.
bool nbits_gains_from_bytes(const NBitsLayout *layout);

// With more outliers than this, a row is no faster than in float32.
static inline size_t nbits_most_outliers(const NBitsLayout *layout) {
    return (size_t)layout->blocks * layout->block_size / 8;
}

// The room for one rounded row of A: its blocks, and then the count and depths of its outliers.
static inline size_t nbits_row_bytes(const NBitsLayout *layout) {
    return (layout->blocks * ((layout->block_size * sizeof(int16_t)) + (2 * sizeof(float)))) +
           ((1 + nbits_most_outliers(layout)) * sizeof(uint32_t));
}

// `depth` may end inside the last block. Rounding to bytes takes out no outliers, and a group that
// is not finite gives NaN.
void nbits_round_row(const NBitsLayout *layout, bool to_bytes, const float *values, size_t depth,
                     uint8_t *rounded);

// A panel of weights in float32, and in 16 bits with its scales.
static inline uint64_t nbits_decoded_bytes(const NBitsLayout *layout) {
    return (uint64_t)layout->blocks * NBITS_PANEL_WIDTH * layout->block_size * sizeof(float);
}

static inline uint64_t nbits_widened_bytes(const NBitsLayout *layout) {
    return (uint64_t)layout->blocks * NBITS_PANEL_WIDTH *
           ((layout->block_size * sizeof(int16_t)) + sizeof(float));
}

static inline uint64_t nbits_scratch_bytes(const NBitsLayout *layout) {
    return NBITS_TILE_PANELS * (nbits_decoded_bytes(layout) + nbits_widened_bytes(layout));
}

// C = A * B + bias, for some columns. `pack`, `even_panels`, `bias` and `c` all start at column
// zero.
typedef struct {
    NBitsLayout layout;
    RelaxedDot byte_dot; // What the CPU has if A was rounded to bytes, and else absent.
    size_t rows;
    size_t first_column; // A multiple of the panel's width.
    size_t columns;
    size_t depth;
    const float *a;
    const uint8_t *rounded; // NULL to multiply every row in float32.
    const uint8_t *pack;
    const bool *even_panels;
    const float *bias; // May be NULL.
    float *c;
    size_t c_stride;
    void *scratch;
} NBitsGemm;

void nbits_gemm(const NBitsGemm *gemm);
