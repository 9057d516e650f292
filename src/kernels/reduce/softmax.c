#include "kernels/reduce/softmax.h"

#include <float.h>

#include "kernels/reduce/reduce_loops.h"
#include "kernels/simd/pairs.h"
#include "kernels/simd/vector_math.h"

// A vocabulary is too long for one running sum in float32.
enum { SUM_PIECE = 1024 };

static SIMD_NOINLINE float exp_sum_pairs(const float *input, float *output, size_t pairs,
                                         float shift) {
    f32x8 sum = {0};
    SIMD_HOIST_CONSTANTS();
    SIMD_NO_UNROLL for (; pairs > 0; pairs--, input += 8, output += 8) {
        f32x8 x = f32x8_load(input) - shift;
        f32x8 terms = f32x8_join(f32x4_exp_flushed(f32x8_low(x)), f32x4_exp_flushed(f32x8_high(x)));
        f32x8_store(output, terms);
        sum += terms;
    }
    return f32x4_sum_lanes(f32x8_low(sum) + f32x8_high(sum));
}

SIMD_NOINLINE float f32_exp_sum(const float *input, float *output, size_t count, float shift) {
    float discarded[SUM_PIECE];
    float sum = 0;
    size_t rest = count % 8;
    size_t whole = count - rest;
    for (size_t done = 0; done < whole; done += SUM_PIECE) {
        size_t piece = whole - done < SUM_PIECE ? whole - done : SUM_PIECE;
        sum += exp_sum_pairs(input + done, output ? output + done : discarded, piece / 8, shift);
    }
    if (rest > 0) {
        float padded[8];
        f32x8_store(padded, f32x8_both(f32x4_splat(-INFINITY)));
        f32x8_store_partial(padded, f32x8_load_partial(input + whole, rest), rest);
        sum += exp_sum_pairs(padded, padded, 1, shift);
        f32x8_store_partial(output ? output + whole : discarded, f32x8_load(padded), rest);
    }
    return sum;
}

// A term below `least` would have a denormal share.
SIMD_INLINE f32x4 share_of(f32x4 term, f32x4 least, f32x4 reciprocal) {
    return f32x4_keep(~(term < least), term) * reciprocal;
}

void f32_softmax(const float *input, float *output, size_t count) {
    float total = f32_exp_sum(input, output, count, f32_fold_row(FOLD_MAX, input, count, 0));
    f32x4 least = f32x4_splat(total * FLT_MIN);
    f32x4 reciprocal = f32x4_splat(1.0F / total);
    SIMD_NO_UNROLL for (; count >= 8; count -= 8, output += 8) {
        f32x8 terms = f32x8_load(output);
        f32x4_store_pair(output, share_of(f32x8_low(terms), least, reciprocal),
                         share_of(f32x8_high(terms), least, reciprocal));
    }
    SIMD_NO_UNROLL for (; count > 0; count--, output++) {
        *output = share_of(f32x4_load_splat(output), least, reciprocal)[0];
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
        f32x4_store_partial(output + at,
                            takes_log ? x - factor : share_of(x, sum * FLT_MIN, factor), width);
    }
}

void f32_softmax_columns(const float *input, float *output, size_t stride, size_t rows,
                         size_t columns, bool takes_log) {
    for (size_t column = 0; column < columns; column += 4) {
        softmax_strip(input + column, output + column, stride, rows, columns - column, takes_log);
    }
}
