// The contrib operators on 8-bit tensors. The products become internal:QuantizedMatMul, and
// QLinearAdd, which residual networks run hot, has a kernel. The others are what their definitions
// say: a float operator between DequantizeLinear and QuantizeLinear.
#include <string.h>

#include "ops/builder.h"
#include "ops/shared/int8_product.h"
#include "ops/shared/symbolic.h"
#include "ops/shared/view.h"
#include "threads/pool.h"

// ---- QLinearAdd. Passes may fuse a clamp into it. ----

enum { ADD_A = 0, ADD_B = 3, ADD_OUTPUT_SCALE = 6, ADD_OUTPUT_ZERO = 7 };

typedef struct {
    size_t stretched[2]; // Offsets in the scratch, for an operand that is broadcast.
} AddPlan;

typedef struct {
    ByteSum sum;
    const uint8_t *operands[2];
    uint8_t *output;
} AddJob;

static void add_infer(Node *node) {
    int a_rank = input_fact(node, ADD_A)->shape.rank;
    int b_rank = input_fact(node, ADD_B)->shape.rank;
    infer_same_type(node);
    if (a_rank != UNKNOWN && b_rank != UNKNOWN) {
        infer_rank(node, 0, MAX(a_rank, b_rank));
    }
}

static Status add_prepare(Setup *setup) {
    Activation *clamp = setup->op;
    *clamp = fused_activation(setup->node);
    REQUIRE(node_input(setup->node, ADD_B) && node_input(setup->node, ADD_B + 1) &&
                node_input(setup->node, ADD_OUTPUT_SCALE),
            "only the zero points may be omitted");
    return OK;
}

static Status add_reshape(Call *call) {
    AddPlan *plan = call->plan;
    const Tensor *const *in = call->in;
    DType type = in[ADD_A]->type;
    Shape shape;
    TRY(check_same_type(call, ADD_A, ADD_B, ADD_B));
    TRY(check_whole_coding(in[ADD_A + 1], in[ADD_A + 2], type, "A"));
    TRY(check_whole_coding(in[ADD_B + 1], in[ADD_B + 2], type, "B"));
    TRY(check_whole_coding(in[ADD_OUTPUT_SCALE], in[ADD_OUTPUT_ZERO], type, "the output"));
    TRY(shape_broadcast(&in[ADD_A]->shape, &in[ADD_B]->shape, &shape));
    TRY(set_output(call, 0, type, &shape));
    for (int i = 0; i < 2; i++) {
        if (tensor_count(in[i ? ADD_B : ADD_A]) != shape_count(&shape)) {
            TRY(reserve_scratch(call, shape_count(&shape), 1, &plan->stretched[i]));
        }
    }
    return OK;
}

static void add_range(void *context, size_t begin, size_t end, int worker) {
    (void)worker;
    const AddJob *job = context;
    bytes_add(&job->sum, job->operands[0] + begin, job->operands[1] + begin, job->output + begin,
              end - begin);
}

static Status add_run(Call *call) {
    const AddPlan *plan = call->plan;
    const Tensor *const *in = call->in;
    const Tensor *output = call->out[0];
    ByteCoding coding = coding_at(in[ADD_OUTPUT_SCALE], in[ADD_OUTPUT_ZERO], output->type, 0);
    AddJob job = {.sum = {coding_at(in[ADD_A + 1], in[ADD_A + 2], output->type, 0),
                          coding_at(in[ADD_B + 1], in[ADD_B + 2], output->type, 0),
                          byte_output(coding, call->op)},
                  .output = output->data};
    for (int i = 0; i < 2; i++) {
        const Tensor *operand = in[i ? ADD_B : ADD_A];
        job.operands[i] = operand->data;
        if (tensor_count(operand) != tensor_count(output)) {
            View view = view_of(operand);
            view_broadcast(&view, &output->shape);
            view_read(scratch_at(call, plan->stretched[i]), operand->data, &view);
            job.operands[i] = scratch_at(call, plan->stretched[i]);
        }
    }
    parallel_ranges(tensor_count(output), 6, add_range, &job);
    return OK;
}

// ---- Products ----

static Status replace_with_product(Builder *builder, Node *node, Value *const *inputs) {
    replace_output(builder, node, 0,
                   emit(builder, "internal:QuantizedMatMul", inputs, INT8_INPUT_COUNT));
    return builder->status;
}

