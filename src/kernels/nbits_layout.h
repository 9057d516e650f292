// Where things lie inside the blocks of both operands of an n-bit product. Private to src/kernels.
//
// The codes of a block are steps of two vectors, one for each four columns. A column has two 16-bit
// lanes of its vector, for even and for odd depths, and a lane has its codes from the lowest bits
// up. So one shift and one mask give the pairs that dot_i16x8 multiplies.
#pragma once

#include "kernels/nbits_gemm.h"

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
