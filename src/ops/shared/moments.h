// The two halves of every normalization: measuring a run of floats, and rescaling it.
//
// Float64 is computed as it is, and the other floats in float32, a block at a time. Nothing here
// allocates or fails, so pool tasks may call it.
#pragma once

#include "base/dtype.h"

typedef struct {
    double count;
    double mean;
    double squares; // The sum of the squared distances from `mean`.
} Moments;

static inline DType normalization_type(DType type) {
    return type == WEFT_FLOAT64 ? WEFT_FLOAT64 : WEFT_FLOAT32;
}

// Unless `finds_mean`, the mean is taken to be zero.
Moments measure_moments(DType type, const void *data, size_t count, bool finds_mean);

// Makes `total` the moments of both runs together.
void merge_moments(Moments *total, Moments part);

// Floats of any type, where value i is element i * step, and the step is 0 or 1.
typedef struct {
    DType type;
    const void *data;
    size_t step;
} Parameter;

// output = (input - mean) * factor * scale + bias
typedef struct {
    Parameter input;
    Parameter mean;
    Parameter scale;
    Parameter bias;
    double factor;
} Rescaling;

// `output` may be the input's memory, if their elements are the same size.
void rescale(const Rescaling *rescaling, DType output_type, void *output, size_t count);
