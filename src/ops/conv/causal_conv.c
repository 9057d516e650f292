// CausalConvWithState: a depthwise 1-D convolution over a row that continues its own past.
#include <string.h>

#include "kernels/elementwise/cast_loops.h"
#include "kernels/image/blend.h"
#include "ops/core/work.h"
#include "ops/product/adapters.h"

enum { IN_X, IN_WEIGHT, IN_BIAS, IN_PAST };

typedef struct {
    Activation activation;
} CausalConv;

typedef struct {
    size_t channels;
    size_t length;
    size_t taps;
    size_t row_floats; // For each worker: the past and the input side by side, then the result.
    size_t rows;       // Their offset in the scratch.
    InputAdapter weight;
    InputAdapter bias;
} Plan;

typedef struct {
    const Call *call;
    const float *weight;
    const float *bias;
} Job;

static Status causal_conv_prepare(Setup *setup) {
    CausalConv *op = setup->op;
    if (node_choice(setup->node, "activation", "none|silu|swish") != 0) {
        op->activation = (Activation){.kind = ACTIVATION_SILU, .alpha = 1};
    }
    return OK;
}

static Status causal_conv_reshape(Call *call) {
    Plan *plan = call->plan;
    const Tensor *x = call->in[IN_X];
    TRY(check_same_type(call, IN_X, IN_WEIGHT, IN_PAST));
    TRY(check_rank(call, IN_X, 3, 3));
    TRY(check_rank(call, IN_WEIGHT, 3, 3));
    int64_t channels = x->shape.dims[1];
    int64_t taps = MAX(call->in[IN_WEIGHT]->shape.dims[2], 1);
    const Shape *state = SHAPE(x->shape.dims[0], channels, taps - 1);
    TRY(check_shape(call, IN_WEIGHT, SHAPE(channels, 1, taps)));
    TRY(check_shape(call, IN_BIAS, SHAPE(channels)));
    TRY(check_shape(call, IN_PAST, state));

    uint64_t row_floats = 2 * (uint64_t)x->shape.dims[2] + (uint64_t)taps;
    TRY(reserve_scratch(call, row_floats * (uint64_t)thread_count(), sizeof(float), &plan->rows));
    plan->channels = (size_t)channels;
    plan->length = (size_t)x->shape.dims[2];
    plan->taps = (size_t)taps;
    plan->row_floats = (size_t)row_floats;
    TRY(plan_input(call, IN_WEIGHT, WEFT_FLOAT32, false, &plan->weight));
    TRY(plan_input(call, IN_BIAS, WEFT_FLOAT32, false, &plan->bias));
    call->flops = 2.0 * (double)tensor_count(x) * (double)taps;
    TRY(set_output_like(call, 0, x));
    return set_output(call, 1, x->type, state);
}

static void *row_of(const Tensor *tensor, size_t row) {
    return (char *)tensor->data + row * (size_t)tensor->shape.dims[2] * dtype_size(tensor->type);
}

static void convolve_rows(void *user, size_t begin, size_t end, int worker) {
    const Job *job = user;
    const Call *call = job->call;
    const Plan *plan = call->plan;
    DType type = call->in[IN_X]->type;
    size_t history = plan->taps - 1;
    float *joined = (float *)scratch_at(call, plan->rows) + (size_t)worker * plan->row_floats;
    float *sums = joined + history + plan->length;
    memset(joined, 0, history * sizeof(float));
    for (size_t row = begin; row < end; row++) {
        size_t channel = row % plan->channels;
        if (is_present(call->in[IN_PAST])) {
            cast_elements(type, row_of(call->in[IN_PAST], row), WEFT_FLOAT32, joined, history);
        }
        cast_elements(type, row_of(call->in[IN_X], row), WEFT_FLOAT32, joined + history,
                      plan->length);
        for (size_t i = 0; i < plan->length; i++) {
            sums[i] = job->bias ? job->bias[channel] : 0;
        }
        for (size_t tap = 0; tap < plan->taps; tap++) {
            f32_merge_weighted(sums, joined + tap, job->weight[channel * plan->taps + tap],
                               plan->length, false);
        }
        f32_activate(&((const CausalConv *)call->op)->activation, sums, sums, plan->length);
        cast_elements(WEFT_FLOAT32, sums, type, row_of(call->out[0], row), plan->length);
        if (wants_output(call, 1)) {
            cast_elements(WEFT_FLOAT32, joined + plan->length, type, row_of(call->out[1], row),
                          history);
        }
    }
}

static Status causal_conv_run(Call *call) {
    const Plan *plan = call->plan;
    const void *weight = NULL;
    const void *bias = NULL;
    TRY(adapt_input(call, &plan->weight, &weight));
    TRY(adapt_input(call, &plan->bias, &bias));
    Job job = {call, weight, bias};
    return work_ranges(call, shape_span(&call->in[IN_X]->shape, 0, 2),
                       (uint64_t)plan->length * plan->taps, convolve_rows, &job);
}

const Operator causal_conv_operators[] = {
    {.id = ONNX_CausalConvWithState,
     .since = 27,
     .inputs = {2, 4},
     .outputs = {1, 2},
     .types = T_F32 | T_F16 | T_BF16,
     .op_size = sizeof(CausalConv),
     .plan_size = sizeof(Plan),
     .infer = infer_same_rank,
     .prepare = causal_conv_prepare,
     .reshape = causal_conv_reshape,
     .run = causal_conv_run},
    {0},
};
