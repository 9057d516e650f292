// A few rows of 32-bit sums in the first-level cache, on their way from an 8-bit kernel to C.
// Private to src/kernels. Keeping this step apart spares a kernel for each kind of output.
#pragma once

#include "kernels/int8/int8_gemm.h"
#include "kernels/simd/simd.h"

enum {
    GROUP_VECTORS = INT8_COLUMN_GROUP / 4,
    BLOCK_VECTORS = INT8_BLOCK_COLUMNS / 4,
    SUMS_VECTORS = INT8_TILE_ROWS * BLOCK_VECTORS,
};

typedef struct {
    size_t stride;                // The block's columns in vectors, rounded up to whole groups.
    const Int8Columns *groups;    // From the block's first column on.
    u32x4 initial[BLOCK_VECTORS]; // What a kernel starts each column's sum from.
    f32x4 scales[BLOCK_VECTORS];
    f32x4 biases[BLOCK_VECTORS];
    u32x4 at[SUMS_VECTORS];
} Int8Sums;

static inline u32x4 *int8_sums_row(Int8Sums *sums, size_t row) {
    return sums->at + (row * sums->stride);
}

// Sets everything but `at`. The initial values are the integer biases.
void int8_start_sums(Int8Sums *sums, const Int8Block *block, float a_scale);
// Turns the first `rows` of the sums into the block's rows from `first_row` on.
void int8_store_sums(const Int8Sums *sums, const Int8Block *block, size_t first_row, size_t rows);
