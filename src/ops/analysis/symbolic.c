#include "ops/analysis/symbolic.h"

// Far more than exporters need, and few enough that inference stays linear in the graph's size.
enum { MOST_STEPS = 64 };

static const Symbolic unresolved = {0};

static Symbolic known(int64_t number) {
    return (Symbolic){.is_known = true, .number = number};
}

bool symbolic_equal(Symbolic a, Symbolic b) {
    if (a.is_known || b.is_known) {
        return a.is_known && b.is_known && a.number == b.number;
    }
    return a.source && a.source == b.source && a.axis == b.axis;
}

// ---- Dimensions ----

// The one input of a broadcasting node that can be other than 1 along the output's axis.
static Symbolic broadcast_origin(const Node *node, int rank, int axis) {
    Symbolic origin = unresolved;
    for (int i = 0; i < node->input_count; i++) {
        const Value *input = node_input(node, i);
        if (!input || input->fact.is_lone) {
            continue;
        }
        int own_axis = axis - (rank - input->fact.shape.rank);
        if (input->fact.shape.rank == UNKNOWN) {
            return unresolved;
        }
        if (own_axis >= 0 && input->fact.shape.dims[own_axis] != 1) {
            if (origin.source) {
                return unresolved;
            }
            origin = (Symbolic){.source = input, .axis = own_axis};
        }
    }
    return origin;
}

// The dimension of an input that a dimension of the node's output is a copy of.
static Symbolic dimension_origin(Node *node, int rank, int axis) {
    if (node->op->infer == infer_broadcast) {
        return broadcast_origin(node, rank, axis);
    }
    if (input_fact(node, 0)->shape.rank != rank) {
        return unresolved;
    }
    int order[MAX_RANK];
    if (node_is(node, ONNX_Transpose) && transpose_order(node, rank, order)) {
        return (Symbolic){.source = node_input(node, 0), .axis = order[axis]};
    }
    bool is_row =
        node_is(node, ONNX_MatMul) && input_fact(node, 1)->shape.rank == 2 && axis < rank - 1;
    if (is_row || node->op->infer == infer_same_shape || node_is(node, ONNX_Cast)) {
        return (Symbolic){.source = node_input(node, 0), .axis = axis};
    }
    return unresolved;
}

Symbolic symbolic_dimension(const Value *value, int axis) {
    Symbolic dimension = {.source = value, .axis = axis};
    for (int step = 0; step < MOST_STEPS; step++) {
        const Value *source = dimension.source;
        if (source->fact.shape.dims[dimension.axis] != UNKNOWN) {
            return known(source->fact.shape.dims[dimension.axis]);
        }
        if (source->role != VALUE_RESULT || source->index != 0 || !source->producer->op) {
            break;
        }
        Symbolic origin =
            dimension_origin(source->producer, source->fact.shape.rank, dimension.axis);
        if (!origin.source) {
            break;
        }
        dimension = origin;
    }
    return dimension;
}

// ---- Elements ----

static Symbolic follow(const Value *value, int64_t index, int *steps);

static Symbolic read_element(const Constant *constant, int64_t index) {
    int64_t number = 0;
    bool is_read = constant && index < (int64_t)tensor_count(&constant->tensor) &&
                   constant_read_as(constant, (size_t)index, 1, WEFT_INT64, &number) == OK;
    return is_read ? known(number) : unresolved;
}

static Symbolic follow_concat(const Node *node, int64_t index, int *steps) {
    for (int i = 0; i < node->input_count && --*steps > 0; i++) {
        const Fact *fact = input_fact(node, i);
        int64_t count = known_count(fact);
        if (fact->shape.rank != 1 || count == UNKNOWN) {
            break;
        }
        if (index < count) {
            return follow(node_input(node, i), index, steps);
        }
        index -= count;
    }
    return unresolved;
}

// Gather and Slice, from a list.
static Symbolic follow_selection(Node *node, int64_t index, int *steps) {
    int64_t length = known_count(input_fact(node, 0));
    if (input_fact(node, 0)->shape.rank != 1 || length == UNKNOWN) {
        return unresolved;
    }
    if (node_is(node, ONNX_Gather)) {
        Symbolic position = follow(node_input(node, 1), index, steps);
        int64_t from = position.number < 0 ? position.number + length : position.number;
        return position.is_known ? follow(node_input(node, 0), from, steps) : unresolved;
    }
    IntList starts;
    IntList strides;
    if (!known_ints(node, 1, "starts", &starts) || !known_ints(node, 4, "steps", &strides) ||
        starts.count != 1) {
        return unresolved;
    }
    int64_t step = strides.count > 0 ? strides.values[0] : 1;
    if (step != 1 && step != -1) {
        return unresolved;
    }
    int64_t start = slice_span(length, starts.values[0], 0, step).start;
    return follow(node_input(node, 0), start + index * step, steps);
}

