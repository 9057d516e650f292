// Float32 softmax, along a row or down columns.
//
// `output` may be `input`. A NaN anywhere, or nothing but -infinity, makes every result NaN.
// Results that would be denormal are zero, as they would stall the product that follows. The
// functions hold no state and are safe on any thread.
#pragma once

#include <stdbool.h>
#include <stddef.h>

void f32_softmax(const float *input, float *output, size_t count);
void f32_log_softmax(const float *input, float *output, size_t count);

// The same down each of `columns` columns, whose rows are `stride` floats apart.
void f32_softmax_columns(const float *input, float *output, size_t stride, size_t rows,
                         size_t columns, bool takes_log);

// The sum of exp(x - shift), where no x is above `shift`. The terms go to `output`, if there is
// one.
float f32_exp_sum(const float *input, float *output, size_t count, float shift);
