// What a convolution's plan holds when it takes Winograd's method.
#pragma once

#include "kernels/conv/winograd.h"
#include "kernels/conv/winograd_guard.h"
#include "ops/conv/window.h"
#include "ops/product/batched_product.h"

enum { WINOGRAD_MAX_PIECES = 32 };

typedef struct {
    WindowAxis window;
    size_t output_step; // Between the outputs of a tile.
    size_t tap_step;    // Between the taps of a piece of the filter.
    size_t tiles;
    size_t pieces;
} WinogradAxis;

typedef struct {
    WinogradGuardAxis axes[2];
    Gemm gemm; // For one batch of doubtful pixels.

    size_t energies; // Offsets in the scratch.
    size_t supports;
    size_t marks;
    size_t mark_count;
    size_t pixels;
    size_t windows;
    size_t results;
} WinogradGuardPlan;

typedef struct {
    size_t channels; // Of one tap.
    bool reads_padded_image;
    WinogradForm forms[2];
    WinogradAxis axes[2];

    size_t points;
    size_t tiles;
    size_t pieces;
    uint32_t piece_offsets[WINOGRAD_MAX_PIECES];

    bool shares_input;
    size_t tile_block;
    size_t filter_block;
    size_t channel_block;

    // From one point's matrix to the next.
    size_t input_stride;
    size_t weight_stride;
    size_t product_stride;

    size_t shared; // Offsets in the scratch.
    size_t workers;
    size_t padded;
    size_t late_survey;
    size_t survey_workspace;
    size_t worker_floats;

    WinogradGuardPlan guard;
} Winograd;

// The method has two axes. A convolution of one has only the second.
static inline WindowAxis winograd_axis(const Window *window, int index) {
    index -= 2 - window->rank;
    return index < 0 ? (WindowAxis){1, 1, 1, 1, 1, 0, 0} : window->axes[index];
}

// The first position of a group of `size`, `step` apart. Neighbouring groups interleave.
static inline size_t winograd_group_start(size_t group, size_t size, size_t step) {
    return (group / step * size * step) + (group % step);
}

// With too few channels for a vector, the guard takes each row of taps as one tap's channels.
static inline bool winograd_guard_joins_taps(const WeightLayout *layout) {
    return layout->channels < WINOGRAD_FEWEST_CHANNELS;
}
