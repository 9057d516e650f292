// Operators that report a tensor's shape or give it another, and so never move its elements.
#include <string.h>

#include "ops/analysis/symbolic.h"
#include "ops/core/builder.h"

// ---- Shape and Size ----

typedef struct {
    int64_t start;
    int64_t end;
} ShapeRange;

static void shape_infer(Node *node) {
    int rank = input_fact(node, 0)->shape.rank;
    infer_type(node, 0, WEFT_INT64);
    infer_shape(node, 0, SHAPE(rank == UNKNOWN ? UNKNOWN : shape_node_span(node, rank).count));
}

static Symbolic shape_element(Search *search, Node *node, int64_t index) {
    const Value *input = node_input(node, 0);
    if (input->fact.shape.rank == UNKNOWN) {
        return unresolved();
    }
    Span span = shape_node_span(node, input->fact.shape.rank);
    return index < span.count ? follow_dimension(search, input, (int)(span.start + index))
                              : unresolved();
}

static const SymbolicRules shape_rules = {.element = shape_element};

static Status shape_prepare(Setup *setup) {
    ShapeRange *op = setup->op;
    op->start = node_int(setup->node, "start", 0);
    op->end = node_int(setup->node, "end", INT64_MAX);
    return OK;
}

static Span reported_axes(const Call *call) {
    const ShapeRange *op = call->op;
    return slice_span(call->in[0]->shape.rank, op->start, op->end, 1);
}

static Status shape_reshape(Call *call) {
    return set_output(call, 0, WEFT_INT64, SHAPE(reported_axes(call).count));
}

static Status shape_run(Call *call) {
    Span axes = reported_axes(call);
    memcpy(call->out[0]->data, call->in[0]->shape.dims + axes.start,
           (size_t)axes.count * sizeof(int64_t));
    return OK;
}

static void size_infer(Node *node) {
    infer_type(node, 0, WEFT_INT64);
    infer_rank(node, 0, 0);
}

static Status size_reshape(Call *call) {
    return set_output(call, 0, WEFT_INT64, SCALAR_SHAPE);
}

static Status size_run(Call *call) {
    *(int64_t *)call->out[0]->data = (int64_t)tensor_count(call->in[0]);
    return OK;
}

// ---- Identity ----

// Values never change, so the input itself will do, whatever kind of value it is.
static Status identity_expand(Builder *builder, Node *node) {
    replace_output(builder, node, 0, node_input(node, 0));
    return builder->status;
}

// ---- Reshape ----

typedef struct {
    Ints shape;
    bool allows_zero;
} Reshape;

// What a -1 at `wild` stands for, if every dimension of the input that is not known stays in place.
static int64_t infer_wild_dimension(const Value *input, const Symbolic *target, int rank,
                                    int wild) {
    const Shape *from = &input->fact.shape;
    Fact given = {.shape.rank = from->rank};
    Fact taken = {.shape.rank = rank};
    for (int axis = 0; axis < rank; axis++) {
        taken.shape.dims[axis] = target[axis].is_known ? target[axis].number : UNKNOWN;
    }
    taken.shape.dims[wild] = 1;
    for (int axis = 0; axis < from->rank; axis++) {
        given.shape.dims[axis] = from->dims[axis];
        if (axis < rank && axis != wild &&
            symbolic_equal(target[axis], symbolic_dimension(input, axis))) {
            given.shape.dims[axis] = 1;
            taken.shape.dims[axis] = 1;
        }
    }
    int64_t total = known_count(&given);
    int64_t others = known_count(&taken);
    return total != UNKNOWN && others > 0 ? total / others : UNKNOWN;
}

static void reshape_infer(Node *node) {
    const Value *input = node_input(node, 0);
    int64_t rank = known_count(input_fact(node, 1));
    infer_same_type(node);
    if (rank == UNKNOWN || rank > MAX_RANK) {
        return;
    }
    Shape shape = {.rank = (int)rank};
    Symbolic target[MAX_RANK];
    int wild = UNKNOWN;
    for (int axis = 0; axis < rank; axis++) {
        Symbolic dim = symbolic_element(node_input(node, 1), axis);
        if (dim.is_known && dim.number == 0 && !node_flag(node, "allowzero", false)) {
            dim = axis < input->fact.shape.rank ? symbolic_dimension(input, axis) : unresolved();
        }
        if (dim.is_known && dim.number == -1) {
            wild = axis;
        }
        bool is_size = dim.is_known && dim.number >= 0 && dim.number <= MAX_ELEMENTS;
        shape.dims[axis] = is_size ? dim.number : UNKNOWN;
        target[axis] = dim;
    }
    if (wild != UNKNOWN) {
        shape.dims[wild] = infer_wild_dimension(input, target, shape.rank, wild);
    }
    infer_shape(node, 0, &shape);
}

