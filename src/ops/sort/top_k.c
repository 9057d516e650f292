// TopK. Each row along the axis is ranked on its own, and NaN counts as the largest value.
#include <string.h>

#include "kernels/movement/move.h"
#include "kernels/sort/rank.h"
#include "ops/analysis/symbolic.h"
#include "ops/core/task_slots.h"
#include "ops/core/work.h"
#include "ops/sort/sort_keys.h"

enum { LONG_ROW = 1 << 16, MOVE_COST = 256 };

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
    size_t size;  // Of an element.
    size_t capacity;
    size_t dense_rows; // Offsets in the scratch, of each slot's dense row
    size_t rankings;   // and of its two lists,
    size_t searches;   // and of how far it has come.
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
    plan->size = dtype_size(input->type);
    plan->inner = shape_span(&shape, axis + 1, shape.rank);
    plan->capacity =
        input->type == WEFT_FLOAT32 ? top_capacity(plan->length, plan->k) : plan->length;
    uint64_t slots = task_slot_count(plan->rows);
    TRY(reserve_scratch(call, plan->inner > 1 ? slots * plan->length : 0, plan->size,
                        &plan->dense_rows));
    TRY(reserve_scratch(call, slots * 2 * plan->capacity, sizeof(Ranked), &plan->rankings));
    TRY(reserve_scratch(call, slots, sizeof(TopSearch), &plan->searches));
    shape.dims[axis] = k;
    TRY(set_output(call, 0, input->type, &shape));
    return set_output(call, 1, WEFT_INT64, &shape);
}

// Takes a row as far as its ranking, in `best`. Tells whether that is finished.
static bool rank_row(const Call *call, Piece *piece, const char **row, Ranked *best) {
    const TopK *op = call->op;
    const TopKPlan *plan = call->plan;
    TopSearch *search = (TopSearch *)scratch_at(call, plan->searches) + piece->slot;
    Ranked *spare = best + plan->capacity;
    DType type = call->in[0]->type;
    size_t size = plan->size;
    ItemRange due = piece_items(piece, 0, plan->length, MOVE_COST);
    size_t count = due.end - due.begin;
    if (plan->inner > 1) {
        char *dense = scratch_at(call, plan->dense_rows + piece->slot * plan->length * size);
        size_t step = plan->inner * size;
        if (count > 0) {
            copy_runs(dense + due.begin * size, (ptrdiff_t)size, *row + due.begin * step,
                      (ptrdiff_t)step, count, size);
        }
        *row = dense;
    }
    if (type != WEFT_FLOAT32 && count > 0) {
        uint64_t *keys = (uint64_t *)spare;
        convert_to_keys(type, *row + due.begin * size, keys, count);
        for (size_t i = due.begin; i < due.end; i++, keys++) {
            best[i] = (Ranked){op->takes_largest ? ~*keys : *keys, i};
        }
    }
    if (due.end < plan->length) {
        return false;
    }
    size_t visits = (size_t)(piece->budget / RANK_VISIT_COST) + 1;
    if (type == WEFT_FLOAT32) {
        if (count > 0) {
            f32_top_start(search, best, spare, (const float *)*row, plan->length, plan->k,
                          op->takes_largest);
        }
        return f32_top_resume(search, visits);
    }
    if (count > 0) {
        ranked_sort_start(&search->sort, best, spare, plan->length);
    }
    return ranked_sort_resume(&search->sort, visits);
}

static bool top_row(void *job, Piece *piece) {
    const Call *call = job;
    const TopKPlan *plan = call->plan;
    size_t size = plan->size;
    size_t column = piece->task % plan->inner;
    size_t first_row = piece->task - column;
    Ranked *best = (Ranked *)scratch_at(call, plan->rankings) + piece->slot * 2 * plan->capacity;
    const char *row = (const char *)call->in[0]->data + (first_row * plan->length + column) * size;
    if (!rank_row(call, piece, &row, best)) {
        return false;
    }
    // An output that is omitted has no data.
    char *values = call->out[0]->data;
    int64_t *indices = call->out[1]->data;
    ItemRange due = piece_items(piece, plan->length, plan->k, MOVE_COST);
    for (size_t i = due.begin; i < due.end; i++) {
        size_t at = first_row * plan->k + column + i * plan->inner;
        if (values && size == sizeof(float)) {
            memcpy(values + at * size, row + best[i].index * size, sizeof(float));
        } else if (values) {
            copy_runs(values + at * size, 0, row + best[i].index * size, 0, 1, size);
        }
        if (indices) {
            indices[at] = (int64_t)best[i].index;
        }
    }
    return due.end == plan->k;
}

static Status top_run(Call *call) {
    const TopKPlan *plan = call->plan;
    // Most values are passed over, but none in a row that rises, which matters if it is long.
    uint64_t value_cost = plan->length > LONG_ROW ? MOVE_COST : 4;
    return work_long_tasks(call, plan->rows,
                           plan->length * value_cost + (uint64_t)plan->capacity * RANK_VISIT_COST,
                           top_row, call);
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
