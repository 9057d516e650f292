// RNN, GRU and LSTM on float weights. One product projects the inputs of every step and direction,
// and each step then multiplies only the state.
#include "ops/product/batched_product.h"
#include "ops/recurrent/recurrence.h"

enum { INPUT_WEIGHTS = 1, STATE_WEIGHTS, FIRST_OPTIONAL };

typedef struct {
    Recurrence recurrence;
    PackedWeights packs[FIRST_OPTIONAL]; // By input.
} Recurrent;

typedef struct {
    RecurrencePlan recurrence;
    InputAdapter inputs[FIRST_OPTIONAL];
    Gemm projection;
    Gemm products[2];
    size_t group_count; // The elements in one matrix of the state's weights.
    size_t projections; // In scratch.
} Plan;

// The input's weights are one matrix. The state's are one for each direction, or for each gate of
// it if the gates are multiplied apart.
static WeightLayout weight_layout(const Recurrence *op, int index, const Shape *shape) {
    size_t groups = index == INPUT_WEIGHTS ? 1 : op->directions * (op->resets_state ? CELL_GRU : 1);
    return (WeightLayout){.groups = groups,
                          .rows = shape_span(shape, 0, 2) / groups,
                          .channels = (size_t)shape->dims[2],
                          .taps = 1};
}

static Status check_weights(const Recurrence *op, int index, const Shape *shape) {
    REQUIRE(
        shape->rank == 3 && shape->dims[0] == (int64_t)op->directions &&
            shape->dims[1] % op->kind == 0,
        "input %d has shape %s, which is not that of weights for %zu direction(s) and %d gate(s)",
        index, shape_text(shape).text, op->directions, op->kind);
    return OK;
}

static Status recurrent_prepare(Setup *setup) {
    Recurrent *op = setup->op;
    Node *node = setup->node;
    TRY(recurrence_prepare(node, (CellKind)node->op->variant, FIRST_OPTIONAL, &op->recurrence));
    for (int index = INPUT_WEIGHTS; index <= STATE_WEIGHTS; index++) {
        const Constant *weights = node_constant(node, index);
        if (weights && dtype_in(weights->tensor.type, T_FLOAT & ~T_F64)) {
            TRY(check_weights(&op->recurrence, index, &weights->tensor.shape));
            WeightLayout layout = weight_layout(&op->recurrence, index, &weights->tensor.shape);
            TRY(pack_weights(setup, index, &layout, &op->packs[index]));
        }
    }
    return OK;
}

// A product of `rows` rows by `matrices` of the matrices of input `index`, side by side.
static Status plan_product(Call *call, int index, size_t rows, size_t matrices, size_t c_stride,
                           Gemm *gemm) {
    const Recurrent *op = call->op;
    Plan *plan = call->plan;
    const PackedWeights *pack = &op->packs[index];
    WeightLayout layout = weight_layout(&op->recurrence, index, &call->in[index]->shape);
    plan->group_count =
        pack->data ? (size_t)packed_group_count(&layout) : layout.rows * layout.channels;
    *gemm = (Gemm){.type = plan->recurrence.type,
                   .rows = rows,
                   .columns = layout.rows,
                   .depth = layout.channels,
                   .a_row_stride = layout.channels,
                   .a_depth_stride = 1,
                   .b_is_packed = pack->data != NULL,
                   .b_is_half = pack->type == WEFT_FLOAT16,
                   .b_depth_stride = 1,
                   .b_column_stride = layout.channels,
                   .c_stride = c_stride,
                   .batch_rank = 1,
                   .batch = {{.count = matrices, .b = plan->group_count, .c = layout.rows}}};
    return gemm_plan(call, gemm);
}

static Status plan_products(Call *call) {
    const Recurrence *op = &((const Recurrent *)call->op)->recurrence;
    Plan *plan = call->plan;
    const RecurrencePlan *sizes = &plan->recurrence;
    size_t rows = sizes->steps * sizes->batch;
    size_t columns = op->directions * sizes->width;
    TRY(reserve_scratch(call, (uint64_t)rows * columns, dtype_size(sizes->type),
                        &plan->projections));
    TRY(plan_product(call, INPUT_WEIGHTS, rows, 1, columns, &plan->projection));
    TRY(plan_product(call, STATE_WEIGHTS, sizes->batch, op->resets_state ? 2 : 1, sizes->width,
                     &plan->products[0]));
    if (op->resets_state) {
        TRY(plan_product(call, STATE_WEIGHTS, sizes->batch, 1, sizes->width, &plan->products[1]));
    }
    call->flops = 2.0 * (double)rows * (double)columns * (double)(sizes->features + sizes->hidden);
    return OK;
}

