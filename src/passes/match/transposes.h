// Reading and making Transposes. An order lists, for each axis of the result, the input's axis.
#pragma once

#include "passes/core/pass.h"

// The Transpose that makes `value`, which may be NULL, and its order; or NULL if that is not known.
Node *transpose_of(const Value *value, int *order);
// The matrix that `value` is the transpose of, or NULL.
Value *transposed_matrix(const Value *value);

// `value` in this order, by one Transpose even if it was made by another, and by none if they
// cancel.
Value *emit_transposed(Builder *builder, Value *value, const int *order, int rank);
// What can take the place of a Transpose that changes nothing or follows another; else NULL.
Value *emit_merged_transpose(Builder *builder, Node *transpose);
