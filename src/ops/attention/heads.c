#include "ops/attention/heads.h"

Status find_heads(const Tensor *tensor, const char *role, int64_t head_count, const int64_t *order,
                  Heads *heads) {
    static const int64_t heads_first[] = {0, 1, 2};
    static const int64_t positions_first[] = {0, 2, 1};
    const Shape *shape = &tensor->shape;
    REQUIRE(shape->rank == 3 || shape->rank == HEADS_RANK,
            "the %s has shape %s, but must have rank 3 or 4", role, shape_text(shape).text);
    size_t dims[HEADS_RANK];
    for (int axis = 0; axis < shape->rank; axis++) {
        dims[axis] = (size_t)shape->dims[axis];
    }
    order = order ? order : heads_first;
    if (shape->rank == 3) {
        REQUIRE(head_count > 0 && shape->dims[2] % head_count == 0,
                "the %s, of shape %s, cannot be split into %lld heads", role,
                shape_text(shape).text, (long long)head_count);
        dims[3] = dims[2] / (size_t)head_count;
        dims[2] = (size_t)head_count;
        order = positions_first;
    }
    size_t strides[FEATURE_AXIS];
    strides[2] = dims[3] * dtype_size(tensor->type);
    strides[1] = strides[2] * (shape->rank == 3 ? dims[2] : tensor_room(tensor));
    strides[0] = strides[1] * dims[1];
    for (int axis = 0; axis < FEATURE_AXIS; axis++) {
        heads->counts[axis] = dims[order[axis]];
        heads->strides[axis] = heads->counts[axis] == 1 ? 0 : strides[order[axis]];
    }
    heads->counts[FEATURE_AXIS] = dims[3];
    REQUIRE(head_count == 0 || heads->counts[HEAD_AXIS] == (size_t)head_count,
            "the %s, of shape %s, must have %lld heads", role, shape_text(shape).text,
            (long long)head_count);
    return OK;
}

Status read_head_count(struct Node *node, const char *name, int64_t *count) {
    *count = node_int(node, name, 0);
    REQUIRE(*count >= 0 && *count <= MAX_ELEMENTS, "'%s' cannot be %lld", name, (long long)*count);
    return OK;
}
