// RescaleQuantized, and the fully connected layers with a scale and zero point for each output.
//
// A layer is a MatMulInteger, which packs the weights and does the real work, and then a small
// operator that takes the weights' zero points out of the sums and scales them.
#include <math.h>

#include "base/convert.h"
#include "ops/analysis/symbolic.h"
#include "ops/core/builder.h"
#include "ops/core/elements.h"
#include "ops/weft/affine_codes.h"

// The output's scale and zero point, until the type that must hold them is known.
typedef struct {
    float scale;
    int64_t zero;
} Target;

static Status read_target(Setup *setup, const char *scale, const char *zero) {
    *(Target *)setup->op =
        (Target){node_float(setup->node, scale, 0), node_int(setup->node, zero, 0)};
    TRY(node_require(setup->node, scale));
    return node_require(setup->node, zero);
}

// ---- RescaleQuantized ----

static Status rescale_prepare(Setup *setup) {
    return read_target(setup, "scale", "offset");
}

static Status rescale_reshape(Call *call) {
    return set_output_like(call, 0, call->in[0]);
}

static Status rescale_run(Call *call) {
    const Target *op = call->op;
    DType type = call->in[0]->type;
    size_t total = tensor_count(call->in[0]);
    Affine from;
    Affine to;
    TRY(affine_from_inputs(call, 1, type, &from));
    TRY(affine_from(op->scale, op->zero, type, &to));
    for (size_t first = 0; first < total; first += CONVERT_CHUNK) {
        double values[CONVERT_CHUNK];
        size_t count = MIN(total - first, CONVERT_CHUNK);
        load_doubles(call->in[0], first, count, values);
        for (size_t i = 0; i < count; i++) {
            float real = from.scale * (float)(values[i] - from.zero);
            values[i] = saturate_to(type, rintf(real / to.scale + (float)to.zero));
        }
        store_doubles(call->out[0], first, count, values);
    }
    return OK;
}

// ---- What follows the product ----

// The inputs of both finishing operators, and then those of each. From SCALES on, the static one's
// are where RowwiseQuantizedFullyConnected has them.
enum { SUMS, CODES, SCALES, ZEROS, BIAS, SHARED_INPUTS };
enum { X_SCALE = SHARED_INPUTS, X_ZERO, BIAS_SCALE, BIAS_ZERO };
enum { ROW_SCALES = SHARED_INPUTS, ORIGINAL };

enum { STATIC, DYNAMIC };

static Status finish_reshape(Call *call) {
    bool is_dynamic = call_variant(call) == DYNAMIC;
    const Shape *shape = &call->in[SUMS]->shape;
    TRY(check_type(call, CODES, T_I8));
    REQUIRE(shape->rank == 2 && call->in[CODES]->shape.rank == 2,
            "the input and the weights must be matrices, but give %s", shape_text(shape).text);
    const TypeSet types[] = {T_F32, T_I32, is_dynamic ? T_F32 : T_I8 | T_I32};
    static const char *const names[] = {"scales", "offsets", "bias"};
    for (int i = SCALES; i <= BIAS; i++) {
        const Tensor *input = call->in[i];
        bool is_shared = is_dynamic && i != BIAS && tensor_count(input) == 1;
        REQUIRE(dtype_in(input->type, types[i - SCALES]) &&
                    (is_shared || shape_equal(&input->shape, SHAPE(shape->dims[1]))),
                "the %s of %lld outputs cannot be %s %s", names[i - SCALES],
                (long long)shape->dims[1], dtype_name(input->type), shape_text(&input->shape).text);
    }
    TRY(reserve_scratch(call, (uint64_t)shape->dims[1], sizeof(int32_t), call->plan));
    return set_output(call, 0, is_dynamic ? call->in[ORIGINAL]->type : WEFT_INT8, shape);
}

static Status check_scales(const Tensor *scales) {
    size_t count = tensor_count(scales);
    for (size_t i = 0; i < count; i++) {
        Affine unused;
        TRY(affine_from(((const float *)scales->data)[i], 0, WEFT_INT32, &unused));
    }
    return OK;
}

