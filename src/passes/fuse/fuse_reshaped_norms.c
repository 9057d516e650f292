// Finds normalizations that an exporter has written as another kind, between two Reshapes.
#include "ops/analysis/symbolic.h"
#include "passes/match/affine.h"
#include "passes/match/norm.h"

static bool restores_shape(Node *reshape, const Value *x) {
    const Shape *result = &node_output(reshape, 0)->fact.shape;
    if (result->rank == UNKNOWN || result->rank != x->fact.shape.rank) {
        return false;
    }
    for (int axis = 0; axis < result->rank; axis++) {
        Symbolic dim = result->dims[axis] == UNKNOWN
                           ? symbolic_element(node_input(reshape, 1), axis)
                           : known_number(result->dims[axis]);
        if (!symbolic_equal(dim, symbolic_dimension(x, axis))) {
            return false;
        }
    }
    return true;
}

// ---- PyTorch's GroupNorm: an InstanceNormalization of x reshaped to [N, groups, -1] ----

// How many groups a Reshape splits the channels of its input into, or 0.
static int64_t split_groups(Node *reshape) {
    const Shape *shape = &input_fact(reshape, 0)->shape;
    IntList dims;
    if (shape->rank < 2 || shape->dims[1] <= 0 || !known_ints(reshape, 1, "shape", &dims) ||
        dims.count != 3 || dims.values[1] <= 0 || shape->dims[1] % dims.values[1] != 0) {
        return 0;
    }
    bool copies_batch = dims.values[0] == 0 && !node_flag(reshape, "allowzero", false);
    return copies_batch || (dims.values[0] > 0 && dims.values[0] == shape->dims[0]) ? dims.values[1]
                                                                                    : 0;
}

// Where each channel is a group, the Reshapes change nothing, and either may be gone already.
static Status fuse_groups(Node *instance) {
    Node *split = producer_of(node_input(instance, 0), ONNX_Reshape);
    Node *restore = sole_user_of(node_output(instance, 0), ONNX_Reshape);
    int64_t groups = split ? split_groups(split) : 0;
    Norm norm = {.x = node_input(split ? split : instance, 0), .last = restore};
    if (groups == 0 || !restore || !restores_shape(restore, norm.x)) {
        norm.x = node_input(instance, 0);
        norm.last = restore && restores_shape(restore, norm.x) ? restore : instance;
        groups = norm.x->fact.shape.rank >= 2 ? norm.x->fact.shape.dims[1] : 0;
    }
    if (groups <= 0 || !is_filled(node_input(instance, 1), SHAPE(groups), 1) ||
        !is_filled(node_input(instance, 2), SHAPE(groups), 0) ||
        !dtype_in(norm.x->fact.type, T_FLOAT)) {
        return OK;
    }
    norm.scale = take_parameter(&norm, ONNX_Mul, 1, 2);
    norm.bias = take_parameter(&norm, ONNX_Add, 1, 2);
    if (norm.last == instance) {
        return OK;
    }
    Builder builder = builder_before(norm.last);
    Value *scale = emit_by_channel(&builder, norm.x, norm.scale, 1);
    Value *bias = emit_by_channel(&builder, norm.x, norm.bias, 0);
    with_int(&builder, "num_groups", groups);
    with_attributes_of(&builder, instance);
    replace_output(&builder, norm.last, 0,
                   EMIT(&builder, ONNX_GroupNormalization, norm.x, scale, bias));
    return builder.status;
}

// ---- Keras 2's LayerNormalization: a BatchNormalization of x reshaped to [1, rows, size, 1] ----

enum { ALL_BUT_CHANNELS = 1 << 3 | 1 << 1 | 1 << 0 };

// Whether `value` is `element` everywhere. Its length may be known only to a run.
static bool is_uniform(const Value *value, double element) {
    const Node *expand = producer_of(value, ONNX_Expand);
    value = expand ? node_input(expand, 0) : value;
    return is_filled(value, &value->fact.shape, element);
}

// The mean of each channel of `rows`, if that is what `value` is a view of; else NULL.
static Value *viewed_mean(const Value *value, const Value *rows) {
    const Node *view = value->producer;
    Value *mean = view && view->op->flags & OP_VIEW ? node_input(view, 0) : NULL;
    uint32_t axes = 0;
    return mean && averaged_input(mean, &axes) == rows && axes == ALL_BUT_CHANNELS ? mean : NULL;
}

static bool is_variance(const Value *value, const Value *rows, const Value *mean) {
    Affine average;
    if (!match_affine(value->producer, &average) || average.shift != 0 ||
        average.scale != 1 / (double)rows->fact.shape.dims[2]) {
        return false;
    }
    Node *squares = producer_of(average.input, ONNX_ReduceSumSquare);
    const Node *deviation = squares ? producer_of(node_input(squares, 0), ONNX_Sub) : NULL;
    uint32_t axes = 0;
    return deviation && node_input(deviation, 0) == rows && node_input(deviation, 1) == mean &&
           reduced_axes(squares, &axes) && axes == ALL_BUT_CHANNELS;
}

// The last axes of x, as in a Norm, that make up one of the rows. 0 if none do.
static uint32_t row_axes(const Shape *x, const Shape *rows) {
    if (rows->rank != 4 || rows->dims[0] != 1 || rows->dims[3] != 1) {
        return 0;
    }
    int64_t size = 1;
    for (int count = 1; count <= x->rank && x->dims[x->rank - count] > 0 && size <= rows->dims[2];
         count++) {
        size *= x->dims[x->rank - count];
        if (size == rows->dims[2]) {
            return (1U << count) - 1;
        }
    }
    return 0;
}

static Status fuse_rows(Node *batch) {
    const Value *rows = node_input(batch, 0);
    const Node *split = producer_of(rows, ONNX_Reshape);
    Norm norm = {.x = split ? node_input(split, 0) : NULL,
                 .mean = viewed_mean(node_input(batch, 3), rows),
                 .last = sole_user_of(node_output(batch, 0), ONNX_Reshape)};
    if (!norm.x || !norm.mean || !norm.last || !restores_shape(norm.last, norm.x) ||
        !dtype_in(norm.x->fact.type, T_FLOAT)) {
        return OK;
    }
    norm.axes = row_axes(&norm.x->fact.shape, &rows->fact.shape);
    norm.epsilon = node_float(batch, "epsilon", 1e-5F);
    if (!norm.axes || !is_uniform(node_input(batch, 1), 1) ||
        !is_uniform(node_input(batch, 2), 0) ||
        !is_variance(node_input(batch, 4), rows, norm.mean) ||
        node_has(batch, CHANNELS_LAST_ATTRIBUTE) || batch->misread) {
        return OK;
    }
    norm.scale = take_row_parameter(&norm, ONNX_Mul);
    norm.bias = take_row_parameter(&norm, ONNX_Add);
    Builder builder = builder_before(norm.last);
    replace_output(&builder, norm.last, 0, emit_layer_norm(&builder, &norm, norm.x));
    return builder.status;
}

Status fuse_reshaped_norms(Graph *graph) {
    FOR_EACH_NODE_OF (node, graph, ONNX_InstanceNormalization, ONNX_BatchNormalization) {
        TRY(node_is(node, ONNX_InstanceNormalization) ? fuse_groups(node) : fuse_rows(node));
    }
    return OK;
}
