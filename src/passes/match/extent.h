// The sizes of dimensions as multiples of one another, for patterns that regroup axes.
//
// This goes further than symbolic.h: through Reshape, its -1 included, and through multiplication.
// The answers hold for every run that has no error and in which the tensors concerned are not
// empty.
#pragma once

#include "passes/core/pass.h"

// `factor`, times a dimension of `source` if there is one. If `axis` is negative, times the one
// element of `source`.
typedef struct {
    int64_t factor;
    const Value *source;
    int axis;
} Extent;

// The rank of `value` must be known. An axis before its first has the extent 1.
Extent dimension_extent(const Value *value, int axis);
// Of an element in a list of sizes.
Extent element_extent(const Value *list, int index);

bool extents_equal(Extent a, Extent b);
// The number that it is, or UNKNOWN.
int64_t extent_number(Extent extent);
