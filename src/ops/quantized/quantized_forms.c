// The standard's 8-bit products and convolutions. Each becomes one of two internal operators when
// the model loads, so that passes have one form to fuse into.
#include "ops/core/builder.h"
#include "ops/product/adapters.h"
#include "ops/quantized/int8_weights.h"

enum { MATMUL, CONV };

// The inputs are in the order of MatMulInteger, or else of QLinearConv.
static Status form_expand(Builder *builder, Node *node) {
    static const int integer_order[] = {INT8_INPUT, INT8_WEIGHTS, INT8_INPUT_ZERO,
                                        INT8_WEIGHT_ZERO};
    Value *inputs[INT8_INPUT_COUNT] = {0};
    for (int i = 0; i < node->input_count; i++) {
        inputs[node->input_count <= (int)COUNT_OF(integer_order) ? integer_order[i] : i] =
            node_input(node, i);
    }
    // A model's own attributes must not set what only passes may.
    with_int(builder, INT8_DYNAMIC, false);
    with_int(builder, "transB", false);
    with_fused_activation(builder, &(Activation){0});
    with_attributes_of(builder, node);
    OperatorId type = node->op->variant == CONV ? INTERNAL_QuantizedConv : INTERNAL_QuantizedMatMul;
    replace_output(builder, node, 0, emit(builder, type, inputs, INT8_INPUT_COUNT));
    return builder->status;
}

const Operator quantized_forms_operators[] = {
    {.id = ONNX_MatMulInteger,
     .since = 10,
     .inputs = {2, 4},
     .variant = MATMUL,
     .expand = form_expand},
    {.id = ONNX_QLinearMatMul,
     .since = 10,
     .inputs = {8, 8},
     .variant = MATMUL,
     .expand = form_expand},
    {.id = ONNX_ConvInteger, .since = 10, .inputs = {2, 4}, .variant = CONV, .expand = form_expand},
    {.id = ONNX_QLinearConv, .since = 10, .inputs = {8, 9}, .variant = CONV, .expand = form_expand},
    {.id = MS_QLinearConv, .inputs = {8, 9}, .variant = CONV, .expand = form_expand},
    {0},
};
