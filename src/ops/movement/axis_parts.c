#include "ops/movement/axis_parts.h"

View view_part(const Tensor *whole, int axis, int64_t start, int64_t length) {
    View view = view_of(whole);
    view_slice(&view, axis, start, length, 1);
    return view;
}

Status join_shape(Shape *whole, const Shape *part, int axis) {
    bool matches = part->rank == whole->rank;
    for (int other = 0; other < whole->rank && matches; other++) {
        matches = other == axis || part->dims[other] == whole->dims[other];
    }
    REQUIRE(matches, "cannot join %s and %s along axis %d", shape_text(whole).text,
            shape_text(part).text, axis);
    whole->dims[axis] += part->dims[axis];
    return OK;
}

Status check_part(int64_t total, int64_t start, int64_t length, bool is_last) {
    REQUIRE(length >= 0 && length <= total - start && (!is_last || length == total - start),
            "the parts do not add up to %lld: one of length %lld starts at %lld", (long long)total,
            (long long)length, (long long)start);
    return OK;
}
