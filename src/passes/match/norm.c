#include "passes/match/norm.h"

#include "ops/analysis/symbolic.h"

bool reduced_axes(Node *reduction, uint32_t *axes) {
    int rank = input_fact(reduction, 0)->shape.rank;
    IntList list;
    if (!known_ints(reduction, 1, "axes", &list) || list.count == 0) {
        return false;
    }
    *axes = 0;
    for (int i = 0; i < list.count; i++) {
        int64_t axis = list.values[i];
        if (axis >= MAX(rank, 0) || axis < -(rank == UNKNOWN ? MAX_RANK : rank)) {
            return false;
        }
        *axes |= 1U << (axis < 0 ? -1 - axis : rank - 1 - axis);
    }
    return true;
}

// Whether `value` has the dimensions of `reduced`, with ones in place of the axes that were
// dropped.
static bool restores_axes(const Value *value, const Value *reduced, uint32_t dropped) {
    int rank = value->fact.shape.rank;
    int kept = reduced->fact.shape.rank;
    if (kept == UNKNOWN || rank != kept + __builtin_popcount(dropped)) {
        return false;
    }
    for (int axis = rank - 1; axis >= 0; axis--, dropped >>= 1) {
        Symbolic wanted = dropped & 1 ? known_number(1) : nonempty_dimension(reduced, --kept);
        if (!symbolic_equal(nonempty_dimension(value, axis), wanted)) {
            return false;
        }
    }
    return true;
}

Value *averaged_input(const Value *value, uint32_t *axes) {
    Node *node = value->producer;
    int rank = node ? input_fact(node, 0)->shape.rank : UNKNOWN;
    if (node_is(node, ONNX_GlobalAveragePool) && rank > 2 && !node->attributes) {
        *axes = (1U << (rank - 2)) - 1;
        return node_input(node, 0);
    }
    // The dynamo exporter drops the axes of a variance, and reshapes it to get them back.
    const Value *reshaped = node_is(node, ONNX_Reshape) ? node_input(node, 0) : NULL;
    Node *mean = producer_of(reshaped ? reshaped : value, ONNX_ReduceMean);
    if (!mean || !reduced_axes(mean, axes)) {
        return NULL;
    }
    bool has_rank = node_flag(mean, "keepdims", true)
                        ? !reshaped
                        : reshaped && restores_axes(value, reshaped, *axes);
    return has_rank ? node_input(mean, 0) : NULL;
}

bool is_trailing(uint32_t axes) {
    return (axes & (axes + 1)) == 0;
}

bool is_parameter(const Value *value, const Value *x, int first, int end) {
    const Shape *own = &value->fact.shape;
    const Shape *whole = &x->fact.shape;
    int skipped = whole->rank - own->rank;
    if (!value->constant || value->fact.type != x->fact.type || skipped < 0 || first < skipped) {
        return false;
    }
    for (int axis = skipped; axis < whole->rank; axis++) {
        if (own->dims[axis - skipped] != (axis >= first && axis < end ? whole->dims[axis] : 1)) {
            return false;
        }
    }
    return true;
}

Value *take_parameter(Norm *norm, OperatorId name, int first, int end) {
    Value *result = node_output(norm->last, 0);
    Node *next = sole_user_of(result, name);
    Value *parameter = next ? other_input(next, result) : NULL;
    if (!parameter || !is_parameter(parameter, norm->x, first, end)) {
        return NULL;
    }
    norm->last = next;
    return parameter;
}

int first_axis(const Norm *norm) {
    return norm->x->fact.shape.rank - __builtin_popcount(norm->axes);
}

Value *take_row_parameter(Norm *norm, OperatorId name) {
    int rank = norm->x->fact.shape.rank;
    return is_trailing(norm->axes) ? take_parameter(norm, name, first_axis(norm), rank) : NULL;
}

Value *emit_by_channel(Builder *builder, const Value *x, Value *given, double otherwise) {
    Value *shape = emit_ints(builder, &x->fact.shape.dims[1], 1);
    return given ? EMIT(builder, ONNX_Reshape, given, shape)
                 : EMIT(builder, ONNX_Expand, emit_scalar(builder, x->fact.type, otherwise), shape);
}

Value *emit_layer_norm(Builder *builder, const Norm *norm, Value *x) {
    Value *scale = norm->scale ? norm->scale : emit_scalar(builder, norm->x->fact.type, 1);
    with_int(builder, "axis", -__builtin_popcount(norm->axes));
    with_float(builder, "epsilon", norm->epsilon);
    return norm->mean ? EMIT(builder, ONNX_LayerNormalization, x, scale, norm->bias)
                      : EMIT(builder, ONNX_RMSNormalization, x, scale);
}
