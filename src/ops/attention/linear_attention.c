// LinearAttention: each key head keeps a matrix that every token decays, writes to and reads from.
// The recurrence runs token by token in float32, and the heads run in parallel.
#include <math.h>
#include <string.h>

#include "kernels/elementwise/cast_loops.h"
#include "kernels/image/blend.h"
#include "ops/core/work.h"
#include "ops/product/adapters.h"

enum { IN_QUERY, IN_KEY, IN_VALUE, IN_PAST, IN_DECAY, IN_BETA, INPUT_COUNT };

typedef struct {
    int64_t query_heads;
    int64_t heads;
    float scale; // 0 for 1 / sqrt(key size).
} LinearAttention;

typedef struct {
    size_t tokens;
    size_t key_size;
    size_t value_size;
    size_t worker_floats; // The matrix, and then one row.
    size_t workers;       // Their offset in the scratch.
    InputAdapter inputs[INPUT_COUNT];
} Plan;

typedef struct {
    const Call *call;
    const float *inputs[INPUT_COUNT];
} Job;

static Status linear_attention_prepare(Setup *setup) {
    enum { GATED_DELTA, GATED, DELTA };
    LinearAttention *op = setup->op;
    Node *node = setup->node;
    *op = (LinearAttention){node_int(node, "q_num_heads", 0), node_int(node, "kv_num_heads", 0),
                            node_float(node, "scale", 0)};
    REQUIRE(op->heads > 0 && op->query_heads > 0 && op->query_heads <= MAX_ELEMENTS &&
                op->query_heads % op->heads == 0,
            "q_num_heads (%lld) must be a positive multiple of kv_num_heads (%lld)",
            (long long)op->query_heads, (long long)op->heads);
    int rule = node_choice(node, "update_rule", "gated_delta|gated|delta|linear");
    REQUIRE((rule == GATED_DELTA || rule == GATED) == (node_input(node, IN_DECAY) != NULL),
            "it takes a decay exactly when its update_rule is gated");
    REQUIRE((rule == GATED_DELTA || rule == DELTA) == (node_input(node, IN_BETA) != NULL),
            "it takes a beta exactly when its update_rule has a delta");
    return OK;
}

static size_t width_of(const Call *call, int index) {
    return (size_t)call->in[index]->shape.dims[2];
}

// An input must be [batch, tokens, width], with either of two widths.
static Status check_tokens(const Call *call, int index, int64_t width, int64_t other_width) {
    const int64_t *dims = call->in[IN_QUERY]->shape.dims;
    bool is_other = (int64_t)width_of(call, index) == other_width;
    return check_shape(call, index, SHAPE(dims[0], dims[1], is_other ? other_width : width));
}

static Status linear_attention_reshape(Call *call) {
    const LinearAttention *op = call->op;
    Plan *plan = call->plan;
    const Tensor *query = call->in[IN_QUERY];
    TRY(check_rank(call, IN_QUERY, 3, 3));
    TRY(check_rank(call, IN_VALUE, 3, 3));
    int64_t key_size = query->shape.dims[2] / op->query_heads;
    int64_t value_size = call->in[IN_VALUE]->shape.dims[2] / op->heads;
    const Shape *state = SHAPE(query->shape.dims[0], op->heads, key_size, value_size);
    TRY(check_tokens(call, IN_QUERY, op->query_heads * key_size, UNKNOWN));
    TRY(check_tokens(call, IN_KEY, op->heads * key_size, UNKNOWN));
    TRY(check_tokens(call, IN_VALUE, op->heads * value_size, UNKNOWN));
    TRY(check_tokens(call, IN_DECAY, op->heads * key_size, op->heads));
    TRY(check_tokens(call, IN_BETA, op->heads, 1));
    TRY(check_shape(call, IN_PAST, state));
    TRY(shape_check(state, WEFT_FLOAT32));
    for (int i = 0; i < INPUT_COUNT; i++) {
        TRY(check_type(call, i, T_FLOAT));
        TRY(plan_input(call, i, WEFT_FLOAT32, false, &plan->inputs[i]));
    }
    uint64_t floats = (uint64_t)(key_size + 1) * (uint64_t)value_size;
    TRY(reserve_scratch(call, floats * (uint64_t)thread_count(), sizeof(float), &plan->workers));
    plan->worker_floats = (size_t)floats;
    plan->tokens = (size_t)query->shape.dims[1];
    plan->key_size = (size_t)key_size;
    plan->value_size = (size_t)value_size;
    const int64_t *dims = query->shape.dims;
    TRY(set_output(call, 0, query->type, SHAPE(dims[0], dims[1], op->query_heads * value_size)));
    return set_output(call, 1,
                      is_present(call->in[IN_PAST]) ? call->in[IN_PAST]->type : query->type, state);
}

