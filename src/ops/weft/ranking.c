// A ranker's feature interaction with its gradient, and its loss.
#include <math.h>
#include <string.h>

#include "kernels/gemm/f32_gemm.h"
#include "ops/core/elements.h"
#include "ops/core/work.h"
#include "ops/weft/domain.h"

// ---- BatchedPairwiseDotProduct and its gradient ----

// Checks the inputs from `first` on, and gives the shape of their products.
static Status check_features(const Call *call, int first, Shape *products) {
    int64_t count = call->input_count - first;
    const Shape *shape = &call->in[first]->shape;
    TRY(check_rank(call, first, 2, 2));
    TRY(check_same_type(call, 0, first, call->input_count - 1));
    for (int i = first; i < call->input_count; i++) {
        REQUIRE(is_present(call->in[i]), "input %d is missing", i);
        TRY(check_shape(call, i, shape));
    }
    *products = *SHAPE(shape->dims[0], count * (count - 1) / 2);
    return OK;
}

static Status dot_reshape(Call *call) {
    Shape products;
    TRY(check_features(call, 0, &products));
    uint64_t stacked = (uint64_t)call->input_count * (uint64_t)call->in[0]->shape.dims[1];
    TRY(reserve_scratch(call, (uint64_t)thread_count() * stacked, sizeof(float), call->plan));
    return set_output(call, 0, WEFT_FLOAT32, &products);
}

// With a sample's features stacked, the products of feature i are one row of a matrix product.
static void dot_sample(void *job, size_t sample, int worker) {
    const Call *call = job;
    size_t count = (size_t)call->input_count;
    size_t width = (size_t)call->in[0]->shape.dims[1];
    float *stack = scratch_at(call, *(const size_t *)call->plan);
    stack += (size_t)worker * count * width;
    F32Gemm row = {.rows = 1, .depth = width, .scale = 1};
    row.c = (float *)call->out[0]->data + sample * (size_t)call->out[0]->shape.dims[1];
    for (size_t i = 0; i < count; i++) {
        load_floats(call->in[i], sample * width, width, stack + i * width);
        row.a = stack + i * width;
        row.columns = i;
        f32_gemm_transposed(&row, stack, width);
        row.c += i;
    }
}

static Status dot_run(Call *call) {
    const int64_t *dims = call->out[0]->shape.dims;
    uint64_t cost = (uint64_t)dims[1] * (uint64_t)call->in[0]->shape.dims[1];
    return work_tasks(call, (size_t)dims[0], cost, dot_sample, call);
}

static Status dot_gradient_reshape(Call *call) {
    Shape products;
    TRY(check_features(call, 1, &products));
    REQUIRE(call->output_count < call->input_count, "it has %d outputs for %d features",
            call->output_count, call->input_count - 1);
    for (int i = 0; i < call->output_count; i++) {
        TRY(set_output_like(call, i, call->in[1]));
    }
    return check_shape(call, 0, &products);
}

static void feature_gradient(const Call *call, size_t feature, size_t sample) {
    size_t width = (size_t)call->in[1]->shape.dims[1];
    const float *pairs = element_at(call->in[0], sample * (size_t)call->in[0]->shape.dims[1]);
    float *gradient =
        memset(element_at(call->out[feature], sample * width), 0, width * sizeof(float));
    for (size_t other = 0; other < (size_t)call->input_count - 1; other++) {
        size_t later = MAX(feature, other);
        const float *values = element_at(call->in[1 + other], sample * width);
        for (size_t k = 0; other != feature && k < width; k++) {
            gradient[k] += pairs[later * (later - 1) / 2 + MIN(feature, other)] * values[k];
        }
    }
}

static Status find_gradients(const Call *call, void *job, size_t begin, size_t end) {
    (void)job;
    size_t samples = (size_t)call->in[0]->shape.dims[0];
    for (size_t index = begin; index < end; index++) {
        if (wants_output(call, (int)(index / samples))) {
            feature_gradient(call, index / samples, index % samples);
        }
    }
    return OK;
}

static Status dot_gradient_run(Call *call) {
    const int64_t *dims = call->in[1]->shape.dims;
    uint64_t cost = (uint64_t)(dims[1] + 16) * (uint64_t)call->input_count * 4;
    return work_in_order(call, (size_t)dims[0] * (size_t)call->output_count, cost, find_gradients,
                         NULL);
}

// ---- CrossEntropyLoss ----

static Status loss_reshape(Call *call) {
    TRY(check_rank(call, 0, 2, 2));
    TRY(check_vector(call, 1, T_INDEX));
    TRY(check_count(call, 1, (size_t)call->in[0]->shape.dims[0]));
    return set_output(call, 0, call->in[0]->type, SHAPE(1));
}

static Status loss_run(Call *call) {
    const Tensor *probabilities = call->in[0];
    size_t classes = (size_t)probabilities->shape.dims[1];
    double loss = 0;
    for (size_t row = 0; row < (size_t)probabilities->shape.dims[0]; row++) {
        size_t label = 0;
        TRY(read_index(call->in[1], row, classes, &label));
        loss -= log(tensor_float(probabilities, row * classes + label));
    }
    store_double(call->out[0], 0, loss);
    return OK;
}

const Operator weft_ranking_operators[] = {
    WEFT(BatchedPairwiseDotProduct, .inputs = {2, VARIADIC}, .plan_size = sizeof(size_t),
         .types = T_F32, .infer = infer_same_rank, .reshape = dot_reshape, .run = dot_run),
    WEFT(BatchedPairwiseDotProductGrad, .inputs = {3, VARIADIC}, .outputs = {1, VARIADIC},
         .types = T_F32, .infer = infer_same_rank, .reshape = dot_gradient_reshape,
         .run = dot_gradient_run),
    WEFT(CrossEntropyLoss, .inputs = {2, 2}, .types = T_REAL, .infer = infer_same_type,
         .reshape = loss_reshape, .run = loss_run),
    {0},
};
