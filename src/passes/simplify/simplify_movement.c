// Removes movement that changes nothing, shortens chains of Transposes and of reshapes, and frees
// a Reshape from the arithmetic that computes its shape where a constant says the same.
#include <string.h>

#include "ops/analysis/symbolic.h"
#include "passes/match/transposes.h"

// Chains are shortened as they are met, so one that is still longer is not worth following.
enum { LONGEST_CHAIN = 8 };

static bool all_equal(const IntList *list, int64_t value) {
    for (int i = 0; i < list->count; i++) {
        if (list->values[i] != value) {
            return false;
        }
    }
    return true;
}

// ---- Nodes that copy their input. A rule holds only for inputs that the node would accept. ----

static bool slice_keeps_all(Node *node, const Shape *shape) {
    IntList starts;
    IntList ends;
    IntList axes;
    IntList steps;
    if (!known_ints(node, 1, "starts", &starts) || !known_ints(node, 2, "ends", &ends) ||
        !known_ints(node, 3, "axes", &axes) || !known_ints(node, 4, "steps", &steps) ||
        !starts.is_given || ends.count != starts.count || !all_equal(&starts, 0) ||
        (axes.is_given && axes.count != starts.count) ||
        (steps.is_given && steps.count != starts.count) || !all_equal(&steps, 1)) {
        return false;
    }
    uint32_t seen = 0;
    for (int i = 0; i < ends.count; i++) {
        int axis = 0;
        if (resolve_axis(axes.is_given ? axes.values[i] : i, shape->rank, &axis) != OK ||
            seen & 1U << axis ||
            ends.values[i] < (shape->dims[axis] == UNKNOWN ? MAX_ELEMENTS : shape->dims[axis])) {
            return false;
        }
        seen |= 1U << axis;
    }
    return true;
}

static bool expand_keeps_shape(Node *node, const Shape *shape) {
    int64_t rank = known_count(input_fact(node, 1));
    if (rank == UNKNOWN || rank > shape->rank) {
        return false;
    }
    for (int i = 0; i < rank; i++) {
        Symbolic wanted = symbolic_element(node_input(node, 1), i);
        Symbolic own = symbolic_dimension(node_input(node, 0), shape->rank - (int)rank + i);
        if (!(wanted.is_known && wanted.number == 1) && !symbolic_equal(wanted, own)) {
            return false;
        }
    }
    return true;
}

static bool copies_input(Node *node) {
    const Fact *input = input_fact(node, 0);
    int rank = input->shape.rank;
    IntList list;
    int axis = 0;
    if (rank == UNKNOWN) {
        return false;
    }
    if (node_is(node, ONNX_Slice)) {
        return slice_keeps_all(node, &input->shape);
    }
    if (node_is(node, ONNX_Expand)) {
        return expand_keeps_shape(node, &input->shape);
    }
    if (node_is(node, ONNX_Tile)) {
        return known_ints(node, 1, "repeats", &list) && list.count == rank && all_equal(&list, 1);
    }
    if (node_is(node, ONNX_Pad)) {
        return !node_input(node, 3) && known_ints(node, 1, "pads", &list) &&
               list.count == 2 * rank && all_equal(&list, 0);
    }
    return node_is(node, ONNX_Concat) && node->input_count == 1 && node_has(node, "axis") &&
           resolve_axis(node_int(node, "axis", 0), rank, &axis) == OK;
}

// ---- Reshapes ----

static Node *reshaper_of(const Value *value) {
    Node *producer = value->role == VALUE_RESULT ? value->producer : NULL;
    return producer && (producer->op->flags & OP_VIEW) ? producer : NULL;
}

// Whether a shape, with -1 for UNKNOWN, is enough for Reshape whatever the input's shape.
static bool is_reshape_target(const Shape *shape) {
    int unknown = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] == 0) {
            return false;
        }
        unknown += shape->dims[axis] == UNKNOWN;
    }
    return shape->rank != UNKNOWN && unknown <= 1;
}