// The sum of (code - zero) along one row of the input. Like the other sums, it wraps.
static uint32_t sum_row(const Tensor *codes, size_t row, int32_t zero) {
    size_t depth = (size_t)codes->shape.dims[1];
    uint32_t sum = 0;
    for (size_t k = row * depth; k < (row + 1) * depth; k++) {
        sum += (uint32_t)(((const int8_t *)codes->data)[k] - zero);
    }
    return sum;
}

// ---- RowwiseQuantizedFullyConnected ----

static Status check_weights(const Node *node) {
    DType type = input_fact(node, 1)->type;
    REQUIRE(!type || type == WEFT_INT8, "the weights must be int8, not %s", dtype_name(type));
    return OK;
}

static Status static_expand(Builder *builder, Node *node) {
    TRY(check_weights(node));
    Value *x = node_input(node, 0);
    Value *weights = EMIT(builder, ONNX_Transpose, node_input(node, 1));
    with_int(builder, "to", WEFT_INT8);
    Value *zero = EMIT(builder, ONNX_Cast, node_input(node, X_ZERO));
    Value *inputs[BIAS_ZERO + 1] = {EMIT(builder, ONNX_MatMulInteger, x, weights, zero), x};
    for (int i = SCALES; i <= BIAS_ZERO; i++) {
        inputs[i] = node_input(node, i);
    }
    with_attributes_of(builder, node);
    replace_output(builder, node, 0, emit(builder, INTERNAL_RequantizeRows, inputs, BIAS_ZERO + 1));
    return builder->status;
}

static Status requantize_prepare(Setup *setup) {
    return read_target(setup, "out_scale", "out_offset");
}

static Status requantize_run(Call *call) {
    const Target *op = call->op;
    const float *scales = call->in[SCALES]->data;
    const uint32_t *zeros = call->in[ZEROS]->data;
    const uint32_t *sums = call->in[SUMS]->data;
    uint32_t *biases = scratch_at(call, *(const size_t *)call->plan);
    int8_t *output = call->out[0]->data;
    size_t width = (size_t)call->out[0]->shape.dims[1];
    Affine x;
    Affine bias;
    Affine y;
    TRY(affine_from_inputs(call, X_SCALE, WEFT_INT8, &x));
    TRY(affine_from_inputs(call, BIAS_SCALE, call->in[BIAS]->type, &bias));
    TRY(affine_from(op->scale, op->zero, WEFT_INT8, &y));
    TRY(check_scales(call->in[SCALES]));
    for (size_t j = 0; j < width; j++) {
        float steps = (float)(tensor_int(call->in[BIAS], j) - bias.zero);
        biases[j] =
            (uint32_t)saturate_to(WEFT_INT32, roundf(steps * (bias.scale / (x.scale * scales[j]))));
    }
    for (size_t row = 0; row < (size_t)call->out[0]->shape.dims[0]; row++) {
        uint32_t row_sum = sum_row(call->in[CODES], row, x.zero);
        for (size_t j = 0; j < width; j++) {
            int32_t total = (int32_t)(*sums++ - zeros[j] * row_sum + biases[j]);
            float scaled = (float)total * (x.scale * scales[j] / y.scale) + (float)y.zero;
            *output++ = (int8_t)saturate_to(WEFT_INT8, roundf(scaled));
        }
    }
    return OK;
}

// ---- DynamicRowwiseQuantizedFullyConnected ----

static Status dynamic_expand(Builder *builder, Node *node) {
    int64_t is_symmetric = node_int(node, "IsSymmetric", 1);
    int64_t is_per_row = node_int(node, "IsPerBatchElement", 1);
    REQUIRE(is_symmetric == 1 && is_per_row == 1,
            "IsSymmetric and IsPerBatchElement must be 1, not %lld and %lld",
            (long long)is_symmetric, (long long)is_per_row);
    TRY(check_weights(node));
    Value *x = node_input(node, 0);
    Node *quantize = emit_node(builder, INTERNAL_QuantizeRows, &x, 1, 2);
    TRY(builder->status);
    Value *codes = node_output(quantize, 0);
    Value *sums = EMIT(builder, ONNX_MatMulInteger, codes, node_input(node, 1));
    replace_output(builder, node, 0,
                   EMIT(builder, INTERNAL_DequantizeRows, sums, codes, node_input(node, 3),
                        node_input(node, 4), node_input(node, 2), node_output(quantize, 1), x));
    return builder->status;
}