// A dimension that the node asks for. Its -1 is left as it is.
static Symbolic follow_target(Search *search, Node *node, int axis) {
    Symbolic size = follow_element(search, node_input(node, 1), axis);
    if (!size.is_known || size.number != 0 || node_flag(node, "allowzero", false)) {
        return size;
    }
    bool has_axis = axis < input_fact(node, 0)->shape.rank;
    return has_axis ? follow_dimension(search, node_input(node, 0), axis) : unresolved();
}

// With an empty input, a dimension in the target could be 0, which Reshape does not take as a size.
static Symbolic reshape_nonempty_size(Search *search, Node *node, int axis) {
    Symbolic size = follow_target(search, node, axis);
    int rank = input_fact(node, 0)->shape.rank;
    if (!size.is_known || size.number != -1 || rank == UNKNOWN) {
        return size;
    }
    Symbolic given[MAX_RANK];
    Symbolic taken[MAX_RANK];
    int count = 0;
    for (int i = 0; i < rank; i++) {
        given[i] = follow_dimension(search, node_input(node, 0), i);
    }
    for (int i = 0; i < node_output(node, 0)->fact.shape.rank; i++) {
        if (i != axis) {
            taken[count++] = follow_target(search, node, i);
        }
    }
    return symbolic_quotient(given, rank, taken, count);
}

static const SymbolicRules reshape_rules = {.nonempty_size = reshape_nonempty_size};

static Status reshape_prepare(Setup *setup) {
    Reshape *op = setup->op;
    op->shape = node_ints(setup->node, "shape");
    op->allows_zero = node_flag(setup->node, "allowzero", false);
    return OK;
}

static Status reshape_reshape(Call *call) {
    const Reshape *op = call->op;
    const Shape *from = &call->in[0]->shape;
    IntList list;
    Shape target;
    TRY(read_ints(call, 1, op->shape, &list));
    REQUIRE(list.is_given, "the new shape is missing");
    TRY(shape_from_dims(&target, list.count, list.values));
    Shape shape = target;
    int wild = UNKNOWN;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.dims[axis] == 0 && !op->allows_zero) {
            REQUIRE(axis < from->rank, "shape %s copies dimension %d, which %s lacks",
                    shape_text(&target).text, axis, shape_text(from).text);
            shape.dims[axis] = from->dims[axis];
        } else if (shape.dims[axis] == -1) {
            REQUIRE(wild == UNKNOWN, "shape %s has more than one -1", shape_text(&target).text);
            wild = axis;
            shape.dims[axis] = 1;
        }
    }
    TRY(shape_check(&shape, call->in[0]->type));
    if (wild != UNKNOWN) {
        REQUIRE(shape_count(&shape) > 0, "the -1 in %s could be any size, as %s is empty",
                shape_text(&target).text, shape_text(&shape).text);
        shape.dims[wild] = (int64_t)(shape_count(from) / shape_count(&shape));
    }
    REQUIRE(shape_count(&shape) == shape_count(from), "cannot reshape %s to %s",
            shape_text(from).text, shape_text(&target).text);
    return set_output_view(call, 0, &shape, 0);
}

// ---- Flatten ----

static Status flatten_shape(const Shape *from, int64_t axis, Shape *shape) {
    int split = from->rank;
    if (axis != from->rank) {
        TRY(resolve_axis(axis, from->rank, &split));
    }
    Fact rows = {.shape = *from};
    Fact columns = {0};
    rows.shape.rank = split;
    TRY(shape_from_dims(&columns.shape, from->rank - split, from->dims + split));
    *shape = *SHAPE(known_count(&rows), known_count(&columns));
    return OK;
}

static void flatten_infer(Node *node) {
    const Shape *from = &input_fact(node, 0)->shape;
    Shape shape = *SHAPE(UNKNOWN, UNKNOWN);
    infer_same_type(node);
    if (from->rank == UNKNOWN || flatten_shape(from, node_int(node, "axis", 1), &shape) == OK) {
        infer_shape(node, 0, &shape);
    }
}

static Status flatten_prepare(Setup *setup) {
    *(int64_t *)setup->op = node_int(setup->node, "axis", 1);
    return OK;
}

static Status flatten_reshape(Call *call) {
    Shape shape;
    TRY(flatten_shape(&call->in[0]->shape, *(const int64_t *)call->op, &shape));
    return set_output_view(call, 0, &shape, 0);
}

