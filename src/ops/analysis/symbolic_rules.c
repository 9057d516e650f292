// The rules of the shape analysis for single operators.
#include "ops/analysis/symbolic.h"
#include "ops/elementwise/elementwise.h"

// A dimension or a small number is the same in either type of index.
static Symbolic cast_element(Search *search, Node *node, int64_t index) {
    if (node_output(node, 0)->fact.type == WEFT_BOOL) {
        return unresolved();
    }
    Symbolic element = follow_element(search, node_input(node, 0), index);
    return is_dimension(element) || is_small_number(element) ? element : unresolved();
}

static const SymbolicRules cast_rules = {.origin = same_axis_origin, .element = cast_element};

// The element of an input that broadcasts to element `index` of the output.
static Symbolic follow_operand(Search *search, const Node *node, int input, int64_t index) {
    int64_t count = known_count(input_fact(node, input));
    if (count == 1) {
        return follow_element(search, node_input(node, input), 0);
    }
    bool is_whole = count != UNKNOWN && count == known_count(&node_output(node, 0)->fact);
    return is_whole ? follow_element(search, node_input(node, input), index) : unresolved();
}

static Symbolic combine_numbers(BinaryKind kind, int64_t a, int64_t b) {
    switch (kind) {
    case BINARY_ADD:
        return known_number(a + b);
    case BINARY_SUBTRACT:
        return known_number(a - b);
    case BINARY_MULTIPLY:
        return known_number(a * b);
    case BINARY_DIVIDE:
        return b ? known_number(a / b) : unresolved();
    default:
        return unresolved();
    }
}

static Symbolic binary_element(Search *search, Node *node, int64_t index) {
    BinaryKind kind;
    if (!node_binary(node, &kind)) {
        return unresolved();
    }
    Symbolic a = follow_operand(search, node, 0, index);
    Symbolic b = follow_operand(search, node, 1, index);
    if (kind == BINARY_EQUAL) {
        // PyTorch compares the dimensions of an `expand` with -1.
        bool is_settled = b.is_known && (a.is_known || (is_dimension(a) && b.number < 0));
        return is_settled ? known_number(symbolic_equal(a, b)) : unresolved();
    }
    if (!is_small_number(a) || !is_small_number(b)) {
        return kind == BINARY_MULTIPLY ? symbolic_multiple(search, a, b) : unresolved();
    }
    Symbolic result = combine_numbers(kind, a.number, b.number);
    return is_small_number(result) ? result : unresolved();
}

static const SymbolicRules binary_rules = {.element = binary_element};

static Symbolic where_element(Search *search, Node *node, int64_t index) {
    Symbolic condition = follow_operand(search, node, 0, index);
    return condition.is_known ? follow_operand(search, node, condition.number ? 1 : 2, index)
                              : unresolved();
}

static const SymbolicRules where_rules = {.element = where_element};

static Symbolic concat_element(Search *search, Node *node, int64_t index) {
    for (int i = 0; i < node->input_count && take_step(search); i++) {
        int64_t length = known_length(node_input(node, i));
        if (length == UNKNOWN) {
            break;
        }
        if (index < length) {
            return follow_element(search, node_input(node, i), index);
        }
        index -= length;
    }
    return unresolved();
}

static const SymbolicRules concat_rules = {.element = concat_element};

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

static Symbolic slice_element(Search *search, Node *node, int64_t index) {
    int64_t length = known_length(node_input(node, 0));
    IntList starts;
    IntList steps;
    if (length == UNKNOWN || !known_ints(node, 1, "starts", &starts) ||
        !known_ints(node, 4, "steps", &steps) || starts.count != 1) {
        return unresolved();
    }
    int64_t step = steps.count > 0 ? steps.values[0] : 1;
    if (step != 1 && step != -1) {
        return unresolved();
    }
    int64_t start = slice_span(length, starts.values[0], 0, step).start;
    return follow_element(search, node_input(node, 0), start + index * step);
}

static const SymbolicRules slice_rules = {.element = slice_element};

static Symbolic transpose_origin(Node *node, int axis) {
    int order[MAX_RANK];
    bool has_order = transpose_order(node, node_output(node, 0)->fact.shape.rank, order);
    return has_order ? same_axis_origin(node, order[axis]) : unresolved();
}

static const SymbolicRules transpose_rules = {.origin = transpose_origin};

// A product with one matrix keeps every axis but the last.
static Symbolic matmul_origin(Node *node, int axis) {
    bool is_kept =
        input_fact(node, 1)->shape.rank == 2 && axis < input_fact(node, 0)->shape.rank - 1;
    return is_kept ? same_axis_origin(node, axis) : unresolved();
}

static const SymbolicRules matmul_rules = {.origin = matmul_origin};

static Symbolic filled_element(Search *search, Node *node, int64_t index) {
    (void)search;
    (void)index;
    return constant_element(node_tensor(node, "value"), 0);
}

static const SymbolicRules filled_rules = {.element = filled_element};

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

const SymbolicRules *rules_of_node(const Node *node) {
    static const struct {
        OperatorId id;
        const SymbolicRules *rules;
    } table[] = {
        {ONNX_Cast, &cast_rules},     {ONNX_Where, &where_rules},
        {ONNX_Concat, &concat_rules}, {ONNX_Gather, &gather_rules},
        {ONNX_Slice, &slice_rules},   {ONNX_Transpose, &transpose_rules},
        {ONNX_MatMul, &matmul_rules}, {ONNX_ConstantOfShape, &filled_rules},
        {ONNX_Shape, &shape_rules},   {ONNX_Reshape, &reshape_rules},
    };
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        if (node_is(node, table[i].id)) {
            return table[i].rules;
        }
    }
    BinaryKind kind;
    if (node_binary(node, &kind)) {
        return &binary_rules;
    }
    if (node->op->infer == infer_broadcast) {
        return &broadcast_rules;
    }
    return node->op->infer == infer_same_shape ? &same_shape_rules : NULL;
}
