// Float32 sums and extremes, along a row or down columns.
//
// The order of a sum depends on nothing but the sizes that are passed. Its error grows with its
// length, so callers cut long ones into pieces. The functions hold no state and are safe on any
// thread.
#pragma once

#include <stddef.h>

typedef enum {
    FOLD_SUM,
    FOLD_SQUARES, // The sum of (x - center)^2.
    FOLD_MAX,     // Like the next, NaN if any value is.
    FOLD_MIN,
} FoldKind;

// No values give 0, or the infinity that any value would replace.
float f32_fold_row(FoldKind kind, const float *input, size_t count, float center);

// Folds `rows` values of each column into totals[column]. `centers` has one for each column, or is
// NULL for zeros.
void f32_fold_columns(FoldKind kind, const float *input, size_t stride, size_t rows, size_t columns,
                      const float *centers, float *totals);
