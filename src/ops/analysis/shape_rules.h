// Rules of shapes and axes that operators apply when they run, and passes when a model loads.
#pragma once

#include "graph/graph.h"

// The elements in a value with these facts, or UNKNOWN.
int64_t known_count(const Fact *fact);
// The same for a list: UNKNOWN unless `value`, which may be NULL, has rank 1.
int64_t known_length(const Value *value);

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
