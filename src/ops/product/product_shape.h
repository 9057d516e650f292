// The shape of a matrix product by NumPy's rule, for `infer` and `reshape` alike.
#pragma once

#include "base/shape.h"

// Both operands have at least one axis. Dimensions may be UNKNOWN, and none is checked.
Shape product_shape(const Shape *a, const Shape *b);
// Whether operands of these shapes, which are fully known, can be multiplied.
Status check_product_shapes(const Shape *a, const Shape *b);
// The operand's batch dimension that is `distance` axes before its matrices, or 1 if it has none.
int64_t batch_dimension(const Shape *shape, int distance);