// The element of an input that broadcasts to element `index` of the output.
static Symbolic follow_operand(const Node *node, int input, int64_t index, int *steps) {
    int64_t count = known_count(input_fact(node, input));
    if (count == 1) {
        return follow(node_input(node, input), 0, steps);
    }
    bool is_whole = count != UNKNOWN && count == known_count(&node_output(node, 0)->fact);
    return is_whole ? follow(node_input(node, input), index, steps) : unresolved;
}

static bool is_small(Symbolic element) {
    return element.is_known && element.number >= -INT32_MAX && element.number <= INT32_MAX;
}

static Symbolic follow_arithmetic(const Node *node, int64_t index, int *steps) {
    Symbolic a = follow_operand(node, 0, index, steps);
    Symbolic b = follow_operand(node, 1, index, steps);
    if (node_is(node, ONNX_Equal)) {
        // PyTorch compares the dimensions of an `expand` with -1.
        bool is_settled = b.is_known && (a.is_known || (a.source && b.number < 0));
        return is_settled ? known(symbolic_equal(a, b)) : unresolved;
    }
    if (!is_small(a) || !is_small(b)) {
        return unresolved;
    }
    Symbolic result = unresolved;
    if (node_is(node, ONNX_Add)) {
        result = known(a.number + b.number);
    } else if (node_is(node, ONNX_Sub)) {
        result = known(a.number - b.number);
    } else if (node_is(node, ONNX_Mul)) {
        result = known(a.number * b.number);
    } else if (node_is(node, ONNX_Div) && b.number != 0) {
        result = known(a.number / b.number);
    }
    return is_small(result) ? result : unresolved;
}

static Symbolic follow_node(Node *node, int64_t index, int *steps) {
    const Value *first = node_input(node, 0);
    if (node->op->flags & OP_VIEW) {
        return follow(first, index, steps);
    }
    if (node_is(node, ONNX_Shape) && first->fact.shape.rank != UNKNOWN) {
        Span span = shape_node_span(node, first->fact.shape.rank);
        return index < span.count ? symbolic_dimension(first, (int)(span.start + index))
                                  : unresolved;
    }
    if (node_is(node, ONNX_Cast) && node_output(node, 0)->fact.type != WEFT_BOOL) {
        Symbolic element = follow(first, index, steps);
        return element.source || is_small(element) ? element : unresolved;
    }
    if (node_is(node, ONNX_Concat)) {
        return follow_concat(node, index, steps);
    }
    if (node_is(node, ONNX_Gather) || node_is(node, ONNX_Slice)) {
        return follow_selection(node, index, steps);
    }
    if (node_is(node, ONNX_ConstantOfShape)) {
        return read_element(node_tensor(node, "value"), 0);
    }
    if (node_is(node, ONNX_Where)) {
        Symbolic condition = follow_operand(node, 0, index, steps);
        return condition.is_known ? follow_operand(node, condition.number ? 1 : 2, index, steps)
                                  : unresolved;
    }
    bool is_binary = node->op->layout == LAYOUT_ELEMENTWISE && node->input_count == 2;
    return is_binary ? follow_arithmetic(node, index, steps) : unresolved;
}

static Symbolic follow(const Value *value, int64_t index, int *steps) {
    if (!value || index < 0 || index > MAX_ELEMENTS || --*steps <= 0 || value->fact.is_lone ||
        !dtype_in(value->fact.type, T_INDEX | T_BOOL)) {
        return unresolved;
    }
    if (value->role == VALUE_CONSTANT) {
        return read_element(value->constant, index);
    }
    bool is_computed = value->role == VALUE_RESULT && value->index == 0 && value->producer->op;
    return is_computed ? follow_node(value->producer, index, steps) : unresolved;
}

Symbolic symbolic_element(const Value *value, int64_t index) {
    int steps = MOST_STEPS;
    return follow(value, index, &steps);
}

bool symbolic_shape(const Value *value, Shape *shape) {
    int64_t rank = value ? known_count(&value->fact) : UNKNOWN;
    if (rank == UNKNOWN || rank > MAX_RANK) {
        return false;
    }
    shape->rank = (int)rank;
    for (int axis = 0; axis < rank; axis++) {
        Symbolic dim = symbolic_element(value, axis);
        shape->dims[axis] = is_small(dim) && dim.number >= 0 ? dim.number : UNKNOWN;
    }
    return true;
}
