// TopK. Each row along the axis is ranked on its own, and NaN counts as the largest value.
#include "kernels/movement/move.h"
#include "kernels/sort/rank.h"
#include "ops/analysis/symbolic.h"
#include "ops/core/task_slots.h"
#include "ops/core/work.h"
#include "ops/sort/sort_keys.h"

typedef struct {
    int64_t axis;
    int64_t k;
    bool takes_largest;
} TopK;

typedef struct {
    size_t rows;
    size_t length; // Of a row, which lies along the axis.
    size_t k;
    size_t inner; // The distance between a row's elements.
    size_t capacity;
    size_t dense_rows; // Offsets in the scratch, of each slot's dense row
    size_t rankings;   // and of its two lists.
} TopKPlan;

static void top_infer(Node *node) {
    Shape shape = input_fact(node, 0)->shape;
    int axis = 0;
    infer_type(node, 0, input_fact(node, 0)->type);
    infer_type(node, 1, WEFT_INT64);
    if (shape.rank != UNKNOWN &&
        resolve_axis(node_int(node, "axis", -1), shape.rank, &axis) == OK) {
        Shape k;
        shape.dims[axis] =
            symbolic_shape(node_input(node, 1), &k) && k.rank == 1 ? k.dims[0] : UNKNOWN;
        infer_shape(node, 0, &shape);
        infer_shape(node, 1, &shape);
    }
}

static Status top_prepare(Setup *setup) {
    TopK *op = setup->op;
    op->axis = node_int(setup->node, "axis", -1);
    op->k = node_int(setup->node, "k", 0);
    op->takes_largest = node_flag(setup->node, "largest", true);
    return node_input(setup->node, 1) ? OK : node_require(setup->node, "k");
}

static Status top_reshape(Call *call) {
    const TopK *op = call->op;
    TopKPlan *plan = call->plan;
    const Tensor *input = call->in[0];
    Shape shape = input->shape;
    int64_t k = op->k;
    int axis = 0;
    TRY(resolve_axis(op->axis, shape.rank, &axis));
    TRY(check_type(call, 1, T_INDEX));
    TRY(read_int(call, 1, &k));
    REQUIRE(k >= 0 && k <= shape.dims[axis], "cannot take the top %lld along axis %d of %s",
            (long long)k, axis, shape_text(&shape).text);
    plan->length = (size_t)shape.dims[axis];
    plan->rows = shape_count(&shape) / MAX(plan->length, 1);
    plan->k = (size_t)k;
    plan->inner = shape_span(&shape, axis + 1, shape.rank);
    plan->capacity =
        input->type == WEFT_FLOAT32 ? top_capacity(plan->length, plan->k) : plan->length;
    uint64_t slots = task_slot_count(plan->rows);
    TRY(reserve_scratch(call, plan->inner > 1 ? slots * plan->length : 0, dtype_size(input->type),
                        &plan->dense_rows));
    TRY(reserve_scratch(call, slots * 2 * plan->capacity, sizeof(Ranked), &plan->rankings));
    shape.dims[axis] = k;
    TRY(set_output(call, 0, input->type, &shape));
    return set_output(call, 1, WEFT_INT64, &shape);
}

static void rank_row(const Call *call, const void *row, Ranked *best) {
    const TopK *op = call->op;
    const TopKPlan *plan = call->plan;
    Ranked *spare = best + plan->capacity;
    if (call->in[0]->type == WEFT_FLOAT32) {
        f32_top(best, spare, row, plan->length, plan->k, op->takes_largest);
        return;
    }
    uint64_t *keys = (uint64_t *)spare;
    convert_to_keys(call->in[0]->type, row, keys, plan->length);
    for (size_t i = 0; i < plan->length; i++) {
        best[i] = (Ranked){op->takes_largest ? ~keys[i] : keys[i], i};
    }
    ranked_sort(best, spare, plan->length);
}

static void top_rows(void *job, size_t begin, size_t end, int worker) {
    const Call *call = job;
    const TopKPlan *plan = call->plan;
    size_t size = dtype_size(call->in[0]->type);
    size_t slot = task_slot(plan->rows, begin, worker);
    Ranked *best = (Ranked *)scratch_at(call, plan->rankings) + slot * 2 * plan->capacity;
    for (size_t index = begin; index < end; index++) {
        size_t column = index % plan->inner;
        const char *row =
            (const char *)call->in[0]->data + ((index - column) * plan->length + column) * size;
        if (plan->inner > 1) {
            char *dense = scratch_at(call, plan->dense_rows + slot * plan->length * size);
            copy_runs(dense, (ptrdiff_t)size, row, (ptrdiff_t)(plan->inner * size), plan->length,
                      size);
            row = dense;
        }
        rank_row(call, row, best);
        char *values = wants_output(call, 0) ? call->out[0]->data : NULL;
        int64_t *indices = wants_output(call, 1) ? call->out[1]->data : NULL;
        for (size_t i = 0, at = (index - column) * plan->k + column; i < plan->k;
             i++, at += plan->inner) {
            if (values) {
                copy_runs(values + at * size, 0, row + best[i].index * size, 0, 1, size);
            }
            if (indices) {
                indices[at] = (int64_t)best[i].index;
            }
        }
    }
}

static Status top_run(Call *call) {
    const TopKPlan *plan = call->plan;
    return work_ranges(call, plan->rows, (uint64_t)plan->length * 4 + (uint64_t)plan->capacity * 64,
                       top_rows, call);
}

const Operator top_k_operators[] = {
    {.id = ONNX_TopK,
     .inputs = {1, 2},
     .outputs = {1, 2},
     .types = T_NUMBER,
     .shape_inputs = INPUT(1),
     .op_size = sizeof(TopK),
     .plan_size = sizeof(TopKPlan),
     .infer = top_infer,
     .prepare = top_prepare,
     .reshape = top_reshape,
     .run = top_run},
    {0},
};
