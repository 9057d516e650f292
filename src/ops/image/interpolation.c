#include "ops/image/interpolation.h"

#include <math.h>

DType interpolation_type(DType stored) {
    return stored != WEFT_FLOAT32 && dtype_bits(stored) >= 32 ? WEFT_FLOAT64 : WEFT_FLOAT32;
}

// In factors, so that it is exactly 0 at whole distances, whatever `a` is.
double cubic_weight(double distance, double a) {
    double x = fabs(distance);
    if (x <= 1) {
        return (1 - x) * (1 + x - (a + 2) * x * x);
    }
    return x < 2 ? a * (x - 1) * (x - 2) * (x - 2) : 0;
}

size_t tap_size(DType type) {
    return type == WEFT_FLOAT64 ? sizeof(WideTap) : sizeof(Tap);
}

void store_tap(DType type, void *taps, size_t index, WideTap tap) {
    tap.pixel = round_to(type, tap.weight) == 0 ? -1 : tap.pixel;
    if (type == WEFT_FLOAT64) {
        ((WideTap *)taps)[index] = tap;
    } else {
        ((Tap *)taps)[index] = (Tap){tap.pixel, (float)tap.weight};
    }
}

void finish_taps(DType type, WideTap *taps, size_t count) {
    if (type == WEFT_FLOAT32) {
        f32_narrow_taps(taps, count);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        store_tap(type, taps, i, taps[i]);
    }
}

void blend(DType type, void *to, const void *from, const void *taps, size_t count, size_t tap_count,
           size_t width) {
    if (type == WEFT_FLOAT64) {
        f64_blend(to, from, taps, count, tap_count, width);
    } else {
        f32_blend(to, from, taps, count, tap_count, width);
    }
}

void merge_weighted(DType type, void *to, const void *from, double weight, size_t width,
                    bool keeps_larger) {
    if (type == WEFT_FLOAT64) {
        f64_merge_weighted(to, from, weight, width, keeps_larger);
    } else {
        f32_merge_weighted(to, from, (float)weight, width, keeps_larger);
    }
}

void divide_pixel(DType type, void *pixel, double count, size_t width) {
    if (type == WEFT_FLOAT64) {
        f64_divide_pixel(pixel, count, width);
    } else {
        f32_divide_pixel(pixel, (float)count, width);
    }
}
