// Gather, GatherElements and GatherND. They read their data where it lies and in its own type, so
// an embedding table is never held a second time.
#include "ops/analysis/symbolic.h"
#include "ops/core/operator.h"
#include "ops/indexing/indices.h"
#include "ops/movement/axis_parts.h"

// ---- Gather ----

typedef struct {
    int64_t axis;
    bool has_fixed_index; // One constant index picks a slice, which may be a view.
    int64_t index;
} Gather;

static void gather_infer(Node *node) {
    const Shape *data = &input_fact(node, 0)->shape;
    const Shape *indices = &input_fact(node, 1)->shape;
    int axis = 0;
    Shape shape;
    infer_same_type(node);
    if (data->rank != UNKNOWN && indices->rank != UNKNOWN &&
        resolve_axis(node_int(node, "axis", 0), data->rank, &axis) == OK &&
        gathered_shape(data, indices, axis, &shape) == OK) {
        infer_shape(node, 0, &shape);
    }
}

static Symbolic gather_element(Search *search, Node *node, int64_t index) {
    int64_t length = known_length(node_input(node, 0));
    if (length == UNKNOWN) {
        return unresolved();
    }
    Symbolic position = follow_element(search, node_input(node, 1), index);
    int64_t from = position.number < 0 ? position.number + length : position.number;
    return position.is_known ? follow_element(search, node_input(node, 0), from) : unresolved();
}

static const SymbolicRules gather_rules = {.element = gather_element};

static Status gather_prepare(Setup *setup) {
    Gather *op = setup->op;
    const Constant *indices = node_constant(setup->node, 1);
    op->axis = node_int(setup->node, "axis", 0);
    op->has_fixed_index =
        indices && dtype_in(indices->tensor.type, T_INDEX) && tensor_count(&indices->tensor) == 1;
    return op->has_fixed_index ? constant_read_as(indices, 0, 1, WEFT_INT64, &op->index) : OK;
}

static Status gather_reshape(Call *call) {
    const Gather *op = call->op;
    const Tensor *data = call->in[0];
    int *axis = call->plan;
    Shape shape;
    TRY(resolve_axis(op->axis, data->shape.rank, axis));
    TRY(gathered_shape(&data->shape, &call->in[1]->shape, *axis, &shape));
    int64_t dim = data->shape.dims[*axis];
    if (op->has_fixed_index && op->index >= -dim && op->index < dim) {
        View slice = view_part(data, *axis, op->index < 0 ? op->index + dim : op->index, 1);
        TRY(set_output_from_view(call, 0, &shape, &slice));
    } else {
        TRY(set_output(call, 0, data->type, &shape));
    }
    return output_is_view(call, 0) ? OK : reserve_positions(call, tensor_count(call->in[1]));
}

static Status gather_run(Call *call) {
    int axis = *(const int *)call->plan;
    TRY(axis_positions(call, axis));
    return gather_axis(call, call->in[0], axis, call->scratch, tensor_count(call->in[1]));
}

// ---- GatherElements and GatherND ----

// Fills the output with `count` equal runs, from the positions in the scratch.
static Status gather_positions(const Call *call, size_t count) {
    return gather(call, &(Gathering){.to = call->out[0]->data,
                                     .from = call->in[0]->data,
                                     .positions = call->scratch,
                                     .count = count,
                                     .run_size = tensor_bytes(call->out[0]) / count,
                                     .blocks = 1});
}

static void elements_infer(Node *node) {
    infer_same_rank(node);
    if (input_fact(node, 1)->shape.rank != UNKNOWN) {
        infer_shape(node, 0, &input_fact(node, 1)->shape);
    }
}

static Status elements_prepare(Setup *setup) {
    *(int64_t *)setup->op = node_int(setup->node, "axis", 0);
    return OK;
}

static Status elements_reshape(Call *call) {
    const Shape *indices = &call->in[1]->shape;
    int *axis = call->plan;
    TRY(resolve_axis(*(const int64_t *)call->op, call->in[0]->shape.rank, axis));
    TRY(check_element_indices(indices, &call->in[0]->shape, *axis));
    TRY(reserve_positions(call, shape_count(indices)));
    return set_output(call, 0, call->in[0]->type, indices);
}

static Status elements_run(Call *call) {
    int axis = *(const int *)call->plan;
    TRY(element_positions(call, axis));
    return gather_positions(call, tensor_count(call->in[1]));
}

static void tuples_infer(Node *node) {
    const Shape *data = &input_fact(node, 0)->shape;
    const Shape *indices = &input_fact(node, 1)->shape;
    Shape shape;
    infer_same_type(node);
    if (sliced_shape(indices, data, node_int(node, "batch_dims", 0), &shape) == OK) {
        infer_shape(node, 0, &shape);
    }
}

static Status tuples_prepare(Setup *setup) {
    *(int64_t *)setup->op = node_int(setup->node, "batch_dims", 0);
    return OK;
}

static size_t count_tuples(const Call *call) {
    const Shape *indices = &call->in[1]->shape;
    return shape_span(indices, 0, indices->rank - 1);
}

static Status tuples_reshape(Call *call) {
    Shape shape;
    TRY(sliced_shape(&call->in[1]->shape, &call->in[0]->shape, *(const int64_t *)call->op, &shape));
    TRY(reserve_positions(call, count_tuples(call)));
    return set_output(call, 0, call->in[0]->type, &shape);
}

static Status tuples_run(Call *call) {
    int batch_axes = (int)*(const int64_t *)call->op;
    TRY(tuple_positions(call, batch_axes));
    return gather_positions(call, count_tuples(call));
}

const Operator gather_operators[] = {
    {.id = ONNX_Gather,
     .inputs = {2, 2},
     .flags = OP_MAY_VIEW | OP_PICKS,
     .op_size = sizeof(Gather),
     .plan_size = sizeof(int),
     .infer = gather_infer,
     .symbolic = &gather_rules,
     .prepare = gather_prepare,
     .reshape = gather_reshape,
     .run = gather_run},
    {.id = ONNX_GatherElements,
     .since = 11,
     .inputs = {2, 2},
     .op_size = sizeof(int64_t),
     .plan_size = sizeof(int),
     .infer = elements_infer,
     .prepare = elements_prepare,
     .reshape = elements_reshape,
     .run = elements_run},
    {.id = ONNX_GatherND,
     .since = 11,
     .inputs = {2, 2},
     .op_size = sizeof(int64_t),
     .infer = tuples_infer,
     .prepare = tuples_prepare,
     .reshape = tuples_reshape,
     .run = tuples_run},
    {0},
};
