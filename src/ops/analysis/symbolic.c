#include "ops/analysis/symbolic.h"

// Far more than exporters need, and few enough that loading stays linear in the graph's size and
// needs little stack. Only a pattern that has nearly matched asks about tensors that are not empty.
enum { MOST_STEPS = 64, MOST_NONEMPTY_STEPS = 4096, MOST_DEPTH = 128 };

struct Search {
    bool assumes_nonempty;
    int steps; // That are left.
    int depth;
};

// ---- Arithmetic ----

bool symbolic_equal(Symbolic a, Symbolic b) {
    return (a.is_known ? b.is_known : a.source && a.source == b.source && a.axis == b.axis) &&
           a.number == b.number;
}

int64_t known_size(Symbolic size) {
    return size.is_known && size.number >= 0 ? size.number : UNKNOWN;
}

bool is_small_number(Symbolic element) {
    return element.is_known && element.number >= -INT32_MAX && element.number <= INT32_MAX;
}

bool is_dimension(Symbolic element) {
    return element.source && element.axis >= 0 && element.number == 1;
}

static Symbolic symbol(const Value *source, int axis) {
    return (Symbolic){.number = 1, .source = source, .axis = (int16_t)axis};
}

static bool is_factor(int64_t number) {
    return number > 0 && number <= MAX_ELEMENTS;
}

static Symbolic multiply(Symbolic a, Symbolic b) {
    if (!is_factor(a.number) || !is_factor(b.number) || (a.source && b.source)) {
        return unresolved();
    }
    Symbolic product = a.source ? a : b;
    product.number = a.number * b.number;
    return product;
}

Symbolic symbolic_multiple(const Search *search, Symbolic a, Symbolic b) {
    return search->assumes_nonempty ? multiply(a, b) : unresolved();
}

// Takes the symbol of `divisor` out of one of the sizes.
static bool cancel_symbol(Symbolic *sizes, int count, const Symbolic *divisor) {
    for (int i = 0; i < count; i++) {
        if (sizes[i].source == divisor->source && sizes[i].axis == divisor->axis) {
            sizes[i] = known_number(sizes[i].number);
            return true;
        }
    }
    return false;
}

Symbolic symbolic_quotient(Symbolic *sizes, int count, const Symbolic *divisors,
                           int divisor_count) {
    for (int i = 0; i < divisor_count; i++) {
        if (divisors[i].source && !cancel_symbol(sizes, count, &divisors[i])) {
            return unresolved();
        }
    }
    Symbolic rest = known_number(1);
    for (int i = 0; i < count; i++) {
        rest = multiply(rest, sizes[i]);
    }
    for (int i = 0; i < divisor_count; i++) {
        if (!is_factor(divisors[i].number) || rest.number % divisors[i].number != 0) {
            return unresolved();
        }
        rest.number /= divisors[i].number;
    }
    return is_factor(rest.number) ? rest : unresolved();
}

// ---- Rules that many operators share ----

Symbolic same_axis_origin(Node *node, int axis) {
    const Value *input = node_input(node, 0);
    bool has_rank = input->fact.shape.rank == node_output(node, 0)->fact.shape.rank;
    return has_rank ? symbol(input, axis) : unresolved();
}

// The one input that can be other than 1 along the output's axis.
static Symbolic broadcast_origin(Node *node, int axis) {
    int rank = node_output(node, 0)->fact.shape.rank;
    Symbolic origin = unresolved();
    for (int i = 0; i < node->input_count; i++) {
        const Value *input = node_input(node, i);
        if (!input || input->fact.is_lone) {
            continue;
        }
        int own_axis = axis - (rank - input->fact.shape.rank);
        if (input->fact.shape.rank == UNKNOWN) {
            return unresolved();
        }
        if (own_axis >= 0 && input->fact.shape.dims[own_axis] != 1) {
            if (origin.source) {
                return unresolved();
            }
            origin = symbol(input, own_axis);
        }
    }
    return origin;
}

const SymbolicRules same_shape_rules = {.origin = same_axis_origin};
const SymbolicRules broadcast_rules = {.origin = broadcast_origin};

// ---- The search ----

bool take_step(Search *search) {
    return --search->steps > 0 && search->depth < MOST_DEPTH;
}

