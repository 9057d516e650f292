// What the matrix-product kernels share: where the rows of A lie, and the activation of rows of C.
// Private to src/kernels. Nothing here holds state.
#pragma once

#include "kernels/gemm.h"

static inline const float *f32_gemm_row(const F32Gemm *gemm, size_t row) {
    return gemm->a + (gemm->row_offsets ? gemm->row_offsets[row] : row * gemm->a_stride);
}

// A plain product is one tap at offset zero.
static inline F32Gemm f32_gemm_with_taps(const F32Gemm *gemm) {
    static const uint32_t whole_row = 0;
    F32Gemm tapped = *gemm;
    if (!gemm->tap_offsets) {
        tapped.taps = 1;
        tapped.tap_offsets = &whole_row;
    }
    return tapped;
}

static inline void f32_activate_rows(const Activation *activation, float *block, size_t stride,
                                     size_t rows, size_t columns) {
    if (stride == columns) {
        f32_activate(activation, block, block, rows * columns);
        return;
    }
    for (size_t row = 0; row < rows; row++) {
        f32_activate(activation, block + (row * stride), block + (row * stride), columns);
    }
}
