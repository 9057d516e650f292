// Sliding windows over channels-last images, each channel on its own: depthwise convolution and
// pooling.
//
// One call computes a run of output pixels whose windows have the same taps inside the image, so
// padding is never read. The caller owns every buffer, and the output overlaps none of the others.
// A pixel's result does not depend on how runs are cut. The functions are safe on any thread.
#pragma once

#include "kernels/elementwise/activation.h"

#include <stdbool.h>
#include <stddef.h>

// Where one line of a window starts, in the input and in the weights.
typedef struct {
    size_t input;
    size_t weight;
} WindowLine;

// Offsets and steps count elements. For pixel p, tap t of line l lies at
// input[p * input_step + lines[l].input + t * tap_input_step], and its channels follow each other.
typedef struct {
    size_t pixels;
    size_t channels;

    const void *input;
    size_t input_step;
    void *output;
    size_t output_step;

    const WindowLine *lines;
    size_t line_count;
    size_t taps;
    size_t tap_input_step;

    const float *weights; // for f32_window_weighted_sum
    ptrdiff_t tap_weight_step;
    float divisor; // for f32_window_sum; 0 for none

    // Both sums end with these. Either pointer may be null; `addend` is laid out like the output.
    // Of the activations only a clamp is applied: the caller applies the others to whole rows.
    const float *bias;
    const float *addend;
    Activation activation;
} WindowRun;

void f32_window_weighted_sum(const WindowRun *run);
void f32_window_sum(const WindowRun *run);

// NaN if the window holds one. An empty window gives the lowest value of the type.
void f32_window_max(const WindowRun *run);
void byte_window_max(const WindowRun *run, bool is_signed);
