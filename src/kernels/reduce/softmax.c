#include "kernels/reduce/softmax.h"

#include <float.h>

#include "kernels/reduce/reduce_loops.h"
#include "kernels/simd/vector_math.h"

// A vocabulary is too long for one running sum in float32.
enum { SUM_PIECE = 1024 };

static SIMD_NOINLINE float exp_sum_vectors(const float *input, float *output, size_t vectors,
                                           float shift) {
    f32x4 shifts = f32x4_splat(shift);
    f32x4 sum = f32x4_splat(0.0F);
    SIMD_NO_UNROLL for (; vectors > 0; vectors--, input += 4, output += 4) {
        f32x4 term = f32x4_exp_flushed(f32x4_load(input) - shifts);
        f32x4_store(output, term);
        sum += term;
    }
    return f32x4_sum_lanes(sum);
}

SIMD_NOINLINE float f32_exp_sum(const float *input, float *output, size_t count, float shift) {
    float discarded[SUM_PIECE];
    float sum = 0;
    size_t whole = count / 4 * 4;
    for (size_t done = 0; done < whole; done += SUM_PIECE) {
        size_t piece = whole - done < SUM_PIECE ? whole - done : SUM_PIECE;
        sum += exp_sum_vectors(input + done, output ? output + done : discarded, piece / 4, shift);
    }
    if (whole < count) {
        float padded[4] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
        f32x4_store_partial(padded, f32x4_load_partial(input + whole, count % 4), count % 4);
        sum += exp_sum_vectors(padded, padded, 1, shift);
        f32x4_store_partial(output ? output + whole : discarded, f32x4_load(padded), count % 4);
    }
    return sum;
}

SIMD_INLINE f32x4 share_of(f32x4 term, f32x4 sum, f32x4 reciprocal) {
    return f32x4_keep(~(term < sum * f32x4_constant(FLT_MIN)), term) * reciprocal;
}

void f32_softmax(const float *input, float *output, size_t count) {
    f32x4 sum =
        f32x4_splat(f32_exp_sum(input, output, count, f32_fold_row(FOLD_MAX, input, count, 0)));
    f32x4 reciprocal = 1.0F / sum;
    SIMD_NO_UNROLL for (; count >= 4; count -= 4, output += 4) {
        f32x4_store(output, share_of(f32x4_load(output), sum, reciprocal));
    }
    SIMD_NO_UNROLL for (; count > 0; count--, output++) {
        *output = share_of(f32x4_load_splat(output), sum, reciprocal)[0];
    }
}

static SIMD_NOINLINE f32x4 logarithm(f32x4 x) {
    return f32x4_log(x);
}

void f32_log_softmax(const float *input, float *output, size_t count) {
    float largest = f32_fold_row(FOLD_MAX, input, count, 0);
    f32x4 log_sum = logarithm(f32x4_splat(f32_exp_sum(input, NULL, count, largest)));
    SIMD_NO_UNROLL for (; count >= 4; count -= 4, input += 4, output += 4) {
        f32x4_store(output, f32x4_load(input) - largest - log_sum);
    }
    SIMD_NO_UNROLL for (; count > 0; count--, input++, output++) {
        *output = *input - largest - log_sum[0];
    }
}

// For one to four columns.
static SIMD_NOINLINE void softmax_strip(const float *input, float *output, size_t stride,
                                        size_t rows, size_t width, bool takes_log) {
    size_t end = rows * stride;
    f32x4 largest = f32x4_splat(-INFINITY);
    SIMD_NO_UNROLL for (size_t at = 0; at < end; at += stride) {
        largest = f32x4_pmax(largest, f32x4_load_partial(input + at, width));
    }
    f32x4 sum = f32x4_splat(0.0F);
    SIMD_NO_UNROLL for (size_t at = 0, left = rows; left > 0;) {
        f32x4 part = f32x4_splat(0.0F);
        size_t piece = left < SUM_PIECE ? left : SUM_PIECE;
        SIMD_NO_UNROLL for (left -= piece; piece > 0; piece--, at += stride) {
            f32x4 shifted = f32x4_load_partial(input + at, width) - largest;
            f32x4 term = f32x4_exp_flushed(shifted);
            f32x4_store_partial(output + at, takes_log ? shifted : term, width);
            part += term;
        }
        sum += part;
    }
    f32x4 factor = takes_log ? logarithm(sum) : 1.0F / sum;
    SIMD_NO_UNROLL for (size_t at = 0; at < end; at += stride) {
        f32x4 x = f32x4_load_partial(output + at, width);
        f32x4_store_partial(output + at, takes_log ? x - factor : share_of(x, sum, factor), width);
    }
}

void f32_softmax_columns(const float *input, float *output, size_t stride, size_t rows,
                         size_t columns, bool takes_log) {
    for (size_t column = 0; column < columns; column += 4) {
        softmax_strip(input + column, output + column, stride, rows, columns - column, takes_log);
    }
}
