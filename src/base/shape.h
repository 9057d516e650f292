// Tensor shapes. A shape that has passed shape_check is safe to multiply out in any order: the
// product of its non-zero dimensions is at most MAX_ELEMENTS, even when the tensor is empty.
#pragma once

#include "base/dtype.h"
#include "base/limits.h"

typedef struct {
    int rank;
    int64_t dims[MAX_RANK];
} Shape;

// A shape written in place, as in `set_output(call, 0, type, SHAPE(rows, columns))`.
#define SHAPE(...) \
    (&(Shape){.rank = (int)COUNT_OF(((int64_t[]){__VA_ARGS__})), .dims = {__VA_ARGS__}})
#define SCALAR_SHAPE (&(Shape){.rank = 0})

Status check_rank_limit(int64_t rank);
Status shape_from_dims(Shape *shape, int64_t rank, const int64_t *dims);
// Refuses negative dimensions, and a tensor of `type` that would be past the size limits.
Status shape_check(const Shape *shape, DType type);

size_t shape_count(const Shape *shape);
// The product of the dimensions from `begin` up to but excluding `end`.
size_t shape_span(const Shape *shape, int begin, int end);
bool shape_equal(const Shape *a, const Shape *b);

// NumPy's broadcasting rule. `result` may be `a` or `b`.
Status shape_broadcast(const Shape *a, const Shape *b, Shape *result);

// Turns an axis that may count from the end into one in [0, rank).
Status resolve_axis(int64_t axis, int rank, int *resolved);

// A shape for a message, as in `invalid("got %s", shape_text(shape).text)`.
typedef struct {
    char text[MAX_RANK * 22 + 2];
} ShapeText;

ShapeText shape_text(const Shape *shape);
