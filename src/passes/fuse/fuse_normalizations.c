// Finds layer, RMS and instance normalization where they are spelled out in arithmetic.
//
// They are found from their sqrt(variance + epsilon). PyTorch then divides x - mean by that root.
// TensorFlow scales the root's reciprocal first, and may apply the result to x and to the mean
// apart.
#include "ops/elementwise/elementwise.h"
#include "passes/match/affine.h"
#include "passes/match/norm.h"
#include "passes/match/transposes.h"

static bool applies(Node *node, ActivationKind kind) {
    Activation activation;
    return node && node_activation(node, &activation) && activation.kind == kind;
}

static Value *squared_input(const Value *value) {
    Node *node = value->producer;
    bool is_product = node_is(node, ONNX_Mul) && node_input(node, 0) == node_input(node, 1);
    return is_product || applies(node, ACTIVATION_SQUARE) ? node_input(node, 0) : NULL;
}

static bool is_number(const Value *value, double expected) {
    double number = 0;
    return known_scalar(value, &number) && number == expected && value->fact.shape.rank <= 1;
}

static bool is_mean_of(const Value *value, const Value *x, const Norm *norm) {
    uint32_t axes = 0;
    return value && averaged_input(value, &axes) == x && axes == norm->axes;
}

// Whether `value` is x - mean(x), or for RMS normalization x itself.
static bool is_deviation(const Value *value, const Norm *norm) {
    const Node *difference = producer_of(value, ONNX_Sub);
    if (!norm->mean) {
        return value == norm->x;
    }
    return difference && node_input(difference, 0) == norm->x &&
           is_mean_of(node_input(difference, 1), norm->x, norm);
}

// Looks through the epsilon, and the Max that keeps a rounded variance from going below zero.
static const Value *bare_variance(const Value *value, float *epsilon) {
    Affine sum;
    if (match_affine(value->producer, &sum) && sum.scale == 1) {
        *epsilon = (float)sum.shift;
        value = sum.input;
    }
    const Node *floor = producer_of(value, ONNX_Max);
    for (int i = 0; i < 2 && floor && floor->input_count == 2; i++) {
        if (is_number(node_input(floor, i), 0) && node_input(floor, !i)) {
            return node_input(floor, !i);
        }
    }
    return value;
}

// Matches mean(d * d), or that less mean(d)^2, where d is x or x - mean(x).
static bool match_variance(const Value *value, Norm *norm) {
    value = bare_variance(value, &norm->epsilon);
    const Node *expand = producer_of(value, ONNX_Expand);
    norm->stretch = expand ? node_input(expand, 1) : NULL;
    value = expand ? node_input(expand, 0) : value;
    const Node *correction = producer_of(value, ONNX_Sub);
    const Value *squares =
        averaged_input(correction ? node_input(correction, 0) : value, &norm->axes);
    norm->x = squares ? squared_input(squares) : NULL;
    norm->mean = correction ? squared_input(node_input(correction, 1)) : NULL;
    if (!norm->x || (correction && !is_mean_of(norm->mean, norm->x, norm))) {
        return false;
    }
    const Node *difference = producer_of(norm->x, ONNX_Sub);
    if (difference && is_mean_of(node_input(difference, 1), node_input(difference, 0), norm)) {
        norm->x = node_input(difference, 0);
        norm->mean = node_input(difference, 1);
    }
    // Float64 would notice that epsilon is a float32. Among convolutions, an Expand of the result
    // would stand in the way of the layout pass.
    return dtype_in(norm->x->fact.type, T_FLOAT & ~T_F64) && (!expand || norm->axes == 1);
}

// The node that multiplies `value` by `other`, or by -other if `is_negated`; or NULL. In this form
// `value` has just two uses.
static Node *product_with(const Value *value, const Value *other, bool is_negated) {
    int count = 0;
    Node *found = NULL;
    for (const Use *use = value->uses; use && count <= 2; use = use->next, count++) {
        const Value *factor = node_is(use->node, ONNX_Mul) ? other_input(use->node, value) : NULL;
        const Node *negation = producer_of(factor, ONNX_Neg);
        if (is_negated ? negation && node_input(negation, 0) == other : factor == other) {
            found = use->node;
        }
    }
    return count == 2 ? found : NULL;
}