// NULL unless the value is output 0 of a node that has an operator.
static Node *maker_of(const Value *value) {
    bool is_computed = value->role == VALUE_RESULT && value->index == 0 && value->producer->op;
    return is_computed ? value->producer : NULL;
}

static const SymbolicRules *rules_of(const Node *node) {
    static const SymbolicRules none = {0};
    return node && node->op->symbolic ? node->op->symbolic : &none;
}

Symbolic symbolic_dimension(const Value *value, int axis) {
    Symbolic dimension = symbol(value, axis);
    for (int step = 0; step < MOST_STEPS; step++) {
        int64_t dim = dimension.source->fact.shape.dims[dimension.axis];
        if (dim != UNKNOWN) {
            return known_number(dim);
        }
        Node *node = maker_of(dimension.source);
        const SymbolicRules *rules = rules_of(node);
        Symbolic origin = rules->origin ? rules->origin(node, dimension.axis) : unresolved();
        if (!origin.source) {
            break;
        }
        dimension = origin;
    }
    return dimension;
}

Symbolic follow_dimension(Search *search, const Value *value, int axis) {
    Symbolic dimension = symbolic_dimension(value, axis);
    Node *node = search->assumes_nonempty && dimension.source ? maker_of(dimension.source) : NULL;
    const SymbolicRules *rules = rules_of(node);
    if (!rules->nonempty_size || !take_step(search)) {
        return dimension;
    }
    search->depth++;
    Symbolic size = rules->nonempty_size(search, node, dimension.axis);
    search->depth--;
    return size.source || known_size(size) != UNKNOWN ? size : dimension;
}

Symbolic constant_element(const Constant *constant, int64_t index) {
    int64_t number = 0;
    bool is_read = constant && index < (int64_t)tensor_count(&constant->tensor) &&
                   constant_read_as(constant, (size_t)index, 1, WEFT_INT64, &number) == OK;
    return is_read ? known_number(number) : unresolved();
}

static Symbolic element_by_rule(Search *search, const Value *value, int64_t index) {
    if (!take_step(search) || value->fact.is_lone ||
        !dtype_in(value->fact.type, T_INDEX | T_BOOL)) {
        return unresolved();
    }
    if (value->role == VALUE_CONSTANT) {
        return constant_element(value->constant, index);
    }
    Node *node = maker_of(value);
    if (node && node->op->flags & OP_VIEW) {
        return follow_element(search, node_input(node, 0), index);
    }
    const SymbolicRules *rules = rules_of(node);
    return rules->element ? rules->element(search, node, index) : unresolved();
}

Symbolic follow_element(Search *search, const Value *value, int64_t index) {
    if (!value || index < 0 || index > MAX_ELEMENTS) {
        return unresolved();
    }
    search->depth++;
    Symbolic element = element_by_rule(search, value, index);
    search->depth--;
    // A single number that cannot be followed is at least equal to itself.
    bool is_symbol = search->assumes_nonempty && !element.is_known && !element.source &&
                     known_count(&value->fact) == 1;
    return is_symbol ? symbol(value, -1) : element;
}

Symbolic symbolic_element(const Value *value, int64_t index) {
    return follow_element(&(Search){.steps = MOST_STEPS}, value, index);
}

Symbolic nonempty_element(const Value *value, int64_t index) {
    Search search = {.assumes_nonempty = true, .steps = MOST_NONEMPTY_STEPS};
    return follow_element(&search, value, index);
}

Symbolic nonempty_dimension(const Value *value, int axis) {
    Search search = {.assumes_nonempty = true, .steps = MOST_NONEMPTY_STEPS};
    return follow_dimension(&search, value, axis);
}

bool symbolic_shape(const Value *value, Shape *shape) {
    int64_t rank = value ? known_count(&value->fact) : UNKNOWN;
    if (rank == UNKNOWN || rank > MAX_RANK) {
        return false;
    }
    shape->rank = (int)rank;
    for (int axis = 0; axis < rank; axis++) {
        Symbolic dim = symbolic_element(value, axis);
        shape->dims[axis] = is_small_number(dim) ? known_size(dim) : UNKNOWN;
    }
    return true;
}
