#include "ops/indexing/scatter_updates.h"

#include <math.h>

#include "base/convert.h"
#include "kernels/movement/move.h"
#include "ops/elementwise/arithmetic.h"

// A float32 sum or product that is computed in float64 rounds to the same result.
static inline __attribute__((always_inline)) double combine_floats(Combination how, double a,
                                                                   double b) {
    if (how == COMBINE_ADD) {
        return a + b;
    }
    if (how == COMBINE_MUL) {
        return a * b;
    }
    return isnan(b) || (how == COMBINE_MAX ? b > a : b < a) ? b : a;
}

static uint64_t combine_integers(Combination how, uint64_t a, uint64_t b, bool is_signed) {
    if (how == COMBINE_ADD) {
        return a + b;
    }
    if (how == COMBINE_MUL) {
        return a * b;
    }
    bool is_less = is_signed ? (int64_t)a < (int64_t)b : a < b;
    return is_less == (how == COMBINE_MAX) ? b : a;
}

static void combine_converted(DType type, Combination how, char *to, const char *from,
                              size_t length) {
    WideElement a[CONVERT_CHUNK];
    WideElement b[CONVERT_CHUNK];
    DType wide = wide_type(type);
    size_t size = dtype_size(type);
    for (size_t first = 0; first < length; first += CONVERT_CHUNK) {
        size_t count = MIN(length - first, CONVERT_CHUNK);
        convert(type, to + first * size, wide, a, count);
        convert(type, from + first * size, wide, b, count);
        for (size_t i = 0; i < count; i++) {
            if (wide == WEFT_FLOAT64) {
                a[i].real = combine_floats(how, a[i].real, b[i].real);
            } else {
                a[i].natural =
                    combine_integers(how, a[i].natural, b[i].natural, wide == WEFT_INT64);
            }
        }
        convert(wide, a, type, to + first * size, count);
    }
}

void scatter(DType type, Combination combination, void *data, const void *updates,
             const int32_t *positions, size_t count, size_t length) {
    size_t size = length * dtype_size(type);
    if (combination == COMBINE_REPLACE) {
        scatter_runs(data, updates, positions, count, size);
        return;
    }
    for (size_t run = 0; run < count; run++) {
        if (positions[run] < 0) {
            continue;
        }
        void *to = (char *)data + (size_t)positions[run] * size;
        const void *from = (const char *)updates + run * size;
        if (type != WEFT_FLOAT32) {
            combine_converted(type, combination, to, from, length);
            continue;
        }
        float *kept = to;
        for (size_t i = 0; i < length; i++) {
            kept[i] = (float)combine_floats(combination, kept[i], ((const float *)from)[i]);
        }
    }
}
