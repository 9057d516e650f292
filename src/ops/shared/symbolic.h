// What is certain, at load, about the small integer tensors that exporters compute shapes with.
//
// An element is followed back through Shape, Gather, Slice, Concat, views, casts and arithmetic,
// for a bounded number of steps. Like facts, the answers hold for every run that has no error.
#pragma once

#include "ops/operator.h"

// A number, or a dimension of some value, or neither.
typedef struct {
    bool is_known;
    int64_t number;
    const Value *source; // If not NULL, the element is dimension `axis` of it.
    int axis;
} Symbolic;

// The elements in a value with these facts, or UNKNOWN.
int64_t known_count(const Fact *fact);

// Element `index` of an int32, int64 or bool value, which may be NULL.
Symbolic symbolic_element(const Value *value, int64_t index);
// Dimension `axis` of a value whose rank is known, as far back as it can be followed.
Symbolic symbolic_dimension(const Value *value, int axis);
// Whether two are certain to be equal.
bool symbolic_equal(Symbolic a, Symbolic b);

// The shape that a 1-D value spells, with UNKNOWN for each element that is not a known dimension.
// False if its length is not known.
bool symbolic_shape(const Value *value, Shape *shape);

// ---- Rules shared with the operators themselves ----

typedef struct {
    int64_t start;
    int64_t count;
} Span;

// The positions that Slice takes along a dimension. `step` is not 0.
Span slice_span(int64_t dim, int64_t start, int64_t end, int64_t step);
// The axes that a Shape node reports of a tensor of this rank.
Span shape_node_span(Node *node, int rank);
// The order of axes that a Transpose node gives such a tensor. False if its `perm` does not fit.
bool transpose_order(Node *node, int rank, int *order);
// The same, from the attribute.
bool permutation_from(Ints perm, int rank, int *order);