static Status quantize_reshape(Call *call) {
    const Shape *shape = &call->in[0]->shape;
    TRY(check_rank(call, 0, 2, 2));
    TRY(reserve_scratch(call, (uint64_t)shape->dims[1], sizeof(float), call->plan));
    TRY(set_output(call, 0, WEFT_INT8, shape));
    return set_output(call, 1, WEFT_FLOAT32, SHAPE(shape->dims[0]));
}

// NaN if the row has a value that is not finite, which makes the layer's whole row NaN.
static float row_scale(const float *row, size_t depth) {
    float least = 0;
    float most = 0;
    for (size_t k = 0; k < depth; k++) {
        if (!isfinite(row[k])) {
            return NAN;
        }
        least = MIN(least, row[k]);
        most = MAX(most, row[k]);
    }
    float scale = MAX(-least / 128, most / 127);
    return scale == 0 ? 0.1F : scale;
}

static Status quantize_run(Call *call) {
    float *values = scratch_at(call, *(const size_t *)call->plan);
    int8_t *codes = call->out[0]->data;
    float *scales = call->out[1]->data;
    size_t depth = (size_t)call->in[0]->shape.dims[1];
    for (size_t row = 0; row < (size_t)call->in[0]->shape.dims[0]; row++) {
        load_floats(call->in[0], row * depth, depth, values);
        scales[row] = row_scale(values, depth);
        for (size_t k = 0; k < depth; k++) {
            *codes++ = (int8_t)saturate_to(WEFT_INT8, rintf(values[k] / scales[row]));
        }
    }
    return OK;
}

static Status dequantize_run(Call *call) {
    const float *scales = call->in[SCALES]->data;
    const uint32_t *zeros = call->in[ZEROS]->data;
    const float *bias = call->in[BIAS]->data;
    const float *row_scales = call->in[ROW_SCALES]->data;
    const uint32_t *sums = call->in[SUMS]->data;
    float *values = scratch_at(call, *(const size_t *)call->plan);
    size_t width = (size_t)call->out[0]->shape.dims[1];
    size_t scale_step = tensor_count(call->in[SCALES]) > 1;
    size_t zero_step = tensor_count(call->in[ZEROS]) > 1;
    TRY(check_scales(call->in[SCALES]));
    for (size_t row = 0; row < (size_t)call->out[0]->shape.dims[0]; row++) {
        uint32_t row_sum = sum_row(call->in[CODES], row, 0);
        for (size_t j = 0; j < width; j++) {
            int32_t total = (int32_t)(*sums++ - zeros[j * zero_step] * row_sum);
            values[j] = (float)total * (row_scales[row] * scales[j * scale_step]) + bias[j];
        }
        store_floats(call->out[0], row * width, width, values);
    }
    return OK;
}

const Operator weft_quantized_operators[] = {
    WEFT(RescaleQuantized, .inputs = {3, 3}, .op_size = sizeof(Target),
         .types = T_I8 | T_I16 | T_I32, SAME_SHAPE, .prepare = rescale_prepare,
         .reshape = rescale_reshape, .run = rescale_run),
    WEFT(RowwiseQuantizedFullyConnected, .inputs = {9, 9}, .expand = static_expand),
    WEFT_AND_BARE(DynamicRowwiseQuantizedFullyConnected, .inputs = {5, 5},
                  .expand = dynamic_expand),
    WEFT(DynamicQuantizedFullyConnected, .inputs = {5, 5}, .expand = dynamic_expand),
    {.id = INTERNAL_RequantizeRows,
     .inputs = {9, 9},
     .variant = STATIC,
     .op_size = sizeof(Target),
     .plan_size = sizeof(size_t),
     .prepare = requantize_prepare,
     .reshape = finish_reshape,
     .run = requantize_run},
    {.id = INTERNAL_QuantizeRows,
     .inputs = {1, 1},
     .outputs = {2, 2},
     .plan_size = sizeof(size_t),
     .types = T_REAL,
     .reshape = quantize_reshape,
     .run = quantize_run},
    {.id = INTERNAL_DequantizeRows,
     .inputs = {7, 7},
     .variant = DYNAMIC,
     .plan_size = sizeof(size_t),
     .reshape = finish_reshape,
     .run = dequantize_run},
    {0},
};
