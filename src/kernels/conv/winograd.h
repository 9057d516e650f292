// The three transforms of Winograd's convolution, over two axes of channels-last data.
//
// Along an axis, `outputs` results of a filter of `taps` come from `points` products instead of
// outputs * taps: a patch of the input and the filter are each transformed to that many points,
// multiplied point by point, and the products are transformed back. Points are numbered in
// row-major order, and point p lies at p * point_stride floats. The caller owns every buffer, and
// none may overlap. Every count of channels is at least WINOGRAD_FEWEST_CHANNELS. The functions are
// safe on any thread.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "kernels/elementwise/activation.h"

enum {
    WINOGRAD_FEWEST_CHANNELS = 4,
    WINOGRAD_MAX_AXIS_POINTS = 8,
    WINOGRAD_MAX_AXIS_TAPS = 5,
    // With more, the rounding error passes 1e-5 of the largest output.
    WINOGRAD_MAX_POINTS = 48,
};

// `points` is outputs + taps - 1.
typedef struct {
    size_t points;
    size_t outputs;
    size_t taps;
} WinogradForm;

// The forms that exist. The first leaves its axis as it is, which only one of the two may do.
enum { WINOGRAD_FORM_COUNT = 6 };
extern const WinogradForm winograd_forms[WINOGRAD_FORM_COUNT];

// Along one axis, positions from `begin` up to `end` exist, and the others are read as zero or not
// written. Position `begin` is at the pointer that comes with the span, and they are `step` apart.
typedef struct {
    size_t begin;
    size_t end;
    size_t step;
} WinogradSpan;

void f32_winograd_input(const WinogradForm forms[2], const float *patch,
                        const WinogradSpan spans[2], size_t channels, float *points,
                        size_t point_stride);

// Whether these are the forms of a 3x3 filter for which the weights' transform is fastest.
static inline bool f32_winograd_is_square(const WinogradForm forms[2]) {
    return forms[0].points == 6 && forms[1].points == 6;
}

// Each tap is `count` adjacent weights, and the spans begin at 0.
void f32_winograd_weights(const WinogradForm forms[2], const float *taps,
                          const WinogradSpan spans[2], size_t count, float *points,
                          size_t point_stride);

typedef struct {
    float *output;
    WinogradSpan spans[2]; // Both begin at 0.
    const float *bias;     // Or NULL.
    const float *addend;   // Laid out like `output`, or NULL.
    Activation activation;
} WinogradTile;

// Every input of the tile reaches every output as rounding error: see winograd_guard.h.
void f32_winograd_output(const WinogradForm forms[2], const float *points, size_t point_stride,
                         size_t channels, const WinogradTile *tile);