static Status dynamic_matmul_expand(Builder *builder, Node *node) {
    with_int(builder, "dynamic", true);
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
        EMIT(builder, "internal:QuantizedMatMul", node_input(node, 0), node_input(node, 2 + swap),
             node_input(node, 4), node_input(node, 1), node_input(node, 3 - swap),
             node_input(node, 5), NULL, NULL, node_input(node, 6));
    if (input_fact(node, 2)->type != WEFT_FLOAT32 && input_fact(node, 3)->type != WEFT_FLOAT32) {
        product = EMIT(builder, "CastLike", product, node_input(node, 2));
    }
    replace_output(builder, node, 0, product);
    return builder->status;
}

// C may vary by row, which no bias does: then it is added to the sums before they are scaled.
static Value *emit_gemm_with_addend(Builder *builder, Node *node, Value *const *inputs) {
    with_int(builder, "transB", node_flag(node, "transB", false));
    Value *sums =
        EMIT(builder, "internal:QuantizedMatMul", inputs[INT8_INPUT], NULL, inputs[INT8_INPUT_ZERO],
             inputs[INT8_WEIGHTS], NULL, inputs[INT8_WEIGHT_ZERO]);
    Value *scale = EMIT(builder, "Mul", inputs[INT8_INPUT_SCALE], inputs[INT8_WEIGHT_SCALE]);
    Value *result =
        EMIT(builder, "DequantizeLinear", EMIT(builder, "Add", sums, inputs[INT8_BIAS]), scale);
    if (!inputs[INT8_OUTPUT_SCALE]) {
        return result;
    }
    return EMIT(builder, "QuantizeLinear", result, inputs[INT8_OUTPUT_SCALE],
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
        inputs[INT8_INPUT] = EMIT(builder, "Transpose", inputs[INT8_INPUT]);
    }
    float alpha = node_float(node, "alpha", 1);
    if (alpha != 1) {
        inputs[INT8_INPUT_SCALE] = EMIT(builder, "Mul", inputs[INT8_INPUT_SCALE],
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

// ---- Float operators between conversions ----

// The name of the standard operator: what follows "com.microsoft:" or "com.microsoft:QLinear".
static const char *standard_name(const Node *node) {
    const char *name = strchr(node->op->name, ':') + 1;
    return name[1] == 'L' ? name + strlen("QLinear") : name;
}

static Status conversion_expand(Builder *builder, Node *node) {
    with_attributes_of(builder, node);
    replace_output(builder, node, 0,
                   EMIT(builder, standard_name(node), node_input(node, 0), node_input(node, 1),
                        node_input(node, 2)));
    return builder->status;
}

// The operand at input `first`, whose scale and zero point follow it.
static Value *dequantized(Builder *builder, const Node *node, int first) {
    return EMIT(builder, "DequantizeLinear", node_input(node, first), node_input(node, first + 1),
                node_input(node, first + 2));
}

// The output's scale and zero point are the inputs from `scale` on. It has the type of input 0.
static Status replace_quantized(Builder *builder, Node *node, Value *result, int scale) {
    REQUIRE(node_input(node, scale), "the output's scale is omitted");
    Value *zero = node_input(node, scale + 1);
    zero = zero ? zero : emit_scalar_like(builder, node_input(node, 0), 0);
    replace_output(builder, node, 0,
                   EMIT(builder, "QuantizeLinear", result, node_input(node, scale), zero));
    return builder->status;
}

static Status unary_expand(Builder *builder, Node *node) {
    Value *input = dequantized(builder, node, 0);
    with_attributes_of(builder, node);
    return replace_quantized(builder, node, EMIT(builder, standard_name(node), input), 3);
}

static Status mul_expand(Builder *builder, Node *node) {
    Value *a = dequantized(builder, node, 0);
    return replace_quantized(builder, node, EMIT(builder, "Mul", a, dequantized(builder, node, 3)),
                             6);
}

static Status reduce_mean_expand(Builder *builder, Node *node) {
    Ints list = node_ints(node, "axes");
    Value *input = dequantized(builder, node, 0);
    Value *axes = emit_ints(builder, list.values, list.count);
    with_int(builder, "keepdims", node_int(node, "keepdims", 1));
    return replace_quantized(builder, node, EMIT(builder, "ReduceMean", input, axes), 3);
}

static Status global_pool_expand(Builder *builder, Node *node) {
    if (!node_flag(node, "channels_last", false)) {
        return unary_expand(builder, node);
    }
    Value *input = dequantized(builder, node, 0);
    Value *one = emit_scalar(builder, WEFT_INT64, 1);
    Value *rank = EMIT(builder, "Size", EMIT(builder, "Shape", node_input(node, 0)));
    Value *axes = EMIT(builder, "Range", one, EMIT(builder, "Sub", rank, one), one);
    return replace_quantized(builder, node, EMIT(builder, "ReduceMean", input, axes), 3);
}

// Before opset 13, Softmax spans every axis from `axis` on.
static Status softmax_expand(Builder *builder, Node *node) {
    TRY(node_require(node, "opset"));
    Value *input = dequantized(builder, node, 0);
    with_int(builder, "axis", node_int(node, "axis", -1));
    if (node_int(node, "opset", 0) >= 13) {
        return replace_quantized(builder, node, EMIT(builder, "Softmax", input), 3);
    }
    Value *rows = EMIT(builder, "Softmax", EMIT(builder, "Flatten", input));
    Value *shape = EMIT(builder, "Shape", input);
    with_int(builder, "allowzero", true);
    return replace_quantized(builder, node, EMIT(builder, "Reshape", rows, shape), 3);
}

static Status where_expand(Builder *builder, Node *node) {
    Value *x = dequantized(builder, node, 1);
    Value *y = dequantized(builder, node, 4);
    return replace_quantized(builder, node, EMIT(builder, "Where", node_input(node, 0), x, y), 7);
}

static Status concat_expand(Builder *builder, Node *node) {
    TRY(node_require(node, "axis"));
    REQUIRE(node->input_count % 3 == 2,
            "it needs a scale and a zero point for the output and for each tensor, but it has %d "
            "inputs",
            node->input_count);
    int count = node->input_count / 3;
    Value **parts = arena_alloc(&node->graph->arena, (uint64_t)count, sizeof(Value *));
    TRY_ALLOC(parts);
    for (int i = 0; i < count; i++) {
        parts[i] = dequantized(builder, node, 2 + (3 * i));
    }
    with_attributes_of(builder, node);
    return replace_quantized(builder, node, emit(builder, "Concat", parts, count), 0);
}

#define EXPANDED(operator_name, fewest, most, hook) \
    {.name = "com.microsoft:" operator_name, .inputs = {fewest, most}, .expand = (hook)}

const Operator qlinear_operators[] = {
    {.name = "com.microsoft:QLinearAdd",
     .inputs = {2, 8},
     .layout = LAYOUT_ELEMENTWISE,
     .flags = OP_IN_PLACE,
     .op_size = sizeof(Activation),
     .plan_size = sizeof(AddPlan),
     .infer = add_infer,
     .prepare = add_prepare,
     .reshape = add_reshape,
     .run = add_run},
    EXPANDED("DynamicQuantizeMatMul", 3, 5, dynamic_matmul_expand),
    EXPANDED("MatMulIntegerToFloat", 4, 7, integer_to_float_expand),
    EXPANDED("QGemm", 5, 9, gemm_expand),
    EXPANDED("QuantizeLinear", 2, 3, conversion_expand),
    EXPANDED("DequantizeLinear", 2, 3, conversion_expand),
    EXPANDED("QLinearAveragePool", 2, 5, unary_expand),
    EXPANDED("QLinearGlobalAveragePool", 2, 5, global_pool_expand),
    EXPANDED("QLinearLeakyRelu", 2, 5, unary_expand),
    EXPANDED("QLinearSigmoid", 2, 5, unary_expand),
    EXPANDED("QLinearMul", 2, 8, mul_expand),
    EXPANDED("QLinearReduceMean", 2, 5, reduce_mean_expand),
    EXPANDED("QLinearSoftmax", 2, 5, softmax_expand),
    EXPANDED("QLinearWhere", 9, 9, where_expand),
    EXPANDED("QLinearConcat", 5, VARIADIC, concat_expand),
    {0},
};