// Adds to `row` the matrix's rows, each times `scale` and its own weight.
static void add_rows(const Plan *plan, float *row, const float *matrix, const float *weights,
                     float scale) {
    for (size_t k = 0; k < plan->key_size; k++) {
        f32_merge_weighted(row, matrix + k * plan->value_size, weights[k] * scale, plan->value_size,
                           false);
    }
}

// `token` counts through the whole batch.
static void write_token(const Job *job, size_t token, size_t head, float *matrix, float *row) {
    const Call *call = job->call;
    const Plan *plan = call->plan;
    size_t heads = (size_t)((const LinearAttention *)call->op)->heads;
    size_t place = token * heads + head;
    const float *key = job->inputs[IN_KEY] + place * plan->key_size;
    for (size_t k = 0; job->inputs[IN_DECAY] && k < plan->key_size; k++) {
        size_t index = width_of(call, IN_DECAY) == heads ? place : place * plan->key_size + k;
        Activation decay = {.kind = ACTIVATION_AFFINE, .alpha = expf(job->inputs[IN_DECAY][index])};
        float *kept = matrix + k * plan->value_size;
        f32_activate(&decay, kept, kept, plan->value_size);
    }
    memcpy(row, job->inputs[IN_VALUE] + place * plan->value_size, plan->value_size * sizeof(float));
    float rate = 1;
    if (job->inputs[IN_BETA]) {
        add_rows(plan, row, matrix, key, -1);
        rate = job->inputs[IN_BETA][width_of(call, IN_BETA) == heads ? place : token];
    }
    for (size_t k = 0; k < plan->key_size; k++) {
        f32_merge_weighted(matrix + k * plan->value_size, row, key[k] * rate, plan->value_size,
                           false);
    }
}

static void store(const Tensor *output, size_t index, const float *values, size_t count) {
    char *destination = (char *)output->data + index * count * dtype_size(output->type);
    cast_elements(WEFT_FLOAT32, values, output->type, destination, count);
}

static void run_head(void *user, size_t index, int worker) {
    const Job *job = user;
    const Call *call = job->call;
    const LinearAttention *op = call->op;
    const Plan *plan = call->plan;
    size_t heads = (size_t)op->heads;
    size_t group = (size_t)op->query_heads / heads;
    size_t matrix_size = plan->key_size * plan->value_size;
    float scale = op->scale != 0 ? op->scale : 1 / sqrtf((float)plan->key_size);
    float *matrix = (float *)scratch_at(call, plan->workers) + (size_t)worker * plan->worker_floats;
    float *row = matrix + matrix_size;
    memset(matrix, 0, matrix_size * sizeof(float));
    if (job->inputs[IN_PAST]) {
        memcpy(matrix, job->inputs[IN_PAST] + index * matrix_size, matrix_size * sizeof(float));
    }
    for (size_t step = 0; step < plan->tokens; step++) {
        size_t token = index / heads * plan->tokens + step;
        write_token(job, token, index % heads, matrix, row);
        size_t first_reader = (token * heads + index % heads) * group;
        for (size_t reader = first_reader; reader < first_reader + group; reader++) {
            memset(row, 0, plan->value_size * sizeof(float));
            add_rows(plan, row, matrix, job->inputs[IN_QUERY] + reader * plan->key_size, scale);
            store(call->out[0], reader, row, plan->value_size);
        }
    }
    if (wants_output(call, 1)) {
        store(call->out[1], index, matrix, matrix_size);
    }
}

static Status linear_attention_run(Call *call) {
    const Plan *plan = call->plan;
    Job job = {.call = call};
    for (int i = 0; i < INPUT_COUNT; i++) {
        const void *input = NULL;
        TRY(adapt_input(call, &plan->inputs[i], &input));
        job.inputs[i] = input;
    }
    int64_t heads = call->in[IN_QUERY]->shape.dims[0] * ((const LinearAttention *)call->op)->heads;
    return work_tasks(call, (size_t)heads, (uint64_t)plan->tokens * plan->worker_floats * 4,
                      run_head, &job);
}

const Operator linear_attention_operators[] = {
    {.id = ONNX_LinearAttention,
     .since = 27,
     .inputs = {3, INPUT_COUNT},
     .outputs = {1, 2},
     .op_size = sizeof(LinearAttention),
     .plan_size = sizeof(Plan),
     .prepare = linear_attention_prepare,
     .reshape = linear_attention_reshape,
     .run = linear_attention_run},
    {0},
};
