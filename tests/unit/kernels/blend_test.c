// The interpolation kernels, against plain loops at every remainder.
#include "kernels/blend.h"

#include <math.h>
#include <stdlib.h>

#include "support/check.h"

enum { PIXELS = 5, COUNT = 3, MOST_TAPS = 5 };

static Random generator = {3};

static float *random_pixels(size_t count) {
    float *values = malloc(count * sizeof *values);
    CHECK(values);
    random_floats(&generator, values, count, -1, 1);
    return values;
}

static void test_blend(size_t tap_count, size_t width) {
    float *from = random_pixels(PIXELS * width);
    float *to = random_pixels(COUNT * width);
    Tap taps[COUNT * MOST_TAPS];
    for (size_t i = 0; i < COUNT * tap_count; i++) {
        taps[i] = (Tap){random_int(&generator, -1, PIXELS - 1), random_float(&generator, -1, 1)};
    }
    f32_blend(to, from, taps, COUNT, tap_count, width);
    for (size_t i = 0; i < COUNT * width; i++) {
        double sum = 0;
        for (size_t t = 0; t < tap_count; t++) {
            Tap tap = taps[i / width * tap_count + t];
            sum += tap.pixel < 0 ? 0 : tap.weight * from[(size_t)tap.pixel * width + i % width];
        }
        CHECK_NEAR(to[i], sum, 1e-6);
    }
    free(from);
    free(to);
}

static void test_merge(size_t width, bool keeps_larger) {
    float *from = random_pixels(width);
    float *to = random_pixels(width);
    float *expected = random_pixels(width);
    for (size_t i = 0; i < width; i++) {
        expected[i] = keeps_larger ? fmaxf(to[i], from[i] / 2) : to[i] + from[i] / 2;
    }
    f32_merge_weighted(to, from, 0.5F, width, keeps_larger);
    for (size_t i = 0; i < width; i++) {
        CHECK_NEAR(to[i], expected[i], 0);
    }
    free(from);
    free(to);
    free(expected);
}

int main(void) {
    for (size_t width = 1; width <= 40; width++) {
        for (size_t tap_count = 1; tap_count <= MOST_TAPS; tap_count++) {
            test_blend(tap_count, width);
        }
        test_merge(width, false);
        test_merge(width, true);
    }
    return 0;
}
