// What the operators that interpolate share. Each works in float32 or in float64, which is the
// `type` here. Pool tasks may use all of it.
//
// Coordinates are held as doubles, and pass through round_to after each step. That gives float32's
// own results, on which it depends whether a point falls exactly on a pixel or between two.
#pragma once

#include "base/dtype.h"
#include "kernels/image/blend.h"

// The type to work in, for elements of type `stored`: float32 if that holds them all.
DType interpolation_type(DType stored);

static inline __attribute__((always_inline)) double round_to(DType type, double x) {
    return type == WEFT_FLOAT64 ? x : (float)x;
}

static inline __attribute__((always_inline)) double real_at(DType type, const void *values,
                                                            size_t index) {
    return type == WEFT_FLOAT64 ? ((const double *)values)[index] : ((const float *)values)[index];
}

static inline __attribute__((always_inline)) void set_real(DType type, void *values, size_t index,
                                                           double value) {
    if (type == WEFT_FLOAT64) {
        ((double *)values)[index] = value;
    } else {
        ((float *)values)[index] = (float)value;
    }
}

// The weight of a pixel at `distance`, by Keys' cubic convolution with coefficient `a`.
double cubic_weight(double distance, double a);

// A list of taps is of Taps for float32, and of WideTaps for float64.
size_t tap_size(DType type);
// A tap of no weight is stored as outside the image, so that not even an infinity passes it.
void store_tap(DType type, void *taps, size_t index, WideTap tap);
// Makes such a list out of WideTaps, in place.
void finish_taps(DType type, WideTap *taps, size_t count);

// The kernels of kernels/image/blend.h, by type.
void blend(DType type, void *to, const void *from, const void *taps, size_t count, size_t tap_count,
           size_t width);
void merge_weighted(DType type, void *to, const void *from, double weight, size_t width,
                    bool keeps_larger);
void divide_pixel(DType type, void *pixel, double count, size_t width);
