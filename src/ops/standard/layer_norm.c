// Normalization over the trailing axes: LayerNormalization, and RMSNormalization under its own name
// and under the one that ONNX Runtime gave it first.
#include <math.h>

#include "base/convert.h"
#include "ops/operator.h"
#include "ops/shared/arithmetic.h"
#include "ops/shared/moments.h"
#include "threads/pool.h"

enum { LAYER, RMS };

typedef struct {
    int64_t axis;
    float epsilon;
    DType statistics_type;
    bool is_centered;
} LayerNorm;

typedef struct {
    size_t rows;
    size_t length;
    // Whether the sweep applies the scale and the bias, as it can unless they vary by row.
    bool is_fused;
} Plan;

static Status layer_norm_prepare(Setup *setup) {
    LayerNorm *op = setup->op;
    Node *node = setup->node;
    op->axis = node_int(node, "axis", -1);
    op->epsilon = node_float(node, "epsilon", 1e-5F);
    op->is_centered = node->op->variant == LAYER;
    TRY(dtype_from_number(node_int(node, "stash_type", WEFT_FLOAT32), &op->statistics_type));
    REQUIRE(dtype_in(op->statistics_type, T_FLOAT), "stash_type must be a float, not %s",
            dtype_name(op->statistics_type));
    return OK;
}

static void layer_norm_infer(Node *node) {
    infer_shape(node, 0, &input_fact(node, 0)->shape);
    infer_type(node, 0, input_fact(node, node->op->variant == RMS)->type);
}

static Status layer_norm_reshape(Call *call) {
    const LayerNorm *op = call->op;
    Plan *plan = call->plan;
    const Shape *shape = &call->in[0]->shape;
    int axis = 0;
    TRY(resolve_axis(op->axis, shape->rank, &axis));
    TRY(op->is_centered ? check_same_type(call, 0, 1, 2) : check_type(call, 1, T_FLOAT));
    *plan = (Plan){shape_span(shape, 0, axis), shape_span(shape, axis, shape->rank), true};

    Shape row = *shape;
    Shape statistics = *shape;
    for (int i = 0; i < shape->rank; i++) {
        (i < axis ? &row : &statistics)->dims[i] = 1;
    }
    for (int i = 1; i < call->input_count; i++) {
        const Tensor *given = call->in[i];
        if (is_present(given)) {
            REQUIRE(broadcasts_to(&given->shape, shape),
                    "input %d, of shape %s, does not broadcast to %s", i,
                    shape_text(&given->shape).text, shape_text(shape).text);
            size_t count = tensor_count(given);
            plan->is_fused &=
                count == 1 || (count == plan->length && broadcasts_to(&given->shape, &row));
        }
    }
    TRY(set_output(call, 0, call->in[1]->type, shape));
    TRY(set_output(call, 1, op->statistics_type, &statistics));
    return set_output(call, 2, op->statistics_type, &statistics);
}

static Parameter column_parameter(const Call *call, int index, const float *otherwise) {
    const Plan *plan = call->plan;
    if (plan->is_fused && index < call->input_count && is_present(call->in[index])) {
        return (Parameter){call->in[index]->type, call->in[index]->data,
                           tensor_count(call->in[index]) > 1};
    }
    return (Parameter){WEFT_FLOAT32, otherwise, 0};
}

static void store_statistic(const Call *call, int index, size_t row, double value) {
    if (wants_output(call, index)) {
        const Tensor *output = call->out[index];
        convert(WEFT_FLOAT64, &value, output->type,
                (char *)output->data + row * dtype_size(output->type), 1);
    }
}

static void layer_norm_task(void *job, size_t begin, size_t end, int worker) {
    (void)worker;
    const Call *call = job;
    const LayerNorm *op = call->op;
    const Tensor *input = call->in[0];
    const Tensor *output = call->out[0];
    size_t length = ((const Plan *)call->plan)->length;
    Moments moments;
    float narrow_mean = 0;
    DType computed = normalization_type(input->type);
    Rescaling rescaling = {
        .input = {input->type, NULL, 1},
        .mean = {computed, computed == WEFT_FLOAT32 ? (void *)&narrow_mean : &moments.mean, 0},
        .scale = column_parameter(call, 1, &(const float){1}),
        .bias = column_parameter(call, 2, &(const float){0})};
    for (size_t row = begin; row < end; row++) {
        moments = (Moments){.mean = NAN};
        rescaling.factor = NAN;
        if (length > 0) {
            rescaling.input.data = (char *)input->data + row * length * dtype_size(input->type);
            moments = measure_moments(input->type, rescaling.input.data, length, op->is_centered);
            narrow_mean = (float)moments.mean;
            rescaling.factor = 1 / sqrt(moments.squares / moments.count + op->epsilon);
            rescale(&rescaling, output->type,
                    (char *)output->data + row * length * dtype_size(output->type), length);
        }
        if (call->output_count > 1) {
            store_statistic(call, 1, row, op->is_centered ? moments.mean : rescaling.factor);
            store_statistic(call, 2, row, rescaling.factor);
        }
    }
}

static Status layer_norm_run(Call *call) {
    const Plan *plan = call->plan;
    parallel_ranges(plan->rows, (uint64_t)8 * plan->length + 1, layer_norm_task, call);
    for (int i = 1; i < call->input_count && !plan->is_fused; i++) {
        if (is_present(call->in[i])) {
            TRY(apply_binary(i == 1 ? BINARY_MULTIPLY : BINARY_ADD, call->out[0], call->in[i],
                             call->out[0]));
        }
    }
    return OK;
}

#define NORMALIZATION(name_, since_, variant_, most_inputs, most_outputs) \
    {.name = (name_),                                                     \
     .since = (since_),                                                   \
     .variant = (variant_),                                               \
     .inputs = {2, most_inputs},                                          \
     .outputs = {1, most_outputs},                                        \
     .types = T_FLOAT,                                                    \
     .flags = OP_IN_PLACE,                                                \
     .op_size = sizeof(LayerNorm),                                        \
     .plan_size = sizeof(Plan),                                           \
     .infer = layer_norm_infer,                                           \
     .prepare = layer_norm_prepare,                                       \
     .reshape = layer_norm_reshape,                                       \
     .run = layer_norm_run}

// ONNX Runtime's optimizer writes LayerNormalization into models of opsets that lack it.
const Operator layer_norm_operators[] = {
    NORMALIZATION("LayerNormalization", 1, LAYER, 3, 3),
    NORMALIZATION("RMSNormalization", 23, RMS, 2, 1),
    NORMALIZATION("SimplifiedLayerNormalization", 1, RMS, 2, 2),
    {0},
};
