// How large and how fine the weights of each filter are, which decides whether a pass may scale
// them.
#pragma once

#include "graph/constant.h"

typedef struct {
    float largest; // Magnitude.
    float unit;    // A power of two that divides every weight, for as long as the filter is whole.
} FilterRange;

// Reads constant weights, without loading them, into one zeroed entry for each of `filters`.
Status measure_filters(const Constant *weights, bool is_transposed, size_t filters,
                       FilterRange *ranges);

// Whether the weights are integers, or small ones times a power of two, and not all zero. Float32
// sums such a filter exactly on masks and counts. A trained one is hardly ever such.
bool is_whole_filter(FilterRange range);
