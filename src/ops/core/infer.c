#include "ops/core/infer.h"

#include "ops/core/operator.h"

static const Fact nothing_known = {.shape.rank = UNKNOWN};

const Fact *input_fact(const Node *node, int index) {
    const Value *value = node_input(node, index);
    return value ? &value->fact : &nothing_known;
}

void infer_type(Node *node, int output, DType type) {
    Value *value = node_output(node, output);
    if (value) {
        value->fact.type = type;
    }
}

void infer_rank(Node *node, int output, int64_t rank) {
    Value *value = node_output(node, output);
    if (value && rank >= 0 && rank <= MAX_RANK) {
        value->fact.shape.rank = (int)rank;
        for (int axis = 0; axis < rank; axis++) {
            value->fact.shape.dims[axis] = UNKNOWN;
        }
    }
}

void infer_shape(Node *node, int output, const Shape *shape) {
    Value *value = node_output(node, output);
    if (!value || shape->rank < 0 || shape->rank > MAX_RANK) {
        return;
    }
    // No tensor can have a dimension out of this range, and hooks need not fear overflow from one.
    value->fact.shape.rank = shape->rank;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t dim = shape->dims[axis];
        value->fact.shape.dims[axis] = dim >= 0 && dim <= MAX_ELEMENTS ? dim : UNKNOWN;
    }
}

static void infer_lone(Node *node, int output, bool is_lone) {
    Value *value = node_output(node, output);
    if (value) {
        value->fact.is_lone = is_lone;
    }
}

void infer_same_type(Node *node) {
    for (int i = 0; i < node->output_count; i++) {
        infer_type(node, i, input_fact(node, 0)->type);
    }
}

void infer_same_rank(Node *node) {
    infer_same_type(node);
    for (int i = 0; i < node->output_count; i++) {
        infer_rank(node, i, input_fact(node, 0)->shape.rank);
    }
}

void infer_same_shape(Node *node) {
    infer_same_type(node);
    for (int i = 0; i < node->output_count; i++) {
        infer_shape(node, i, &input_fact(node, 0)->shape);
        infer_lone(node, i, input_fact(node, 0)->is_lone);
    }
}

// A known dimension other than 1 decides the result, whatever the other turns out to be.
static int64_t broadcast_dim(int64_t a, int64_t b) {
    return a == 1 || (a == UNKNOWN && b != 1) ? b : a;
}

Shape broadcast_facts(const Shape *a, const Shape *b) {
    Shape shape = {.rank =
                       a->rank == UNKNOWN || b->rank == UNKNOWN ? UNKNOWN : MAX(a->rank, b->rank)};
    for (int back = 1; back <= shape.rank; back++) {
        shape.dims[shape.rank - back] =
            broadcast_dim(back <= a->rank ? a->dims[a->rank - back] : 1,
                          back <= b->rank ? b->dims[b->rank - back] : 1);
    }
    return shape;
}

void infer_broadcast(Node *node) {
    infer_type(node, 0, input_fact(node, 0)->type);
    Shape result = {0};
    bool has_lone = false;
    for (int i = 0; i < node->input_count; i++) {
        const Fact *fact = input_fact(node, i);
        has_lone |= fact->is_lone;
        if (node_input(node, i) && !fact->is_lone) {
            result = broadcast_facts(&result, &fact->shape);
        }
    }
    // Whether a lone element has an axis matters only if no other input has one.
    if (has_lone && result.rank == 0) {
        infer_lone(node, 0, true);
    } else {
        infer_shape(node, 0, &result);
    }
}

bool known_ints(Node *node, int index, const char *attribute, IntList *list) {
    const Value *input = node_input(node, index);
    Constant *constant = node_constant(node, index);
    Ints ints = !input && attribute ? node_ints(node, attribute) : (Ints){0};
    size_t count = constant ? tensor_count(&constant->tensor) : ints.count;
    if (count > COUNT_OF(list->values)) {
        return false;
    }
    // Loading keeps each later look from going back to the file.
    if (input &&
        (!constant || !dtype_in(constant->tensor.type, T_INDEX) || constant_load(constant) != OK)) {
        return false;
    }
    list->count = (int)count;
    list->is_given = input || ints.values;
    for (size_t i = 0; i < count; i++) {
        list->values[i] = constant ? tensor_int(&constant->tensor, i) : ints.values[i];
    }
    return true;
}

bool known_scalar(const Value *value, double *scalar) {
    Constant *constant = value ? value->constant : NULL;
    if (!constant || constant->tensor.type == WEFT_STRING || tensor_count(&constant->tensor) != 1 ||
        constant_load(constant) != OK) {
        return false;
    }
    *scalar = tensor_float(&constant->tensor, 0);
    return true;
}

void node_infer(Node *node) {
    for (int i = 0; i < node->output_count; i++) {
        if (node->outputs[i]) {
            node->outputs[i]->fact = nothing_known;
        }
    }
    if (node->op && node->op->infer) {
        node->op->infer(node);
    }
}
