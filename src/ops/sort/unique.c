// Unique. It sorts the slices along the axis, so that equal ones meet. All NaNs count as equal.
#include <stdlib.h>
#include <string.h>

#include "base/convert.h"
#include "ops/core/operator.h"
#include "ops/core/work.h"
#include "ops/indexing/indices.h"
#include "ops/movement/view.h"
#include "ops/sort/sort_keys.h"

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
    TRY(view_read(call, moved, input->data, &view));
    *slices =
        (Slices){moved, count / (size_t)MAX(view.axes[0].count, 1), input->type == WEFT_STRING};
    if (!slices->has_strings) {
        uint64_t *keys = call_temporary(call, count, sizeof *keys);
        TRY_ALLOC(keys);
        if (work_is_new(call)) {
            convert_to_keys(input->type, moved, keys, count);
        }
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
    if (!work_is_new(call)) {
        return OK;
    }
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
    Groups *groups = call->plan;
    TRY(resolve_axis(op->axis, input.shape.rank, &axis));
    size_t count = (size_t)input.shape.dims[axis];
    if (count > 0 && tensor_count(&input) == 0) {
        return output_one_group(call, &input, axis);
    }
    TRY(collect_slices(call, &input, axis, &slices));
    TRY(group_slices(call, &slices, count, groups));
    if (!op->is_sorted && work_is_new(call)) {
        number_by_appearance(groups, count);
    }
    TRY(output_gathered(call, &input, axis, groups->firsts, groups->count));
    TRY(output_list(call, 1, groups->firsts, groups->count));
    TRY(output_list(call, 2, groups->of_slice, count));
    int32_t *sizes = memset(groups->firsts, 0, groups->count * sizeof *sizes);
    for (size_t i = 0; i < count; i++) {
        sizes[groups->of_slice[i]]++;
    }
    return output_list(call, 3, sizes, groups->count);
}

const Operator unique_operators[] = {
    {.id = ONNX_Unique,
     .since = 11,
     .inputs = {1, 1},
     .outputs = {1, 4},
     .flags = OP_DATA_DEPENDENT,
     .op_size = sizeof(Unique),
     .plan_size = sizeof(Groups),
     .prepare = unique_prepare,
     .run = unique_run},
    {0},
};
