// What the files of Conv and ConvTranspose share. conv.c checks the operands, brings them into
// channels-last float32 and picks a method; each method plans in `reshape` and computes in `run`.
#pragma once

#include "ops/shared/gemm.h"
#include "ops/shared/staging.h"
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
extern const ConvMethod conv_depthwise;
extern const ConvMethod conv_transposed;
extern const ConvMethod conv_in_float64;

struct ConvPlan {
    Window window;
    size_t groups;
    size_t filters; // Output channels, of all groups.
    WeightLayout layout;
    bool weights_are_half;

    const ConvMethod *method;
    StagedInput image;
    StagedInput bias;
    StagedResult result;
    size_t late_weights; // Offsets in the scratch.

    // The methods'.
    size_t lines;
    size_t buffer;
    Gemm gemm;
    size_t band_images; // Of a transposed convolution: what one product covers.
    size_t band_slabs;
};

// For the methods that are a product for each group: `rows` pixels of the input by `columns`.
Gemm conv_group_product(const ConvPlan *plan, size_t rows, size_t columns);
