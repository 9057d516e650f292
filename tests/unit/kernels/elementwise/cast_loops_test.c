// The vector conversions must give the very bits that the scalar ones give.
#include "kernels/elementwise/cast_loops.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/convert.h"
#include "support/check.h"

static bool is_nan_at(DType type, const char *element) {
    double value = 0;
    convert(type, element, WEFT_FLOAT64, &value, 1);
    return isnan(value);
}

static void check_cast(DType from, const void *input, DType to, size_t count) {
    size_t size = dtype_size(to);
    char *actual = malloc(count * size);
    char *expected = malloc(count * size);
    cast_elements(from, input, to, actual, count);
    convert(from, input, to, expected, count);
    for (size_t at = 0; at < count * size; at += size) {
        CHECK_THAT(memcmp(actual + at, expected + at, size) == 0 ||
                       (is_nan_at(to, actual + at) && is_nan_at(to, expected + at)),
                   "%s to %s differs at element %zu", dtype_name(from), dtype_name(to), at / size);
    }
    free(actual);
    free(expected);
}

static void test_random_bits(DType from, DType to, Random *random) {
    for (size_t count = 1; count <= 4000; count = count < 12 ? count + 1 : count * 4) {
        uint8_t *input = malloc(count * dtype_size(from));
        random_bytes(random, input, count * dtype_size(from));
        for (size_t i = 0; i < count && from == WEFT_BOOL; i++) {
            input[i] &= 1;
        }
        check_cast(from, input, to, count);
        free(input);
    }
}

// Every 16-bit float, and the float32 values at and beside the midpoint between each and the next.
static void test_rounding(DType half) {
    enum { COUNT = 1 << 16 };
    static uint16_t patterns[COUNT];
    static float values[COUNT];
    static float near[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        patterns[i] = (uint16_t)i;
    }
    check_cast(half, patterns, WEFT_FLOAT32, COUNT);
    convert(half, patterns, WEFT_FLOAT32, values, COUNT);
    check_cast(WEFT_FLOAT32, values, half, COUNT);
    for (int side = -1; side <= 1; side++) {
        for (size_t i = 1; i + 1 < COUNT; i++) {
            float step =
                isinf(values[i + 1]) ? values[i] - values[i - 1] : values[i + 1] - values[i];
            float midpoint = values[i] + step / 2;
            near[i] = side == 0 ? midpoint : nextafterf(midpoint, (float)side * INFINITY);
        }
        check_cast(WEFT_FLOAT32, near, half, COUNT);
    }
}

int main(void) {
    static const DType types[] = {WEFT_FLOAT32, WEFT_FLOAT16, WEFT_BFLOAT16, WEFT_UINT8,
                                  WEFT_INT8,    WEFT_INT32,   WEFT_INT64,    WEFT_BOOL};
    Random random = {5};
    for (size_t from = 0; from < COUNT_OF(types); from++) {
        for (size_t to = 0; to < COUNT_OF(types); to++) {
            test_random_bits(types[from], types[to], &random);
        }
    }
    test_rounding(WEFT_FLOAT16);
    test_rounding(WEFT_BFLOAT16);
    return 0;
}
