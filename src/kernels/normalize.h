// The float32 sweep that ends every normalization. kernels/reduce.h has the sums that precede it.
//
// `output` may be `input`. A value's result does not depend on its position. The function holds no
// state and is safe on any thread.
#pragma once

#include <stddef.h>

// Value i is data[i * step], where the step is 0 or 1.
typedef struct {
    const float *data;
    size_t step;
} F32Parameter;

// output = (input - mean) * factor * scale + bias
void f32_normalize(const float *input, float *output, size_t count, F32Parameter mean, float factor,
                   F32Parameter scale, F32Parameter bias);
