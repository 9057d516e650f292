// Finds the outputs of a convolution that Winograd's method cannot be trusted with.
//
// Its rounding error follows all the input in a tile, but an output may err only by a small share
// of its own terms. Both are estimated. A survey of the weights says how much each channel and tap
// counts. With it, each input pixel gets an energy, which bounds the error that it brings to a
// tile, and a support, which is what it adds to the terms of every filter. An output is doubtful if
// the support in its window is small beside the energy in its tile.
//
// The caller owns every buffer. The functions hold no state and are safe on any thread.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// ---- The weights ----

// Sizes are relative to each filter's own root mean square.
typedef struct {
    size_t taps;
    size_t channels; // At least 4.
    // False if some filter holds only small whole numbers, or such numbers times a power of two:
    // plain sums of those are often exact. Also false if a filter is not finite, or nearly not.
    bool is_usable;
    float *energy_weights;  // For each channel, in whole vectors.
    float *support_weights; // Likewise. It is zero for a channel that some filter ignores.
    float *tap_weights;     // From 0, for a tap that some filter ignores, up to 1.
} WinogradSurvey;

// The floats that a survey keeps, and those that it needs while it is made.
size_t winograd_survey_floats(size_t taps, size_t channels);
size_t winograd_tally_floats(size_t taps, size_t channels);

// A survey is begun, given each panel of the direct product's weights, and finished.
WinogradSurvey winograd_survey_begin(size_t taps, size_t channels, float *memory, float *tally);
void winograd_survey_panel(WinogradSurvey *survey, const float *panel, float *tally);
void winograd_survey_finish(WinogradSurvey *survey, const float *tally);

// ---- The input ----

// Measures `count` pixels that start `step` floats apart.
void f32_winograd_measure(const WinogradSurvey *survey, const float *pixels, size_t step,
                          size_t count, float *energies, float *supports);

// Tap t of output o reads input o * stride + t * dilation - pad. A tile has `tile_outputs` outputs,
// `output_step` apart, and neighbouring tiles interleave. It reads from `reach` inputs, `dilation`
// apart, from its first output's first tap on.
typedef struct {
    int64_t input;
    int64_t output;
    int64_t kernel;
    int64_t stride;
    int64_t dilation;
    int64_t pad;
    int64_t tile_outputs;
    int64_t output_step;
    int64_t reach;
} WinogradGuardAxis;

// One image.
typedef struct {
    const WinogradSurvey *survey;
    const WinogradGuardAxis *axes; // Two.
    size_t points;
    size_t depth; // Of each point's product.
    const float *energies;
    const float *supports;
    bool *is_doubtful; // For each output pixel. It must start as false.
} WinogradGuard;

// Marks the doubtful pixels of some tiles in one row of tiles, and counts them.
size_t winograd_mark_doubtful(const WinogradGuard *guard, size_t tile_row, size_t first_tile,
                              size_t tiles);
