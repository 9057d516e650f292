#include "ops/analysis/shape_rules.h"

int64_t known_count(const Fact *fact) {
    int64_t count = fact->shape.rank == UNKNOWN && !fact->is_lone ? UNKNOWN : 1;
    for (int axis = 0; axis < fact->shape.rank; axis++) {
        int64_t dim = fact->shape.dims[axis];
        if (dim < 0 || dim > MAX_ELEMENTS || count * dim > MAX_ELEMENTS) {
            return UNKNOWN;
        }
        count *= dim;
    }
    return count;
}

int64_t known_length(const Value *value) {
    return value && value->fact.shape.rank == 1 ? known_count(&value->fact) : UNKNOWN;
}

Span slice_span(int64_t dim, int64_t start, int64_t end, int64_t step) {
    start = start < 0 ? start + dim : start;
    end = end < 0 ? end + dim : end;
    if (step > 0) {
        start = MIN(MAX(start, 0), dim);
        end = MIN(MAX(end, 0), dim);
        return (Span){start, end > start ? (end - start - 1) / step + 1 : 0};
    }
    start = MIN(MAX(start, 0), dim - 1);
    // Exporters write the largest integer for an open end, whichever way the slice runs.
    end = end == INT32_MAX || end == INT64_MAX ? -1 : MIN(MAX(end, -1), dim - 1);
    return (Span){start, end < start ? (end - start + 1) / step + 1 : 0};
}

Span shape_node_span(Node *node, int rank) {
    return slice_span(rank, node_int(node, "start", 0), node_int(node, "end", INT64_MAX), 1);
}

bool permutation_from(Ints perm, int rank, int *order) {
    if (perm.values && perm.count != (size_t)rank) {
        return false;
    }
    uint32_t seen = 0;
    for (int axis = 0; axis < rank; axis++) {
        int64_t from = perm.values ? perm.values[axis] : rank - 1 - axis;
        if (from < 0 || from >= rank || (seen & 1U << from)) {
            return false;
        }
        seen |= 1U << from;
        order[axis] = (int)from;
    }
    return true;
}

bool transpose_order(Node *node, int rank, int *order) {
    return permutation_from(node_ints(node, "perm"), rank, order);
}
