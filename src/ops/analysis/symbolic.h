// What is certain, at load, about the small integer tensors that exporters compute shapes with.
//
// An element is followed back through Shape, Gather, Slice, Concat, views, casts and arithmetic,
// for a bounded number of steps. Like facts, the answers hold for every run that has no error.
#pragma once

#include "ops/analysis/shape_rules.h"
#include "ops/core/operator.h"

// A number, or a dimension of some value, or neither.
typedef struct {
    bool is_known;
    int64_t number;
    const Value *source; // If not NULL, the element is dimension `axis` of it.
    int axis;
} Symbolic;

// Element `index` of an int32, int64 or bool value, which may be NULL.
Symbolic symbolic_element(const Value *value, int64_t index);
// Dimension `axis` of a value whose rank is known, as far back as it can be followed.
Symbolic symbolic_dimension(const Value *value, int axis);
// Whether two are certain to be equal.
bool symbolic_equal(Symbolic a, Symbolic b);

// The shape that a 1-D value spells, with UNKNOWN for each element that is not a known dimension.
// False if its length is not known.
bool symbolic_shape(const Value *value, Shape *shape);
