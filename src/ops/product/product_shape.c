#include "ops/product/product_shape.h"

#include "graph/graph.h"

int64_t batch_dimension(const Shape *shape, int distance) {
    return shape->rank - 2 - distance >= 0 ? shape->dims[shape->rank - 2 - distance] : 1;
}

Shape product_shape(const Shape *a, const Shape *b) {
    Shape shape = {.rank = MAX(MAX(a->rank, b->rank) - 2, 0)};
    for (int i = 0; i < shape.rank; i++) {
        int64_t of_a = batch_dimension(a, shape.rank - i);
        int64_t of_b = batch_dimension(b, shape.rank - i);
        shape.dims[i] = of_a == 1 || (of_a == UNKNOWN && of_b != 1) ? of_b : of_a;
    }
    if (a->rank > 1) {
        shape.dims[shape.rank++] = a->dims[a->rank - 2];
    }
    if (b->rank > 1) {
        shape.dims[shape.rank++] = b->dims[b->rank - 1];
    }
    return shape;
}

Status check_product_shapes(const Shape *a, const Shape *b) {
    bool is_valid = a->rank && b->rank && a->dims[a->rank - 1] == b->dims[MAX(b->rank - 2, 0)];
    for (int distance = 1; distance <= MAX(a->rank, b->rank) - 2; distance++) {
        int64_t of_a = batch_dimension(a, distance);
        int64_t of_b = batch_dimension(b, distance);
        is_valid &= of_a == of_b || of_a == 1 || of_b == 1;
    }
    REQUIRE(is_valid, "shapes %s and %s cannot be multiplied", shape_text(a).text,
            shape_text(b).text);
    return OK;
}
