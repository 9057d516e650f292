// The two halves of every normalization: measuring rows of floats, and rescaling them.
//
// Float64 is computed as it is, and the other floats in float32, a block at a time. Nothing here
// allocates or fails, so pool tasks may call it.
#pragma once

#include "kernels/reduce/normalize.h"
#include "ops/elementwise/broadcast.h"

typedef struct {
    double count;
    double mean;
    double squares; // The sum of the squared distances from `mean`.
} Moments;

static inline DType normalization_type(DType type) {
    return type == WEFT_FLOAT64 ? WEFT_FLOAT64 : WEFT_FLOAT32;
}

enum { MOST_BLOCK_ROWS = 32 };

// How many rows of this length to take at once. Together they fit a block, unless one does not.
static inline size_t rows_in_block(size_t length) {
    return MIN(MAX(BLOCK_ELEMENTS / MAX(length, 1), 1), MOST_BLOCK_ROWS);
}

// Measures rows of `input` from row `first` on: at most rows_in_block of them. Unless `finds_mean`,
// the means are taken to be zero.
void measure_rows(const Tensor *input, size_t first, size_t rows, size_t length, bool finds_mean,
                  Moments *moments);

// Where values are nearly equal, the rounding of a float32 sum would pass for their spread, and a
// normalization would magnify it. This measures those again in float64, and leaves others be.
Moments refine_moments(Moments rough, const float *values, size_t stride);

// Makes `total` the moments of both runs together.
void merge_moments(Moments *total, Moments part);

// The types of f32_normalize's operands, any of which may be any float.
typedef struct {
    DType operands[NORM_OPERANDS];
    DType output;
} RescaleTypes;

// A BlockTask that does what f32_normalize does. Its job is a RescaleTypes.
void rescale_block(void *types, const Block *block);
