#include "passes/match/extent.h"

#include "ops/analysis/symbolic.h"

enum { EXTENT_STEPS = 128 };

// Equal to nothing, not even itself.
static const Extent no_extent = {.factor = INT64_MIN};

static Extent follow_dimension(const Value *value, int axis, int *steps);

bool extents_equal(Extent a, Extent b) {
    return a.factor >= 0 && a.factor == b.factor && a.source == b.source && a.axis == b.axis;
}

int64_t extent_number(Extent extent) {
    return extent.source || extent.factor < 0 ? UNKNOWN : extent.factor;
}

static bool is_size(int64_t factor) {
    return factor > 0 && factor <= MAX_ELEMENTS;
}

// The part of a list that holds element `*index`, and the element's index in it.
static const Value *part_with(const Value *list, int *index, int *steps) {
    while (list && list->role == VALUE_RESULT && --*steps > 0) {
        const Node *node = list->producer;
        bool is_join = node_is(node, ONNX_Concat) && list->fact.shape.rank == 1;
        if (!is_join && !(node->op->flags & OP_VIEW)) {
            break;
        }
        int part = 0;
        for (; is_join && part < node->input_count; part++) {
            int64_t count = known_count(input_fact(node, part));
            if (count == UNKNOWN || --*steps <= 0) {
                return NULL;
            }
            if (*index < count) {
                break;
            }
            *index -= (int)count;
        }
        list = node_input(node, part);
    }
    return list;
}

static Extent follow_element(const Value *list, int index, int *steps) {
    Symbolic symbolic = symbolic_element(list, index);
    if (symbolic.is_known) {
        return (Extent){.factor = symbolic.number};
    }
    if (symbolic.source) {
        return follow_dimension(symbolic.source, symbolic.axis, steps);
    }
    const Value *element = part_with(list, &index, steps);
    if (!element || known_count(&element->fact) != 1) {
        return no_extent;
    }
    const Node *product = producer_of(element, ONNX_Mul);
    if (product && --*steps > 0) {
        Extent a = follow_element(node_input(product, 0), 0, steps);
        Extent b = follow_element(node_input(product, 1), 0, steps);
        if (is_size(a.factor) && is_size(b.factor) && !(a.source && b.source)) {
            Extent result = a.source ? a : b;
            result.factor = a.factor * b.factor;
            return result;
        }
    }
    return (Extent){1, element, -1};
}

// A dimension that a Reshape asks for. Its -1 is left as it is.
static Extent follow_target(Node *reshape, int axis, int *steps) {
    Extent extent = follow_element(node_input(reshape, 1), axis, steps);
    if (extent.factor != 0 || node_flag(reshape, "allowzero", false)) {
        return extent;
    }
    bool has_axis = axis < input_fact(reshape, 0)->shape.rank;
    return has_axis ? follow_dimension(node_input(reshape, 0), axis, steps) : no_extent;
}

// Takes the symbol of `divisor` out of one of the parts.
static bool cancel_symbol(Extent *parts, int count, Extent divisor) {
    for (int i = 0; i < count; i++) {
        if (parts[i].source == divisor.source && parts[i].axis == divisor.axis) {
            parts[i].source = NULL;
            return true;
        }
    }
    return false;
}

// What is left for a Reshape's -1, which is at `axis`.
static Extent follow_remainder(Node *reshape, int axis, int *steps) {
    int count = input_fact(reshape, 0)->shape.rank;
    Extent parts[MAX_RANK];
    Extent rest = {.factor = 1};
    for (int i = 0; i < count; i++) {
        parts[i] = follow_dimension(node_input(reshape, 0), i, steps);
        rest.factor *= is_size(parts[i].factor) ? parts[i].factor : 0;
        if (!is_size(rest.factor)) {
            return no_extent;
        }
    }
    for (int i = 0; i < node_output(reshape, 0)->fact.shape.rank; i++) {
        Extent other = i == axis ? (Extent){.factor = 1} : follow_target(reshape, i, steps);
        if (!is_size(other.factor) || rest.factor % other.factor != 0 ||
            (other.source && !cancel_symbol(parts, count, other))) {
            return no_extent;
        }
        rest.factor /= other.factor;
    }
    for (int i = 0; i < count; i++) {
        if (parts[i].source && rest.source) {
            return no_extent;
        }
        rest = parts[i].source ? (Extent){rest.factor, parts[i].source, parts[i].axis} : rest;
    }
    return count == UNKNOWN ? no_extent : rest;
}

static Extent follow_dimension(const Value *value, int axis, int *steps) {
    Symbolic symbolic = symbolic_dimension(value, axis);
    if (symbolic.is_known) {
        return (Extent){.factor = symbolic.number};
    }
    Node *reshape = producer_of(symbolic.source, ONNX_Reshape);
    Extent extent = no_extent;
    if (reshape && --*steps > 0) {
        extent = follow_target(reshape, symbolic.axis, steps);
        extent = extent.factor == -1 ? follow_remainder(reshape, symbolic.axis, steps) : extent;
    }
    return extent.factor >= 0 ? extent : (Extent){1, symbolic.source, symbolic.axis};
}

Extent dimension_extent(const Value *value, int axis) {
    int steps = EXTENT_STEPS;
    return axis < 0 ? (Extent){.factor = 1} : follow_dimension(value, axis, &steps);
}

Extent element_extent(const Value *list, int index) {
    int steps = EXTENT_STEPS;
    return follow_element(list, index, &steps);
}
