// What the files of Conv and ConvTranspose share. conv.c checks the operands, brings them into
// channels-last float32 and picks a method; each method plans in `reshape` and computes in `run`.
#pragma once

#include "kernels/winograd.h"
#include "ops/shared/adapters.h"
#include "ops/shared/gemm.h"
#include "ops/shared/window.h"

typedef struct ConvPlan ConvPlan;

// The addresses of one run. The image and the output are channels-last.
typedef struct {
    const void *image;
    PackedWeights weights; // For float64, the tensor's own elements.
    const void *bias;      // Or NULL.
    Epilogue epilogue;
} ConvOperands;

typedef struct {
    Status (*plan)(Call *call, ConvPlan *plan);
    void (*run)(const Call *call, const ConvPlan *plan, const ConvOperands *operands);
} ConvMethod;

extern const ConvMethod conv_by_product;
extern const ConvMethod conv_by_winograd; // Where that does not pay, it is the product.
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
    size_t channels; // Of one tap; zero if the method is not used.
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
    size_t flag;
    size_t worker_floats;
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

// The image with its padding in place, for a plan that conv_by_product has made.
const float *conv_padded_image(const Call *call, const ConvPlan *plan,
                               const ConvOperands *operands);

// Picks the cheapest form of Winograd's method, if any beats the product; and then its blocks.
bool winograd_pays(ConvPlan *plan);
Status winograd_plan(Call *call, ConvPlan *plan);
