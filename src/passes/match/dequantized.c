#include "passes/match/dequantized.h"

#include "ops/analysis/symbolic.h"
#include "ops/quantized/codings.h"
#include "passes/match/transposes.h"

bool is_single(const Value *value) {
    return value && value->fact.shape.rank <= 1 && known_count(&value->fact) == 1;
}

static bool match_node(const Value *value, TypeSet types, Dequantized *match) {
    Node *node = producer_of(value, ONNX_DequantizeLinear);
    if (!node) {
        return false;
    }
    *match = (Dequantized){node_input(node, 0), node_input(node, 1), node_input(node, 2), UNKNOWN,
                           node_int(node, "block_size", 0)};
    DType type = match->codes->fact.type;
    return dtype_in(type, types) && value->fact.type == WEFT_FLOAT32 &&
           match->scale->fact.type == WEFT_FLOAT32 &&
           (!match->zero || match->zero->fact.type == type);
}

static bool has_one_scale(const Dequantized *match) {
    return !match->block_size && is_single(match->scale) &&
           (!match->zero || is_single(match->zero));
}

bool match_dequantized_bytes(const Value *value, Dequantized *match) {
    return match_node(value, T_BYTE, match) && has_one_scale(match);
}

// Finds the axis of constant scales that fit the codes.
static bool match_constant_scales(const Value *value, Dequantized *match) {
    if (!match_node(value, T_BYTE | T_SMALL_INTEGER | T_I32, match) ||
        !inputs_are_constant(value->producer, INPUT(1) | INPUT(2))) {
        return false;
    }
    if (has_one_scale(match)) {
        return true;
    }
    const Shape *codes = &match->codes->fact.shape;
    const Shape *scale = &match->scale->fact.shape;
    int64_t axis = node_int(value->producer, "axis", 1);
    if (match->block_size < 0 || match->block_size > MAX_ELEMENTS ||
        resolve_axis(axis, codes->rank, &match->axis) != OK) {
        return false;
    }
    Shape expected = scale_shape(codes, match->axis, (size_t)match->block_size);
    return shape_equal(scale, &expected) &&
           (!match->zero || shape_equal(&match->zero->fact.shape, scale));
}

bool match_dequantized_constant(const Value *value, Dequantized *match) {
    const Node *node = producer_of(value, ONNX_DequantizeLinear);
    return node && node_constant(node, 0) && match_constant_scales(value, match);
}

bool match_dequantized_matrix(Value *value, Dequantized *match, bool *is_transposed) {
    if (transposed_matrix(value)) {
        value = transposed_matrix(value);
        *is_transposed = !*is_transposed;
    }
    const Node *node = producer_of(value, ONNX_DequantizeLinear);
    Value *stored = node ? transposed_matrix(node_input(node, 0)) : NULL;
    if (!stored) {
        return match_dequantized_constant(value, match) && match->codes->fact.shape.rank == 2;
    }
    if (!stored->constant || !match_constant_scales(value, match) || match->block_size) {
        return false;
    }
    match->codes = stored;
    match->axis = match->axis == UNKNOWN ? UNKNOWN : 1 - match->axis;
    *is_transposed = !*is_transposed;
    return true;
}

bool quantizes_to_bytes(Node *node, Value **scale, Value **zero) {
    if (!node_is(node, ONNX_QuantizeLinear)) {
        return false;
    }
    *scale = node_input(node, 1);
    *zero = node_input(node, 2);
    DType type = node_output(node, 0)->fact.type;
    int64_t precision = node_int(node, "precision", 0);
    bool has_zero = *zero ? is_single(*zero) && (*zero)->fact.type == type : type == WEFT_UINT8;
    return dtype_in(type, T_BYTE) && has_zero && is_single(*scale) &&
           (*scale)->fact.type == WEFT_FLOAT32 && !node_int(node, "block_size", 0) &&
           (precision == 0 || precision == WEFT_FLOAT32);
}

Value *emit_reshaped(Builder *builder, const Constant *constant, const Shape *shape) {
    Constant *reshaped = NULL;
    if (builder->status == OK) {
        builder->status =
            constant_reshape(builder->before->graph->module, constant, shape, &reshaped);
    }
    return emit_constant(builder, reshaped);
}