// Squeeze and Unsqueeze both count axes in the higher rank, so equal lists cancel.
static Value *cancel_unit_axes(Node *node) {
    bool squeezes = node_is(node, ONNX_Squeeze);
    Node *before = producer_of(node_input(node, 0), squeezes ? ONNX_Unsqueeze : ONNX_Squeeze);
    IntList axes;
    IntList earlier;
    bool cancels = before && (squeezes || node_is(node, ONNX_Unsqueeze)) &&
                   known_ints(node, 1, "axes", &axes) && known_ints(before, 1, "axes", &earlier) &&
                   axes.count > 0 && axes.count == earlier.count &&
                   memcmp(axes.values, earlier.values, (size_t)axes.count * sizeof(int64_t)) == 0;
    return cancels ? node_input(before, 0) : NULL;
}

static Value *merge_reshapes(Builder *builder, Node *node) {
    const Shape *shape = &node_output(node, 0)->fact.shape;
    // A shape that arrives with a run must still be checked by that run.
    if (!is_reshape_target(shape) || (node_input(node, 1) && !node_constant(node, 1))) {
        return cancel_unit_axes(node);
    }
    Value *source = node_input(node, 0);
    for (int step = 0; step < LONGEST_CHAIN && !shape_equal(&source->fact.shape, shape); step++) {
        Node *before = reshaper_of(source);
        if (!before || (node_input(before, 1) && !node_constant(before, 1))) {
            break;
        }
        source = node_input(before, 0);
    }
    if (shape_equal(&source->fact.shape, shape)) {
        return source;
    }
    if (source == node_input(node, 0)) {
        return NULL;
    }
    return EMIT(builder, ONNX_Reshape, source,
                emit_ints(builder, shape->dims, (size_t)shape->rank));
}

// Each dimension must be known, or be the input's own at the same axis, which a 0 stands for.
static Value *fix_reshape_target(Builder *builder, Node *node) {
    Value *input = node_input(node, 0);
    const Fact *target = input_fact(node, 1);
    int64_t rank = known_count(target);
    int64_t dims[MAX_RANK];
    if (target->shape.rank != 1 || rank == UNKNOWN || rank > MAX_RANK) {
        return NULL;
    }
    for (int axis = 0; axis < rank; axis++) {
        Symbolic dim = symbolic_element(node_input(node, 1), axis);
        if (dim.is_known && (dim.number != 0 || !node_flag(node, "allowzero", false))) {
            dims[axis] = dim.number;
        } else if (axis < input->fact.shape.rank &&
                   symbolic_equal(dim, symbolic_dimension(input, axis))) {
            dims[axis] = 0;
        } else {
            return NULL;
        }
    }
    return EMIT(builder, ONNX_Reshape, input, emit_ints(builder, dims, (size_t)rank));
}

// ---- Tables ----

// A table that is too large to convert at load would otherwise be converted whole on every run.
static Value *gather_before_cast(Builder *builder, Node *node) {
    Node *cast = producer_of(node_input(node, 0), ONNX_Cast);
    if (!cast || !node_constant(cast, 0)) {
        return NULL;
    }
    with_attributes_of(builder, node);
    Value *rows = EMIT(builder, ONNX_Gather, node_input(cast, 0), node_input(node, 1));
    with_attributes_of(builder, cast);
    return EMIT(builder, ONNX_Cast, rows);
}

static Value *simplify(Builder *builder, Node *node) {
    if (node_is(node, ONNX_Transpose)) {
        return emit_merged_transpose(builder, node);
    }
    if (node_is(node, ONNX_Gather)) {
        return gather_before_cast(builder, node);
    }
    if (node_is(node, ONNX_Reshape) && !node_constant(node, 1)) {
        return fix_reshape_target(builder, node);
    }
    if (node->op->flags & OP_VIEW) {
        return merge_reshapes(builder, node);
    }
    return copies_input(node) ? node_input(node, 0) : NULL;
}

Status simplify_movement(Graph *graph) {
    FOR_EACH_NODE (node, graph) {
        Builder builder = builder_before(node);
        replace_output(&builder, node, 0, simplify(&builder, node));
        TRY(builder.status);
    }
    return OK;
}
