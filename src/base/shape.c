#include "base/shape.h"

#include <stdio.h>
#include <string.h>

Status check_rank_limit(int64_t rank) {
    REQUIRE(rank >= 0, "rank %lld is negative", (long long)rank);
    if (rank > MAX_RANK) {
        return unsupported("rank %lld is past the limit of %d", (long long)rank, MAX_RANK);
    }
    return OK;
}

Status shape_from_dims(Shape *shape, int64_t rank, const int64_t *dims) {
    TRY(check_rank_limit(rank));
    shape->rank = (int)rank;
    for (int axis = 0; axis < rank; axis++) {
        shape->dims[axis] = dims[axis];
    }
    return OK;
}

Status shape_check(const Shape *shape, DType type) {
    int64_t count = 1;
    bool is_empty = false;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t dim = shape->dims[axis];
        REQUIRE(dim >= 0, "shape %s has a negative dimension", shape_text(shape).text);
        is_empty |= dim == 0;
        count = MIN(count * MIN(MAX(dim, 1), MAX_ELEMENTS + 1), MAX_ELEMENTS + 1);
    }
    if (count > MAX_ELEMENTS ||
        (!is_empty && count * (int64_t)dtype_size(type) > MAX_TENSOR_BYTES)) {
        return unsupported("a %s tensor of shape %s is past the limit of 2 GiB for one tensor",
                           dtype_name(type), shape_text(shape).text);
    }
    return OK;
}

size_t shape_span(const Shape *shape, int begin, int end) {
    size_t count = 1;
    for (int axis = begin; axis < end; axis++) {
        count *= (size_t)shape->dims[axis];
    }
    return count;
}

size_t shape_count(const Shape *shape) {
    return shape_span(shape, 0, shape->rank);
}

bool shape_equal(const Shape *a, const Shape *b) {
    if (a->rank != b->rank) {
        return false;
    }
    for (int axis = 0; axis < a->rank; axis++) {
        if (a->dims[axis] != b->dims[axis]) {
            return false;
        }
    }
    return true;
}

Status shape_broadcast(const Shape *a, const Shape *b, Shape *result) {
    Shape shape = {.rank = MAX(a->rank, b->rank)};
    for (int back = 1; back <= shape.rank; back++) {
        int64_t left = back <= a->rank ? a->dims[a->rank - back] : 1;
        int64_t right = back <= b->rank ? b->dims[b->rank - back] : 1;
        REQUIRE(left == right || left == 1 || right == 1, "shapes %s and %s do not broadcast",
                shape_text(a).text, shape_text(b).text);
        shape.dims[shape.rank - back] = left == 1 ? right : left;
    }
    *result = shape;
    return OK;
}

Status resolve_axis(int64_t axis, int rank, int *resolved) {
    REQUIRE(axis >= -rank && axis < rank, "axis %lld is out of range for rank %d", (long long)axis,
            rank);
    *resolved = (int)(axis < 0 ? axis + rank : axis);
    return OK;
}

ShapeText shape_text(const Shape *shape) {
    ShapeText result = {"["};
    size_t used = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%s%lld",
                                 axis ? "," : "", (long long)shape->dims[axis]);
    }
    memcpy(result.text + used, "]", 2);
    return result;
}
