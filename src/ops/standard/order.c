// TopK and Unique. Both order numbers of any type as 64-bit keys, in which NaN is the largest.
#include <stdlib.h>
#include <string.h>

#include "base/convert.h"
#include "kernels/move.h"
#include "kernels/rank.h"
#include "ops/shared/indices.h"
#include "ops/shared/symbolic.h"
#include "ops/shared/task_slots.h"
#include "ops/shared/view.h"

static void convert_to_keys(DType type, const void *elements, uint64_t *keys, size_t count) {
    bool is_float = dtype_in(type, T_FLOAT | T_SMALL_FLOAT);
    convert(type, elements, is_float ? WEFT_FLOAT64 : WEFT_INT64, keys, count);
    for (size_t i = 0; i < count; i++) {
        if (is_float) {
            double value = 0;
            memcpy(&value, &keys[i], sizeof value);
            keys[i] = float_key(value);
        } else if (type != WEFT_UINT64) {
            keys[i] ^= (uint64_t)1 << 63;
        }
    }
}

// ---- TopK ----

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
    parallel_ranges(plan->rows, (uint64_t)plan->length * 4 + (uint64_t)plan->capacity * 64,
                    top_rows, call);
    return OK;
}

// ---- Unique ----

typedef struct {
    int64_t axis;
    bool has_axis;
    bool is_sorted;
} Unique;

// The input with the axis moved first, so that each slice is `width` keys or strings side by side.
typedef struct {
    const void *elements;
    size_t width;
    bool has_strings;
} Slices;

// qsort passes its comparison no context, so each item carries it.
typedef struct {
    const Slices *slices;
    size_t index;
} Slice;

static int compare_strings(String a, String b) {
    size_t common = MIN(a.size, b.size);
    int order = common > 0 ? memcmp(a.data, b.data, common) : 0;
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

static int compare_contents(const Slice *a, const Slice *b) {
    const Slices *slices = a->slices;
    const String *strings = slices->elements;
    const uint64_t *keys = slices->elements;
    int order = 0;
    for (size_t i = 0; i < slices->width && order == 0; i++) {
        size_t left = a->index * slices->width + i;
        size_t right = b->index * slices->width + i;
        order = slices->has_strings ? compare_strings(strings[left], strings[right])
                                    : (keys[left] > keys[right]) - (keys[left] < keys[right]);
    }
    return order;
}

static int compare_slices(const void *left, const void *right) {
    const Slice *a = left;
    const Slice *b = right;
    int order = compare_contents(a, b);
    return order != 0 ? order : (a->index > b->index) - (a->index < b->index);
}

static Status collect_slices(Call *call, const Tensor *input, int axis, Slices *slices) {
    size_t count = tensor_count(input);
    View view = view_of(input);
    for (ViewAxis moved = view.axes[axis]; axis > 0; axis--) {
        view.axes[axis] = view.axes[axis - 1];
        view.axes[axis - 1] = moved;
    }
    void *moved = call_temporary(call, count, view.element_size);
    TRY_ALLOC(moved);
    view_read(moved, input->data, &view);
    *slices =
        (Slices){moved, count / (size_t)MAX(view.axes[0].count, 1), input->type == WEFT_STRING};
    if (!slices->has_strings) {
        uint64_t *keys = call_temporary(call, count, sizeof *keys);
        TRY_ALLOC(keys);
        convert_to_keys(input->type, moved, keys, count);
        slices->elements = keys;
    }
    return OK;
}

// Equal slices form a group.
typedef struct {
    size_t count;
    int32_t *firsts;   // For each group, its first slice.
    int32_t *of_slice; // For each slice, its group.
} Groups;

static Status group_slices(Call *call, const Slices *slices, size_t count, Groups *groups) {
    Slice *order = NULL;
    TRY_ALLOC(order = call_temporary(call, count, sizeof *order));
    TRY_ALLOC(groups->firsts = call_temporary(call, count, sizeof(int32_t)));
    TRY_ALLOC(groups->of_slice = call_temporary(call, count, sizeof(int32_t)));
    for (size_t i = 0; i < count; i++) {
        order[i] = (Slice){slices, i};
    }
    qsort(order, count, sizeof *order, compare_slices);
    groups->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || compare_contents(&order[i - 1], &order[i]) != 0) {
            groups->firsts[groups->count++] = (int32_t)order[i].index;
        }
        groups->of_slice[order[i].index] = (int32_t)groups->count - 1;
    }
    return OK;
}

static void number_by_appearance(Groups *groups, size_t count) {
    int32_t next = 0;
    for (size_t i = 0; i < count; i++) {
        size_t first = (size_t)groups->firsts[groups->of_slice[i]];
        groups->of_slice[i] = first == i ? next++ : groups->of_slice[first];
    }
    for (size_t i = count; i-- > 0;) {
        groups->firsts[groups->of_slice[i]] = (int32_t)i;
    }
}

static Status output_list(Call *call, int index, const int32_t *list, size_t count) {
    TRY(create_output(call, index, WEFT_INT64, SHAPE((int64_t)count)));
    if (wants_output(call, index)) {
        convert(WEFT_INT32, list, WEFT_INT64, call->out[index]->data, count);
    }
    return OK;
}

// Slices without elements are all equal, and there may be too many of them to sort.
static Status output_one_group(Call *call, const Tensor *input, int axis) {
    int32_t first = 0;
    int32_t size = (int32_t)input->shape.dims[axis];
    TRY(output_gathered(call, input, axis, &first, 1));
    TRY(output_list(call, 1, &first, 1));
    TRY(create_output(call, 2, WEFT_INT64, SHAPE(size)));
    if (wants_output(call, 2)) {
        memset(call->out[2]->data, 0, tensor_bytes(call->out[2]));
    }
    return output_list(call, 3, &size, 1);
}

static Status unique_prepare(Setup *setup) {
    Unique *op = setup->op;
    op->has_axis = node_has(setup->node, "axis");
    op->axis = node_int(setup->node, "axis", 0);
    op->is_sorted = node_flag(setup->node, "sorted", true);
    return OK;
}

static Status unique_run(Call *call) {
    const Unique *op = call->op;
    Tensor input = *call->in[0];
    if (!op->has_axis) {
        input.shape = *SHAPE((int64_t)tensor_count(&input));
    }
    int axis = 0;
    Slices slices;
    Groups groups;
    TRY(resolve_axis(op->axis, input.shape.rank, &axis));
    size_t count = (size_t)input.shape.dims[axis];
    if (count > 0 && tensor_count(&input) == 0) {
        return output_one_group(call, &input, axis);
    }
    TRY(collect_slices(call, &input, axis, &slices));
    TRY(group_slices(call, &slices, count, &groups));
    if (!op->is_sorted) {
        number_by_appearance(&groups, count);
    }
    TRY(output_gathered(call, &input, axis, groups.firsts, groups.count));
    TRY(output_list(call, 1, groups.firsts, groups.count));
    TRY(output_list(call, 2, groups.of_slice, count));
    int32_t *sizes = memset(groups.firsts, 0, groups.count * sizeof *sizes);
    for (size_t i = 0; i < count; i++) {
        sizes[groups.of_slice[i]]++;
    }
    return output_list(call, 3, sizes, groups.count);
}

const Operator order_operators[] = {
    {.name = "TopK",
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
    {.name = "Unique",
     .since = 11,
     .inputs = {1, 1},
     .outputs = {1, 4},
     .flags = OP_DATA_DEPENDENT,
     .op_size = sizeof(Unique),
     .prepare = unique_prepare,
     .run = unique_run},
    {0},
};