static Status recurrent_reshape(Call *call) {
    const Recurrent *op = call->op;
    Plan *plan = call->plan;
    const Shape *state_weights = &call->in[STATE_WEIGHTS]->shape;
    TRY(check_same_type(call, 0, INPUT_WEIGHTS, STATE_WEIGHTS));
    TRY(check_weights(&op->recurrence, STATE_WEIGHTS, state_weights));
    int64_t hidden = state_weights->dims[1] / op->recurrence.kind;
    TRY(recurrence_plan(call, &op->recurrence, hidden, &plan->recurrence));
    for (int index = 0; index < FIRST_OPTIONAL; index++) {
        int64_t depth = index == STATE_WEIGHTS ? hidden : (int64_t)plan->recurrence.features;
        if (index > 0) {
            TRY(check_shape(call, index,
                            SHAPE(state_weights->dims[0], state_weights->dims[1], depth)));
        }
        if (!op->packs[index].data) {
            TRY(plan_input(call, index, plan->recurrence.type, false, &plan->inputs[index]));
        }
    }
    return plan_products(call);
}

static Status find_operand(const Call *call, int index, const void **data) {
    *data = ((const Recurrent *)call->op)->packs[index].data;
    return *data ? OK : adapt_input(call, &((const Plan *)call->plan)->inputs[index], data);
}

typedef struct {
    const Call *call;
    const char *weights;
} Job;

static Status multiply_states(void *context, size_t direction, bool is_second, const void *states,
                              void *gates) {
    const Job *job = context;
    const Recurrent *op = job->call->op;
    const Plan *plan = job->call->plan;
    const Gemm *gemm = &plan->products[is_second];
    size_t size = dtype_size(gemm->type);
    size_t first_gate = is_second ? 2 : 0;
    size_t group = op->recurrence.resets_state ? direction * CELL_GRU + first_gate : direction;
    size_t offset = group * plan->group_count * (gemm->b_is_half ? sizeof(uint16_t) : size);
    return gemm_run(
        job->call, gemm,
        &(GemmOperands){.a = states,
                        .b = job->weights + offset,
                        .c = (char *)gates + first_gate * plan->recurrence.hidden * size,
                        .scale = 1});
}

static Status recurrent_run(Call *call) {
    const Recurrence *op = &((const Recurrent *)call->op)->recurrence;
    const Plan *plan = call->plan;
    void *projected = scratch_at(call, plan->projections);
    const void *operands[FIRST_OPTIONAL];
    for (int index = 0; index < FIRST_OPTIONAL; index++) {
        TRY(find_operand(call, index, &operands[index]));
    }
    TRY(gemm_run(call, &plan->projection,
                 &(GemmOperands){operands[0], operands[INPUT_WEIGHTS], projected, .scale = 1}));
    size_t width = plan->recurrence.width;
    Products products = {projected, op->directions * width, width, multiply_states,
                         &(Job){call, operands[STATE_WEIGHTS]}};
    return recurrence_run(call, op, &plan->recurrence, &products);
}

#define RECURRENT(operator_id, kind, most_inputs, most_outputs) \
    {.id = (operator_id),                                       \
     .variant = (kind),                                         \
     .inputs = {3, most_inputs},                                \
     .outputs = {0, most_outputs},                              \
     .types = T_FLOAT,                                          \
     .op_size = sizeof(Recurrent),                              \
     .plan_size = sizeof(Plan),                                 \
     .infer = recurrence_infer,                                 \
     .prepare = recurrent_prepare,                              \
     .reshape = recurrent_reshape,                              \
     .run = recurrent_run}

const Operator recurrent_operators[] = {
    RECURRENT(ONNX_GRU, CELL_GRU, 6, 2),
    RECURRENT(ONNX_LSTM, CELL_LSTM, 8, 3),
    RECURRENT(ONNX_RNN, CELL_RNN, 6, 2),
    {0},
};
