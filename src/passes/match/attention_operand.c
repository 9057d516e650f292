#include "passes/match/attention_operand.h"

#include <math.h>

#include "passes/match/affine.h"
#include "passes/match/transposes.h"

// More than any exporter puts between a projection and its product.
enum { LONGEST_PATH = 16 };

typedef struct {
    Operand operand;
    Symbolic stack[2]; // The batches and heads that attention has to see.
    bool has_stack;
    bool is_usable; // Whether the operand is stacked that way.
} Path;

Symbolic padded_dimension(const Value *value, int axis) {
    int own_axis = axis - (HEADS_RANK - value->fact.shape.rank);
    return own_axis < 0 ? known_number(1) : nonempty_dimension(value, own_axis);
}

bool has_dimensions(const Value *value, int first, const Symbolic *dimensions) {
    return symbolic_equal(padded_dimension(value, first), dimensions[0]) &&
           symbolic_equal(padded_dimension(value, first + 1), dimensions[1]);
}

Value *unscaled(const Value *value, double *scale) {
    Affine affine;
    if (value->fact.type != WEFT_FLOAT32 || !match_affine(value->producer, &affine) ||
        affine.shift != 0 || !isnormal((float)(*scale * affine.scale))) {
        return NULL;
    }
    *scale *= affine.scale;
    return affine.input;
}

static Value *untransposed(Operand *operand) {
    int order[MAX_RANK];
    const Node *transpose = transpose_of(operand->value, order);
    int padding = HEADS_RANK - operand->value->fact.shape.rank;
    if (!transpose) {
        return NULL;
    }
    for (int i = 0; i < HEADS_RANK; i++) {
        int axis = operand->axes[i];
        operand->axes[i] = axis < padding ? axis : order[axis - padding] + padding;
    }
    return node_input(transpose, 0);
}

static Value *unwidened(const Value *value) {
    const Node *cast = producer_of(value, ONNX_Cast);
    bool widens = cast && value->fact.type == WEFT_FLOAT32 &&
                  dtype_in(input_fact(cast, 0)->type, T_F16 | T_BF16);
    return widens ? node_input(cast, 0) : NULL;
}

// A Reshape that keeps the last two axes gives the same matrices in the same order.
static Value *unstacked(Path *path, const Node *reshape) {
    const Value *value = path->operand.value;
    Value *source = node_input(reshape, 0);
    int rank = source->fact.shape.rank;
    if (rank < 2 || rank > HEADS_RANK ||
        !has_dimensions(source, 2,
                        (Symbolic[]){padded_dimension(value, 2), padded_dimension(value, 3)})) {
        return NULL;
    }
    for (int i = 0; i < 2 && !path->has_stack; i++) {
        path->stack[i] = padded_dimension(value, i);
    }
    path->has_stack = true;
    path->is_usable = has_dimensions(source, 0, path->stack);
    return source;
}

// Matches [batch, head, 1, position, feature], expanded along its third axis and then reshaped to
// join that with the heads.
static Value *unrepeated(Operand *operand, const Node *reshape) {
    const Value *joined = operand->value;
    const Node *expand = producer_of(node_input(reshape, 0), ONNX_Expand);
    Node *unsqueeze = expand ? producer_of(node_input(expand, 0), ONNX_Unsqueeze) : NULL;
    IntList axes;
    if (!unsqueeze || !known_ints(unsqueeze, 1, "axes", &axes) || axes.count != 1 ||
        (axes.values[0] != 2 && axes.values[0] != -3) || joined->fact.shape.rank != HEADS_RANK ||
        input_fact(unsqueeze, 0)->shape.rank != HEADS_RANK ||
        known_count(input_fact(expand, 1)) != HEADS_RANK + 1) {
        return NULL;
    }
    Value *source = node_input(unsqueeze, 0);
    Symbolic target[HEADS_RANK + 1];
    for (int i = 0; i <= HEADS_RANK; i++) {
        target[i] = nonempty_element(node_input(expand, 1), i);
        if (i != 2 && known_size(target[i]) == 1) {
            target[i] = nonempty_dimension(source, i - (i > 2));
        }
    }
    Symbolic batches = nonempty_dimension(joined, BATCH_AXIS);
    int64_t heads = known_size(nonempty_dimension(source, HEAD_AXIS));
    int64_t repeats = known_size(target[2]);
    bool keeps_batches = symbolic_equal(batches, target[0]) ||
                         symbolic_equal(batches, nonempty_dimension(node_output(expand, 0), 0));
    if (!keeps_batches || heads < 1 || heads > MAX_ELEMENTS || repeats < 2 ||
        repeats > MAX_ELEMENTS || known_size(target[1]) != heads ||
        known_size(nonempty_dimension(joined, HEAD_AXIS)) != heads * repeats ||
        !symbolic_equal(target[3], nonempty_dimension(source, POSITION_AXIS)) ||
        !symbolic_equal(target[4], nonempty_dimension(source, FEATURE_AXIS)) ||
        !symbolic_equal(target[4], nonempty_dimension(joined, FEATURE_AXIS))) {
        return NULL;
    }
    operand->repeats = repeats;
    if (!symbolic_equal(target[0], nonempty_dimension(source, BATCH_AXIS))) {
        operand->stretch = node_input(expand, 1);
    }
    return source;
}

static Value *step_back(Path *path, const OperandRules *rules) {
    Operand *operand = &path->operand;
    const Node *reshape = producer_of(operand->value, ONNX_Reshape);
    if (!reshape) {
        Value *source = rules->takes_scale ? unscaled(operand->value, &operand->scale) : NULL;
        source = source || !rules->takes_narrow ? source : unwidened(operand->value);
        return source ? source : untransposed(operand);
    }
    if (operand->axes[BATCH_AXIS] != BATCH_AXIS || operand->axes[HEAD_AXIS] != HEAD_AXIS ||
        operand->repeats > 1) {
        return NULL;
    }
    bool may_repeat =
        rules->takes_repeats && path->is_usable && operand->axes[FEATURE_AXIS] == FEATURE_AXIS;
    Value *source = may_repeat ? unrepeated(operand, reshape) : NULL;
    return source ? source : unstacked(path, reshape);
}

bool follow_operand(Operand *operand, const OperandRules *rules) {
    Path path = {.operand = *operand, .has_stack = rules->stack, .is_usable = !rules->stack};
    for (int i = 0; i < 2 && rules->stack; i++) {
        path.stack[i] = rules->stack[i];
    }
    bool is_found = false;
    for (int step = 0; step < LONGEST_PATH && path.operand.value; step++) {
        int rank = path.operand.value->fact.shape.rank;
        if (rank < 2 || rank > HEADS_RANK) {
            break;
        }
        if (path.is_usable && path.operand.axes[FEATURE_AXIS] == FEATURE_AXIS) {
            *operand = path.operand;
            is_found = true;
        }
        path.operand.value = step_back(&path, rules);
    }
    return is_found;
}