// Matches x * factor + (bias - mean * factor), from the factor on. The difference may
// also be written -mean * factor + bias.
static bool match_distributed(Norm *norm) {
    if (!norm->mean || !is_trailing(norm->axes)) {
        return false;
    }
    const Value *factor = node_output(norm->last, 0);
    Node *scaled = product_with(factor, norm->x, false);
    Node *negated = product_with(factor, norm->mean, true);
    Node *moved = negated ? negated : product_with(factor, norm->mean, false);
    Node *shift = moved ? sole_user_of(node_output(moved, 0), negated ? ONNX_Add : ONNX_Sub) : NULL;
    norm->last = scaled ? sole_user_of(node_output(scaled, 0), ONNX_Add) : NULL;
    if (!shift || !norm->last || value_sole_user(node_output(shift, 0)) != norm->last) {
        return false;
    }
    norm->bias = negated ? other_input(shift, node_output(moved, 0)) : node_input(shift, 0);
    return is_parameter(norm->bias, norm->x, first_axis(norm), norm->x->fact.shape.rank);
}

// Matches what is done with the root, or with its reciprocal, that `norm->last` gives.
static bool match_division(Norm *norm, bool is_reciprocal) {
    Node *next = value_sole_user(node_output(norm->last, 0));
    if (!is_reciprocal && (applies(next, ACTIVATION_RECIPROCAL) ||
                           (node_is(next, ONNX_Div) && is_number(node_input(next, 0), 1)))) {
        norm->last = next;
        is_reciprocal = true;
    }
    norm->scale = is_reciprocal ? take_row_parameter(norm, ONNX_Mul) : NULL;
    const Value *factor = node_output(norm->last, 0);
    next = sole_user_of(factor, is_reciprocal ? ONNX_Mul : ONNX_Div);
    if (!next ||
        !is_deviation(is_reciprocal ? other_input(next, factor) : node_input(next, 0), norm)) {
        return is_reciprocal && match_distributed(norm);
    }
    norm->last = next;
    norm->scale = norm->scale ? norm->scale : take_row_parameter(norm, ONNX_Mul);
    norm->bias = norm->mean ? take_row_parameter(norm, ONNX_Add) : NULL;
    return true;
}

// Moves an axis to the end and back. Around a convolution, the layout pass cancels both moves.
static Value *emit_moved(Builder *builder, const Norm *norm) {
    int rank = norm->x->fact.shape.rank;
    int axis = rank - 1 - __builtin_ctz(norm->axes);
    int there[MAX_RANK];
    int back[MAX_RANK];
    for (int i = 0; i < rank; i++) {
        there[i] = i + 1 == rank ? axis : i + (i >= axis);
        back[there[i]] = i;
    }
    Value *moved = emit_transposed(builder, norm->x, there, rank);
    return emit_transposed(builder, emit_layer_norm(builder, norm, moved), back, rank);
}

// NULL, with nothing emitted, if no operator has these axes.
static Value *emit_norm(Builder *builder, const Norm *norm) {
    const Shape *shape = &norm->x->fact.shape;
    if (!is_trailing(norm->axes)) {
        bool can_move = __builtin_popcount(norm->axes) == 1 && shape->rank != UNKNOWN;
        return can_move ? emit_moved(builder, norm) : NULL;
    }
    // Unlike LayerNormalization, this form is as fast with the channels last.
    if (first_axis(norm) == 2 && shape->dims[1] > 0 && norm->mean && !norm->scale && !norm->bias) {
        Value *ones = emit_by_channel(builder, norm->x, NULL, 1);
        Value *zeros = emit_by_channel(builder, norm->x, NULL, 0);
        with_float(builder, "epsilon", norm->epsilon);
        return EMIT(builder, ONNX_InstanceNormalization, norm->x, ones, zeros);
    }
    return emit_layer_norm(builder, norm, norm->x);
}

static Status fuse_from_root(Node *root) {
    bool is_reciprocal = node_is(root, ONNX_Pow) && is_number(node_input(root, 1), -0.5);
    Norm norm = {.last = root};
    if (!(is_reciprocal || applies(root, ACTIVATION_SQRT) ||
          applies(root, ACTIVATION_HALF_POWER)) ||
        !match_variance(node_input(root, 0), &norm) || !match_division(&norm, is_reciprocal)) {
        return OK;
    }
    Builder builder = builder_before(norm.last);
    Value *result = emit_norm(&builder, &norm);
    replace_output(&builder, norm.last, 0,
                   norm.stretch ? EMIT(&builder, ONNX_Expand, result, norm.stretch) : result);
    return builder.status;
}

Status fuse_normalizations(Graph *graph) {
    FOR_EACH_NODE_OF (node, graph, ONNX_Sqrt, ONNX_Pow) {
        TRY(fuse_from_root(node));
    }
    return OK;
}
