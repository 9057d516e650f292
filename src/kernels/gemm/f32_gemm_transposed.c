// Matrix products as dot products of rows, for operands too thin to repay packing.
#include "kernels/gemm/f32_gemm.h"

#include "kernels/gemm/f32_gemm_rows.h"
#include "kernels/simd/simd.h"

enum { GROUP = 4 };

// Four dot products that share the run `one`. Two sums each hide the latency of the additions.
SIMD_INLINE void add_dots(f32x4 sums[2][GROUP], const float *one, const float *many[GROUP],
                          size_t depth) {
    SIMD_NO_UNROLL for (; depth >= 8; depth -= 8) {
        f32x4 low = f32x4_load(one);
        f32x4 high = f32x4_load(one + 4);
        one += 8;
        SIMD_OPAQUE(one);
        SIMD_UNROLL for (size_t i = 0; i < GROUP; i++) {
            sums[0][i] = f32x4_madd(low, f32x4_load(many[i]), sums[0][i]);
            sums[1][i] = f32x4_madd(high, f32x4_load(many[i] + 4), sums[1][i]);
            many[i] += 8;
            SIMD_OPAQUE(many[i]);
        }
    }
    SIMD_NO_UNROLL for (size_t k = 0; k < depth; k += 4) {
        f32x4 last = f32x4_load_partial(one + k, depth - k);
        SIMD_UNROLL for (size_t i = 0; i < GROUP; i++) {
            sums[0][i] = f32x4_madd(last, f32x4_load_partial(many[i] + k, depth - k), sums[0][i]);
        }
    }
}

// The products of `one` row with `many` rows of the other operand, one a lane.
static SIMD_NOINLINE f32x4 f32_dot_1x4(const F32Gemm *gemm, const float *one,
                                       const float *const many[GROUP], int one_is_a) {
    f32x4 sums[2][GROUP] = {0};
    for (size_t tap = 0; tap < f32_gemm_taps(gemm); tap++) {
        size_t a_offset = f32_gemm_tap_offsets(gemm)[tap];
        size_t b_offset = tap * gemm->depth;
        const float *runs[GROUP];
        SIMD_UNROLL for (size_t i = 0; i < GROUP; i++) {
            runs[i] = many[i] + (one_is_a ? b_offset : a_offset);
        }
        add_dots(sums, one + (one_is_a ? a_offset : b_offset), runs, gemm->depth);
    }
    SIMD_UNROLL for (size_t i = 0; i < GROUP; i++) {
        sums[0][i] += sums[1][i];
    }
    f32x4_transpose(sums[0]);
    return (sums[0][0] + sums[0][1]) + (sums[0][2] + sums[0][3]);
}

static void store_sum(const F32Gemm *gemm, size_t row, size_t column, float sum) {
    float value = sum * gemm->scale;
    if (gemm->divisor != 0.0F) {
        value /= gemm->divisor;
    }
    if (gemm->bias) {
        value += gemm->bias[column];
    }
    if (gemm->addend) {
        value += gemm->addend[(row * gemm->addend_stride) + column];
    }
    gemm->c[(row * gemm->c_stride) + column] = value;
}

void f32_gemm_transposed(const F32Gemm *gemm, const float *b_rows, size_t b_stride) {
    // The longer side is read once, four rows at a time. A short last group repeats its last row.
    // Each of the four goes through its own quarter, as prefetchers lose streams that interleave.
    int one_is_a = gemm->rows < gemm->columns;
    size_t short_side = one_is_a ? gemm->rows : gemm->columns;
    size_t long_side = one_is_a ? gemm->columns : gemm->rows;
    size_t quarter = (long_side + GROUP - 1) / GROUP;
    for (size_t first = 0; first < quarter; first++) {
        size_t count = (long_side - first + quarter - 1) / quarter;
        const float *many[GROUP];
        for (size_t i = 0; i < GROUP; i++) {
            size_t index = first + ((i < count ? i : count - 1) * quarter);
            many[i] = one_is_a ? b_rows + (index * b_stride) : f32_gemm_row(gemm, index);
        }
        for (size_t index = 0; index < short_side; index++) {
            const float *one = one_is_a ? f32_gemm_row(gemm, index) : b_rows + (index * b_stride);
            float sums[GROUP];
            f32x4_store(sums, f32_dot_1x4(gemm, one, many, one_is_a));
            for (size_t i = 0; i < count; i++) {
                size_t other = first + (i * quarter);
                store_sum(gemm, one_is_a ? index : other, one_is_a ? other : index, sums[i]);
            }
        }
    }
    if (gemm->activation.kind != ACTIVATION_NONE) {
        f32_activate_rows(&gemm->activation, gemm->c, gemm->c_stride, gemm->rows, gemm->columns);
    }
}
