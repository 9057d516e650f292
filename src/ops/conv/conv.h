// What the files of Conv and ConvTranspose share. conv.c checks the operands, brings them into
// channels-last float32 and picks a method; each method plans in `reshape` and computes in `run`.
#pragma once

#include "kernels/conv/winograd.h"
#include "kernels/conv/winograd_guard.h"
#include "ops/conv/window.h"
#include "ops/product/adapters.h"
#include "ops/product/batched_product.h"

typedef struct ConvPlan ConvPlan;

// The addresses of one run. The image and the output are channels-last.
typedef struct {
    const void *image;
    PackedWeights weights; // For float64, the tensor's own elements.
    const void *bias;      // Or NULL.
    Epilogue epilogue;
    const WinogradSurvey *survey; // Of the weights, for that method.
} ConvOperands;

typedef struct {
    Status (*plan)(Call *call, ConvPlan *plan);
    Status (*run)(const Call *call, const ConvPlan *plan, const ConvOperands *operands);
} ConvMethod;

extern const ConvMethod conv_by_product;
extern const ConvMethod conv_by_winograd;
extern const ConvMethod conv_depthwise;
extern const ConvMethod conv_transposed;
extern const ConvMethod conv_in_float64;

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
    size_t worker_floats;

    WinogradGuardPlan guard;
} Winograd;

struct ConvPlan {
    Window window;
    size_t groups;
    size_t filters; // Output channels, of all groups.
    WeightLayout layout;
    bool weights_are_half;

    const ConvMethod *method;
    InputAdapter image;
    InputAdapter bias;
    ResultAdapter result;
    size_t late_weights; // Offsets in the scratch.
    size_t late_survey;
    size_t survey_workspace;
    WinogradSurvey survey; // Of the late weights.

    // The methods'.
    size_t lines;
    size_t buffer;
    size_t repeated;
    Gemm gemm;
    size_t band_images; // Of a transposed convolution: what one product covers.
    size_t band_slabs;  // Of the output; zero if bands are whole images.
    Winograd winograd;
};

// For the methods that are a product for each group: `rows` pixels of the input by `columns`.
Gemm conv_group_product(const ConvPlan *plan, size_t rows, size_t columns);

// The room for the image with its padding in place, and what makes `*image` that copy.
Status conv_plan_padded_image(Call *call, ConvPlan *plan);
Status conv_pad_image(const Call *call, const ConvPlan *plan, const void **image);

// Whether Winograd's method can take such weights, of an ordinary convolution.
bool winograd_suits(const WeightLayout *layout, const Shape *weights);
// Picks the cheapest form of the method, if any beats the product; and then its blocks.
bool winograd_pays(ConvPlan *plan);
Status winograd_plan(Call *call, ConvPlan *plan);

// The method has two axes. A convolution of one has only the second.
WindowAxis winograd_axis(const ConvPlan *plan, int index);
// The first position of a group of `size`, `step` apart. Neighbouring groups interleave.
static inline size_t winograd_group_start(size_t group, size_t size, size_t step) {
    return (group / step * size * step) + (group % step);
}

// A survey starts as its shape. It is made in a workspace of so many floats, and lasts in `memory`,
// which has winograd_survey_floats.
WinogradSurvey winograd_survey_shape(const WeightLayout *layout, const Shape *weights);
uint64_t winograd_survey_workspace(const WinogradSurvey *shape);
void winograd_survey(const PackedWeights *weights, size_t filters, float *memory, float *workspace,
                     WinogradSurvey *survey);

Status winograd_plan_guard(Call *call, ConvPlan *plan);
// Marks the doubtful pixels, and tells whether they are few. The tiles read `tiled_image`.
Status winograd_find_doubtful(const Call *call, const ConvPlan *plan, const ConvOperands *operands,
                              const float *tiled_image, bool *are_few);
// Computes the doubtful pixels, or all, by the direct product.
Status winograd_compute_rest(const Call *call, const ConvPlan *plan, const ConvOperands *operands,
                             bool only_doubtful);
