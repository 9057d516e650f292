#include "passes/match/transposes.h"

#include "ops/analysis/symbolic.h"

Node *transpose_of(const Value *value, int *order) {
    Node *transpose = producer_of(value, ONNX_Transpose);
    int rank = transpose ? value->fact.shape.rank : UNKNOWN;
    bool is_known =
        rank != UNKNOWN && transpose_order(transpose, rank, order) && !transpose->misread;
    return is_known ? transpose : NULL;
}

Value *transposed_matrix(const Value *value) {
    int order[MAX_RANK];
    const Node *transpose = transpose_of(value, order);
    bool swaps = transpose && value->fact.shape.rank == 2 && order[0] == 1;
    return swaps ? node_input(transpose, 0) : NULL;
}

static bool is_identity(const int *order, int rank) {
    for (int axis = 0; axis < rank; axis++) {
        if (order[axis] != axis) {
            return false;
        }
    }
    return true;
}

Value *emit_transposed(Builder *builder, Value *value, const int *order, int rank) {
    int earlier[MAX_RANK];
    const Node *before =
        value && value->fact.shape.rank == rank ? transpose_of(value, earlier) : NULL;
    Value *source = before ? node_input(before, 0) : value;
    int64_t perm[MAX_RANK];
    bool moves = false;
    for (int axis = 0; axis < rank; axis++) {
        perm[axis] = before ? earlier[order[axis]] : order[axis];
        moves |= perm[axis] != axis;
    }
    if (!moves) {
        return source;
    }
    with_ints(builder, "perm", perm, (size_t)rank);
    return EMIT(builder, ONNX_Transpose, source);
}

Value *emit_merged_transpose(Builder *builder, Node *transpose) {
    Value *input = node_input(transpose, 0);
    int rank = input->fact.shape.rank;
    int order[MAX_RANK];
    int earlier[MAX_RANK];
    if (rank == UNKNOWN || !transpose_order(transpose, rank, order) || transpose->misread ||
        !(is_identity(order, rank) || transpose_of(input, earlier))) {
        return NULL;
    }
    return emit_transposed(builder, input, order, rank);
}