// ---- Squeeze and Unsqueeze. Their shape rules also take dimensions that are UNKNOWN. ----

enum { SQUEEZE, UNSQUEEZE };

static Status squeeze_shape(const Shape *from, const IntList *axes, Shape *shape) {
    uint32_t removed = 0;
    TRY(resolve_axes(axes, from->rank, &removed));
    shape->rank = 0;
    for (int axis = 0; axis < from->rank; axis++) {
        int64_t dim = from->dims[axis];
        if (removed & 1U << axis) {
            REQUIRE(dim == 1 || dim == UNKNOWN, "cannot squeeze axis %d of %s, which is not 1",
                    axis, shape_text(from).text);
        } else if (axes->count > 0 || dim != 1) {
            shape->dims[shape->rank++] = dim;
        }
    }
    return OK;
}

static Status unsqueeze_shape(const Shape *from, const IntList *axes, Shape *shape) {
    uint32_t added = 0;
    REQUIRE(axes->is_given, "the axes are missing");
    shape->rank = from->rank + axes->count;
    TRY(check_rank_limit(shape->rank));
    TRY(resolve_axes(axes, shape->rank, &added));
    for (int axis = 0, next = 0; axis < shape->rank; axis++) {
        shape->dims[axis] = added & 1U << axis ? 1 : from->dims[next++];
    }
    return OK;
}

static Status change_unit_axes(int variant, const Shape *from, const IntList *axes, Shape *shape) {
    return variant == SQUEEZE ? squeeze_shape(from, axes, shape)
                              : unsqueeze_shape(from, axes, shape);
}

static void unit_axes_infer(Node *node) {
    const Fact *input = input_fact(node, 0);
    int variant = node->op->variant;
    IntList axes;
    Shape shape;
    infer_same_type(node);
    if (input->shape.rank == UNKNOWN || !known_ints(node, 1, "axes", &axes)) {
        return;
    }
    // With no axes, Squeeze removes whichever dimensions turn out to be 1.
    bool is_certain = variant == UNSQUEEZE || axes.count > 0 || known_count(input) != UNKNOWN;
    if (is_certain && change_unit_axes(variant, &input->shape, &axes, &shape) == OK) {
        infer_shape(node, 0, &shape);
    }
}

static Status unit_axes_prepare(Setup *setup) {
    *(Ints *)setup->op = node_ints(setup->node, "axes");
    return OK;
}

static Status unit_axes_reshape(Call *call) {
    IntList axes;
    Shape shape;
    TRY(read_ints(call, 1, *(const Ints *)call->op, &axes));
    TRY(change_unit_axes(call_variant(call), &call->in[0]->shape, &axes, &shape));
    return set_output_view(call, 0, &shape, 0);
}

#define UNIT_AXES(operator_id, which) \
    {.id = (operator_id),             \
     .inputs = {1, 2},                \
     .variant = (which),              \
     .flags = OP_VIEW | OP_PICKS,     \
     .shape_inputs = INPUT(1),        \
     .op_size = sizeof(Ints),         \
     .infer = unit_axes_infer,        \
     .prepare = unit_axes_prepare,    \
     .reshape = unit_axes_reshape}

const Operator shape_operators[] = {
    {.id = ONNX_Shape,
     .inputs = {1, 1},
     .flags = OP_READS_SHAPE,
     .op_size = sizeof(ShapeRange),
     .infer = shape_infer,
     .symbolic = &shape_rules,
     .prepare = shape_prepare,
     .reshape = shape_reshape,
     .run = shape_run},
    {.id = ONNX_Size,
     .inputs = {1, 1},
     .flags = OP_READS_SHAPE,
     .infer = size_infer,
     .reshape = size_reshape,
     .run = size_run},
    {.id = ONNX_Identity, .inputs = {1, 1}, .expand = identity_expand},
    {.id = ONNX_Reshape,
     .inputs = {1, 2},
     .flags = OP_VIEW | OP_PICKS,
     .shape_inputs = INPUT(1),
     .op_size = sizeof(Reshape),
     .infer = reshape_infer,
     .symbolic = &reshape_rules,
     .prepare = reshape_prepare,
     .reshape = reshape_reshape},
    {.id = ONNX_Flatten,
     .inputs = {1, 1},
     .flags = OP_VIEW | OP_PICKS,
     .op_size = sizeof(int64_t),
     .infer = flatten_infer,
     .prepare = flatten_prepare,
     .reshape = flatten_reshape},
    UNIT_AXES(ONNX_Squeeze, SQUEEZE),
    UNIT_AXES(ONNX_Unsqueeze, UNSQUEEZE),
    {0},
};
