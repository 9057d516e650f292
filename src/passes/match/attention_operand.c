#include "passes/match/attention_operand.h"

#include <math.h>

#include "ops/analysis/symbolic.h"
#include "passes/match/affine.h"
#include "passes/match/transposes.h"

// More than any exporter puts between a projection and its product.
enum { LONGEST_PATH = 16 };

typedef struct {
    Operand operand;
    Extent stack[2]; // The batches and heads that attention has to see.
    bool has_stack;
    bool is_usable; // Whether the operand is stacked that way.
} Path;

Extent padded_extent(const Value *value, int axis) {
    return dimension_extent(value, axis - (HEADS_RANK - value->fact.shape.rank));
}

bool has_extents(const Value *value, int first, const Extent *extents) {
    return extents_equal(padded_extent(value, first), extents[0]) &&
           extents_equal(padded_extent(value, first + 1), extents[1]);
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
        !has_extents(source, 2, (Extent[]){padded_extent(value, 2), padded_extent(value, 3)})) {
        return NULL;
    }
    for (int i = 0; i < 2 && !path->has_stack; i++) {
        path->stack[i] = padded_extent(value, i);
    }
    path->has_stack = true;
    path->is_usable = has_extents(source, 0, path->stack);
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
    Extent target[HEADS_RANK + 1];
    for (int i = 0; i <= HEADS_RANK; i++) {
        target[i] = element_extent(node_input(expand, 1), i);
        if (i != 2 && extent_number(target[i]) == 1) {
            target[i] = dimension_extent(source, i - (i > 2));
        }
    }
    Extent batches = dimension_extent(joined, BATCH_AXIS);
    int64_t heads = extent_number(dimension_extent(source, HEAD_AXIS));
    int64_t repeats = extent_number(target[2]);
    bool keeps_batches = extents_equal(batches, target[0]) ||
                         extents_equal(batches, dimension_extent(node_output(expand, 0), 0));
    if (!keeps_batches || heads < 1 || heads > MAX_ELEMENTS || repeats < 2 ||
        repeats > MAX_ELEMENTS || extent_number(target[1]) != heads ||
        extent_number(dimension_extent(joined, HEAD_AXIS)) != heads * repeats ||
        !extents_equal(target[3], dimension_extent(source, POSITION_AXIS)) ||
        !extents_equal(target[4], dimension_extent(source, FEATURE_AXIS)) ||
        !extents_equal(target[4], dimension_extent(joined, FEATURE_AXIS))) {
        return NULL;
    }
    operand->repeats = repeats;
    if (!extents_equal(target[0], dimension_extent(source, BATCH_AXIS))) {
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
