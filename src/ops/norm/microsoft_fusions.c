// The activations and normalizations that ONNX Runtime's optimizer fuses. They are taken apart into
// standard operators, so that Weft's own passes can put each piece where it costs least: a bias or
// a residual in the product before it, for one.
#include "ops/core/builder.h"

enum { EXACT, BY_TANH };

static Value *plus_optional(Builder *builder, Value *value, Value *addend) {
    return addend ? EMIT(builder, ONNX_Add, value, addend) : value;
}

static Status gelu_expand(Builder *builder, Node *node) {
    Value *x = plus_optional(builder, node_input(node, 0), node_input(node, 1));
    with_string(builder, "approximate", node->op->variant == BY_TANH ? "tanh" : "none");
    replace_output(builder, node, 0, EMIT(builder, ONNX_Gelu, x));
    return builder->status;
}

static Status quick_gelu_expand(Builder *builder, Node *node) {
    with_float(builder, "alpha", node_float(node, "alpha", 1.702F));
    replace_output(builder, node, 0, EMIT(builder, ONNX_Swish, node_input(node, 0)));
    return builder->status;
}

enum { LAYER, RMS };

// The inputs are x, skip, gamma, [beta,] bias. The outputs are the result, the mean, the inverse of
// the deviation, and the sum that was normalized.
static Status skip_norm_expand(Builder *builder, Node *node) {
    bool is_rms = node->op->variant == RMS;
    Value *biased = plus_optional(builder, node_input(node, 0), node_input(node, is_rms ? 3 : 4));
    Value *sum = EMIT(builder, ONNX_Add, biased, node_input(node, 1));
    Value *inputs[] = {sum, node_input(node, 2), node_input(node, 3)};
    with_float(builder, "epsilon", node_float(node, "epsilon", 1e-12F));
    Node *norm = is_rms ? emit_node(builder, ONNX_SimplifiedLayerNormalization, inputs, 2, 2)
                        : emit_node(builder, ONNX_LayerNormalization, inputs, 3, 3);
    TRY(builder->status);
    Value *inverse = node_output(norm, is_rms ? 1 : 2);
    replace_output(builder, node, 0, node_output(norm, 0));
    if (is_rms && node_output(node, 1)) {
        Value *zero = emit_scalar(builder, WEFT_FLOAT32, 0);
        replace_output(builder, node, 1,
                       EMIT(builder, ONNX_Expand, zero, EMIT(builder, ONNX_Shape, inverse)));
    } else {
        replace_output(builder, node, 1, node_output(norm, 1));
    }
    replace_output(builder, node, 2, inverse);
    replace_output(builder, node, 3, sum);
    return builder->status;
}

const Operator fused_math_operators[] = {
    {.id = MS_BiasGelu, .inputs = {2, 2}, .variant = EXACT, .expand = gelu_expand},
    {.id = MS_FastGelu, .inputs = {1, 2}, .variant = BY_TANH, .expand = gelu_expand},
    {.id = MS_Gelu, .inputs = {1, 1}, .variant = EXACT, .expand = gelu_expand},
    {.id = MS_QuickGelu, .inputs = {1, 1}, .expand = quick_gelu_expand},
    {.id = MS_SkipLayerNormalization,
     .inputs = {3, 5},
     .outputs = {1, 4},
     .variant = LAYER,
     .expand = skip_norm_expand},
    {.id = MS_SkipSimplifiedLayerNormalization,
     .inputs = {3, 4},
     .outputs = {1, 4},
     .variant = RMS,
     .expand = skip_norm_expand},
    {0},
};
