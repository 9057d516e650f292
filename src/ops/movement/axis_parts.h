// A tensor as parts along one axis, for the operators that join and split tensors and sequences.
#pragma once

#include "ops/movement/view.h"

// `length` positions of `whole` along `axis`, from `start` on.
View view_part(const Tensor *whole, int axis, int64_t start, int64_t length);

// Lengthens `whole` by `part`, which must match it along every other axis.
Status join_shape(Shape *whole, const Shape *part, int axis);

// A part must fit in the `total` length, and the last one must end there.
Status check_part(int64_t total, int64_t start, int64_t length, bool is_last);
