// LinearAttention: each key head keeps a matrix that every token decays, writes to and reads from.
// The recurrence runs token by token in float32, and the heads run in parallel.
#include <math.h>
#include <string.h>

#include "kernels/image/blend.h"
#include "ops/core/elements.h"
#include "ops/core/task_slots.h"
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
    size_t slot_floats; // The matrix, and then one row.
    size_t slots;       // Their offset in the scratch.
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
    TRY(reserve_scratch(call, floats * task_slot_count(shape_span(state, 0, 2)), sizeof(float),
                        &plan->slots));
    plan->slot_floats = (size_t)floats;
    plan->tokens = (size_t)query->shape.dims[1];
    plan->key_size = (size_t)key_size;
    plan->value_size = (size_t)value_size;
    const int64_t *dims = query->shape.dims;
    TRY(set_output(call, 0, query->type, SHAPE(dims[0], dims[1], op->query_heads * value_size)));
    return set_output(call, 1,
                      is_present(call->in[IN_PAST]) ? call->in[IN_PAST]->type : query->type, state);
}

// A head's work is a series of sweeps over the rows of its matrix. The first loads the matrix and
// the last stores it. Between them each token has these, with a READ for each of its queries.
enum { DECAY, CORRECT, WRITE, READ };

// Rows `begin` up to `end` of one sweep.
typedef struct {
    const Job *job;
    const Plan *plan;
    float *matrix;
    float *row;
    size_t begin;
    size_t end;
} Sweep;

static size_t group_size(const LinearAttention *op) {
    return (size_t)(op->query_heads / op->heads);
}

// A matrix without rows still has its sweeps, which give zeros.
static size_t sweep_rows(const Plan *plan) {
    return MAX(plan->key_size, 1);
}

static uint64_t head_rows(const Call *call) {
    const Plan *plan = call->plan;
    return ((uint64_t)plan->tokens * (READ + group_size(call->op)) + 2) * sweep_rows(plan);
}

static uint64_t row_cost(const Plan *plan) {
    return ((uint64_t)plan->value_size + 32) * 2;
}

// Adds to `row` the matrix's rows, each times `scale` and its own weight.
static void add_rows(const Sweep *sweep, const float *weights, float scale) {
    size_t width = sweep->plan->value_size;
    for (size_t k = sweep->begin; k < sweep->end; k++) {
        f32_merge_weighted(sweep->row, sweep->matrix + k * width, weights[k] * scale, width, false);
    }
}

// `token` counts through the whole batch.
static void write_token(const Sweep *sweep, size_t token, size_t head, size_t stage) {
    const Call *call = sweep->job->call;
    const float *const *inputs = sweep->job->inputs;
    const Plan *plan = sweep->plan;
    size_t heads = (size_t)((const LinearAttention *)call->op)->heads;
    size_t width = plan->value_size;
    size_t place = token * heads + head;
    const float *key = inputs[IN_KEY] + place * plan->key_size;
    if (stage == DECAY) {
        for (size_t k = sweep->begin; inputs[IN_DECAY] && k < sweep->end; k++) {
            size_t index = width_of(call, IN_DECAY) == heads ? place : place * plan->key_size + k;
            Activation decay = {.kind = ACTIVATION_AFFINE, .alpha = expf(inputs[IN_DECAY][index])};
            float *kept = sweep->matrix + k * width;
            f32_activate(&decay, kept, kept, width);
        }
    } else if (stage == CORRECT) {
        if (sweep->begin == 0) {
            memcpy(sweep->row, inputs[IN_VALUE] + place * width, width * sizeof(float));
        }
        if (inputs[IN_BETA]) {
            add_rows(sweep, key, -1);
        }
    } else {
        const float *rates = inputs[IN_BETA];
        float rate = rates ? rates[width_of(call, IN_BETA) == heads ? place : token] : 1;
        for (size_t k = sweep->begin; k < sweep->end; k++) {
            f32_merge_weighted(sweep->matrix + k * width, sweep->row, key[k] * rate, width, false);
        }
    }
}

static void read_query(const Sweep *sweep, size_t reader) {
    const Call *call = sweep->job->call;
    const LinearAttention *op = call->op;
    const Plan *plan = sweep->plan;
    if (sweep->begin == 0) {
        memset(sweep->row, 0, plan->value_size * sizeof(float));
    }
    add_rows(sweep, sweep->job->inputs[IN_QUERY] + reader * plan->key_size,
             op->scale != 0 ? op->scale : 1 / sqrtf((float)plan->key_size));
    if (sweep->end == plan->key_size) {
        store_floats(call->out[0], reader * plan->value_size, plan->value_size, sweep->row);
    }
}

// `index` counts heads through the whole batch.
static void run_sweep(const Sweep *sweep, size_t index, uint64_t number) {
    const Call *call = sweep->job->call;
    const LinearAttention *op = call->op;
    const Plan *plan = sweep->plan;
    size_t heads = (size_t)op->heads;
    size_t stages = READ + group_size(op);
    float *rows = sweep->matrix + sweep->begin * plan->value_size;
    size_t first = (index * plan->key_size + sweep->begin) * plan->value_size;
    size_t count = (sweep->end - sweep->begin) * plan->value_size;
    if (number == 0 && sweep->job->inputs[IN_PAST]) {
        memcpy(rows, sweep->job->inputs[IN_PAST] + first, count * sizeof(float));
    } else if (number == 0) {
        memset(rows, 0, count * sizeof(float));
    } else if (number <= (uint64_t)plan->tokens * stages) {
        size_t token = index / heads * plan->tokens + (size_t)((number - 1) / stages);
        size_t stage = (size_t)((number - 1) % stages);
        if (stage < READ) {
            write_token(sweep, token, index % heads, stage);
        } else {
            read_query(sweep, (token * heads + index % heads) * (stages - READ) + stage - READ);
        }
    } else if (wants_output(call, 1)) {
        store_floats(call->out[1], first, count, rows);
    }
}

// The progress counts rows, through all sweeps.
static bool run_head(void *user, Piece *piece) {
    const Job *job = user;
    const Plan *plan = job->call->plan;
    float *matrix = (float *)scratch_at(job->call, plan->slots) + piece->slot * plan->slot_floats;
    Sweep sweep = {job, plan, matrix, .row = matrix + plan->key_size * plan->value_size};
    uint64_t total = head_rows(job->call);
    uint64_t stop = MIN(total, piece->progress + piece->budget / row_cost(plan) + 1);
    uint64_t number = piece->progress / sweep_rows(plan);
    for (sweep.begin = (size_t)(piece->progress % sweep_rows(plan)); piece->progress < stop;
         sweep.begin = 0) {
        size_t rows = (size_t)MIN(sweep_rows(plan) - sweep.begin, stop - piece->progress);
        sweep.end = MIN(sweep.begin + rows, plan->key_size);
        run_sweep(&sweep, piece->task, number++);
        piece->progress += rows;
    }
    return stop == total;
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
    return work_long_tasks(call, (size_t)heads, head_rows(call) * row_cost(plan), run_head, &job);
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
