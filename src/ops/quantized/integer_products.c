// The contrib matrix products on 8-bit weights, rewritten as internal:QuantizedMatMul.
#include "ops/analysis/symbolic.h"
#include "ops/core/builder.h"
#include "ops/quantized/int8_weights.h"

static Status replace_with_product(Builder *builder, Node *node, Value *const *inputs) {
    replace_output(builder, node, 0,
                   emit(builder, INTERNAL_QuantizedMatMul, inputs, INT8_INPUT_COUNT));
    return builder->status;
}

static Status dynamic_matmul_expand(Builder *builder, Node *node) {
    with_int(builder, INT8_DYNAMIC, true);
    return replace_with_product(
        builder, node,
        (Value *[INT8_INPUT_COUNT]){[INT8_INPUT] = node_input(node, 0),
                                    [INT8_WEIGHTS] = node_input(node, 1),
                                    [INT8_WEIGHT_SCALE] = node_input(node, 2),
                                    [INT8_WEIGHT_ZERO] = node_input(node, 3),
                                    [INT8_BIAS] = node_input(node, 4)});
}

// ONNX Runtime's optimizer takes the two scales from a Mul in either order. Those of the weights
// are the ones that are a vector, or else the ones that are constant.
static bool has_swapped_scales(const Node *node) {
    const Fact *first = input_fact(node, 2);
    int64_t count = known_count(first);
    return known_count(input_fact(node, 3)) == 1 &&
           (count == 1 ? !node_constant(node, 3) : count > 1 && first->shape.rank == 1);
}

static Status integer_to_float_expand(Builder *builder, Node *node) {
    int swap = has_swapped_scales(node);
    Value *product =
        EMIT(builder, INTERNAL_QuantizedMatMul, node_input(node, 0), node_input(node, 2 + swap),
             node_input(node, 4), node_input(node, 1), node_input(node, 3 - swap),
             node_input(node, 5), NULL, NULL, node_input(node, 6));
    if (input_fact(node, 2)->type != WEFT_FLOAT32 && input_fact(node, 3)->type != WEFT_FLOAT32) {
        product = EMIT(builder, ONNX_CastLike, product, node_input(node, 2));
    }
    replace_output(builder, node, 0, product);
    return builder->status;
}

// C may vary by row, which no bias does: then it is added to the sums before they are scaled.
static Value *emit_gemm_with_addend(Builder *builder, Node *node, Value *const *inputs) {
    with_int(builder, "transB", node_flag(node, "transB", false));
    Value *sums =
        EMIT(builder, INTERNAL_QuantizedMatMul, inputs[INT8_INPUT], NULL, inputs[INT8_INPUT_ZERO],
             inputs[INT8_WEIGHTS], NULL, inputs[INT8_WEIGHT_ZERO]);
    Value *scale = EMIT(builder, ONNX_Mul, inputs[INT8_INPUT_SCALE], inputs[INT8_WEIGHT_SCALE]);
    Value *result = EMIT(builder, ONNX_DequantizeLinear,
                         EMIT(builder, ONNX_Add, sums, inputs[INT8_BIAS]), scale);
    if (!inputs[INT8_OUTPUT_SCALE]) {
        return result;
    }
    return EMIT(builder, ONNX_QuantizeLinear, result, inputs[INT8_OUTPUT_SCALE],
                inputs[INT8_OUTPUT_ZERO]);
}

static Status gemm_expand(Builder *builder, Node *node) {
    Value *inputs[INT8_INPUT_COUNT] = {[INT8_OUTPUT_SCALE] = node_input(node, 7),
                                       [INT8_OUTPUT_ZERO] = node_input(node, 8),
                                       [INT8_BIAS] = node_input(node, 6)};
    for (int i = INT8_INPUT; i <= INT8_WEIGHT_ZERO; i++) {
        inputs[i] = node_input(node, i);
    }
    if (node_flag(node, "transA", false)) {
        with_ints(builder, "perm", (int64_t[]){1, 0}, 2);
        inputs[INT8_INPUT] = EMIT(builder, ONNX_Transpose, inputs[INT8_INPUT]);
    }
    float alpha = node_float(node, "alpha", 1);
    if (alpha != 1) {
        inputs[INT8_INPUT_SCALE] = EMIT(builder, ONNX_Mul, inputs[INT8_INPUT_SCALE],
                                        emit_scalar(builder, WEFT_FLOAT32, alpha));
    }
    const Shape *c = &input_fact(node, 6)->shape;
    if (inputs[INT8_BIAS] && (c->rank == UNKNOWN || (c->rank > 1 && c->dims[0] != 1))) {
        replace_output(builder, node, 0, emit_gemm_with_addend(builder, node, inputs));
        return builder->status;
    }
    with_int(builder, "transB", node_flag(node, "transB", false));
    return replace_with_product(builder, node, inputs);
}

const Operator integer_products_operators[] = {
    {.id = MS_DynamicQuantizeMatMul, .inputs = {3, 5}, .expand = dynamic_matmul_expand},
    {.id = MS_MatMulIntegerToFloat, .inputs = {4, 7}, .expand = integer_to_float_expand},
    {.id = MS_QGemm, .inputs = {5, 9}, .expand = gemm_expand},
    {0},
};
