// Finds spelled-out attention, and makes it one operator that never holds the matrix of scores:
//
//     MatMul(Q, K) -> scale -> cap -> masks -> Softmax -> zeros for NaN -> MatMul with V
//
// Only the two products and the Softmax are required, and a product may be an Einsum. Some models
// keep batches and heads on one axis, and part them only to apply a mask and for the result;
// attention then gets them apart.
#include <string.h>

#include "ops/analysis/symbolic.h"
#include "ops/attention/attention.h"
#include "ops/product/contraction.h"
#include "passes/match/affine.h"
#include "passes/match/attention_operand.h"
#include "passes/match/measured_values.h"

enum { LONGEST_PATH = 12, OPERAND_COUNT = 3 };

// The way from the Softmax back to the first product.
typedef struct {
    Node *product;
    double scale;
    double cap;
    bool is_scaled;
    int mask_count;
    struct {
        Value *value;
        MaskKind kind;
        double fill;
        bool is_parted; // Whether it is applied between the two Reshapes.
    } masks[MAX_SCORE_MASKS];
    int reshape_count;
    const Value *reshaped[2];
} Scores;

typedef struct {
    Scores scores;
    ZeroRule zero_rule;
    Node *weighing; // The second product.
    Value *result;  // What attention replaces.
    int result_axes[HEADS_RANK];
    Operand in_products[OPERAND_COUNT];
    Operand operands[OPERAND_COUNT]; // Followed back from there.
} Match;

static bool has_known_rank(const Value *value, int least) {
    return value->fact.shape.rank >= least && value->fact.shape.rank <= HEADS_RANK;
}

static bool is_product(const Node *node) {
    return (node_is(node, ONNX_MatMul) || node_is(node, INTERNAL_Contract)) &&
           node->input_count == 2;
}

// ---- From the Softmax back ----

static bool follow_scores(Value *value, Scores *scores, int steps);

static bool follow_mask(Value *value, Value *mask, MaskKind kind, double fill, Scores *scores,
                        int steps) {
    if (mask == value || scores->is_scaled || scores->mask_count == MAX_SCORE_MASKS ||
        !has_known_rank(mask, 0)) {
        return false;
    }
    Scores further = *scores;
    int index = further.mask_count++;
    further.masks[index].value = mask;
    further.masks[index].kind = kind;
    further.masks[index].fill = fill;
    further.masks[index].is_parted = scores->reshape_count == 1;
    bool is_found = follow_scores(value, &further, steps);
    if (is_found) {
        *scores = further;
    }
    return is_found;
}

// Flags that were made into numbers for this sum alone can be read as they are.
static bool follow_addend(Value *value, Value *addend, Scores *scores, int steps) {
    const Node *where = producer_of(addend, ONNX_Where);
    double seen = 0;
    double fill = 0;
    if (where && value_sole_user(addend) && is_number_for(node_input(where, 1), value, &seen) &&
        seen == 0 && is_number_for(node_input(where, 2), value, &fill)) {
        return follow_mask(value, node_input(where, 0), MASK_ADD_WHERE_FALSE, fill, scores, steps);
    }
    return addend->fact.type == WEFT_FLOAT32 &&
           follow_mask(value, addend, MASK_ADD, 0, scores, steps);
}

static bool follow_masking(const Node *node, Scores *scores, int steps) {
    for (int i = 0; i < 2; i++) {
        double fill = 0;
        if (node_is(node, ONNX_Add) &&
            follow_addend(node_input(node, i), node_input(node, 1 - i), scores, steps)) {
            return true;
        }
        if (node_is(node, ONNX_Where) &&
            is_number_for(node_input(node, 2 - i), node_input(node, 1 + i), &fill)) {
            return follow_mask(node_input(node, 1 + i), node_input(node, 0),
                               i == 0 ? MASK_PUT_WHERE_FALSE : MASK_PUT_WHERE_TRUE, fill, scores,
                               steps);
        }
    }
    return false;
}

static bool follow_scores(Value *value, Scores *scores, int steps) {
    if (steps == 0 || value->role != VALUE_RESULT || !value_sole_user(value) ||
        !has_known_rank(value, 2)) {
        return false;
    }
    Node *node = value->producer;
    if (is_product(node)) {
        scores->product = node;
        return true;
    }
    Value *source = unscaled(value, &scores->scale);
    if (source) {
        scores->is_scaled = true;
    } else if (node_is(node, ONNX_Tanh) && scores->cap == 0 && scores->scale > 0) {
        // c * tanh(x) is c * tanh(c * x / c), so the factor stays part of the scale.
        scores->cap = scores->scale;
        scores->is_scaled = true;
    } else if (node_is(node, ONNX_Reshape) && scores->reshape_count < 2) {
        scores->reshaped[scores->reshape_count++] = value;
    } else {
        return follow_masking(node, scores, steps - 1);
    }
    return follow_scores(source ? source : node_input(node, 0), scores, steps - 1);
}

// ---- From the Softmax on ----

// Matches Where(IsNaN(weights), 0, weights), with no other use of the weights.
static Value *guarded(const Value *weights) {
    Node *test = NULL;
    int count = 0;
    FOR_EACH_USE (use, weights) {
        test = node_is(use->node, ONNX_IsNaN) ? use->node : test;
        count++;
    }
    const Node *where = test ? sole_user_of(node_output(test, 0), ONNX_Where) : NULL;
    double zero = 0;
    bool is_guard = where && count == 2 && node_input(where, 2) == weights &&
                    is_number_for(node_input(where, 1), weights, &zero) && zero == 0;
    return is_guard ? node_output(where, 0) : NULL;
}

// Finds the batch, head, position and feature, which have these labels, in a term of an Einsum.
static bool find_labels(const char *term, const char *labels, int *axes) {
    unsigned seen = 0;
    for (int i = 0; i < HEADS_RANK; i++) {
        const char *found = strlen(term) == HEADS_RANK ? strchr(term, labels[i]) : NULL;
        if (!found || labels[i] == '.') {
            return false;
        }
        axes[i] = (int)(found - term);
        seen |= 1U << axes[i];
    }
    return seen == (1U << HEADS_RANK) - 1 && axes[FEATURE_AXIS] == FEATURE_AXIS;
}

static const char *term_of(Node *product, int index) {
    return node_string(product, index == 0 ? CONTRACT_LEFT : CONTRACT_RIGHT, "");
}

// A constant is better served by a product that packs it once.
static bool take_operand(Match *match, int role, const Node *product, int index) {
    Value *value = node_input(product, index);
    match->in_products[role] =
        (Operand){.value = value, .axes = {0, 1, 2, 3}, .scale = 1, .repeats = 1};
    return has_known_rank(value, 2) && (role == ATTENTION_QUERY || !value->constant);
}

// `scores` are the labels of [batch, head, query, key].
static bool label_operand(Operand *operand, const char *term, const char *scores, int position,
                          char feature) {
    return find_labels(term, (char[]){scores[0], scores[1], scores[position], feature},
                       operand->axes);
}

static bool match_scoring(Match *match) {
    Node *product = match->scores.product;
    Operand *operands = match->in_products;
    if (node_is(product, ONNX_MatMul)) {
        bool is_taken = take_operand(match, ATTENTION_QUERY, product, 0) &&
                        take_operand(match, ATTENTION_KEY, product, 1);
        operands[ATTENTION_KEY].axes[POSITION_AXIS] = FEATURE_AXIS;
        operands[ATTENTION_KEY].axes[FEATURE_AXIS] = POSITION_AXIS;
        return is_taken;
    }
    const char *scores = node_string(product, CONTRACT_RESULT, "");
    if (strlen(scores) != HEADS_RANK || strlen(term_of(product, 0)) != HEADS_RANK) {
        return false;
    }
    int query = strchr(term_of(product, 0), scores[2]) ? 0 : 1;
    char feature = term_of(product, 0)[FEATURE_AXIS];
    return take_operand(match, ATTENTION_QUERY, product, query) &&
           take_operand(match, ATTENTION_KEY, product, 1 - query) &&
           label_operand(&operands[ATTENTION_QUERY], term_of(product, query), scores, 2, feature) &&
           label_operand(&operands[ATTENTION_KEY], term_of(product, 1 - query), scores, 3, feature);
}

static bool match_weighing(Match *match, const Value *weights) {
    Node *product = match->weighing;
    int side = node_input(product, 1) == weights ? 0 : 1;
    if (node_input(product, side) == weights ||
        !take_operand(match, ATTENTION_VALUE, product, side)) {
        return false;
    }
    if (node_is(product, ONNX_MatMul)) {
        return side == 1;
    }
    const char *scores = term_of(product, 1 - side);
    const char *values = term_of(product, side);
    if (strlen(scores) != HEADS_RANK || strlen(values) != HEADS_RANK || scores[2] == scores[3]) {
        return false;
    }
    char feature = values[FEATURE_AXIS];
    return label_operand(&match->in_products[ATTENTION_VALUE], values, scores, 3, feature) &&
           find_labels(node_string(product, CONTRACT_RESULT, ""),
                       (char[]){scores[0], scores[1], scores[2], feature}, match->result_axes);
}

static bool match_products(Node *softmax, Match *match) {
    Value *weights = node_output(softmax, 0);
    int64_t axis = node_int(softmax, "axis", softmax->opset < 13 ? 1 : -1);
    if (weights->fact.type != WEFT_FLOAT32 ||
        (axis != -1 && axis != weights->fact.shape.rank - 1)) {
        return false;
    }
    Value *safe = guarded(weights);
    weights = safe ? safe : weights;
    *match = (Match){.scores.scale = 1,
                     .zero_rule = safe ? ZERO_IF_NAN : ZERO_NEVER,
                     .weighing = value_sole_user(weights),
                     .result_axes = {0, 1, 2, 3}};
    return is_product(match->weighing) && match_weighing(match, weights) &&
           has_known_rank(node_output(match->weighing, 0), 2) &&
           follow_scores(node_input(softmax, 0), &match->scores, LONGEST_PATH) &&
           match_scoring(match);
}

// ---- The operands ----

static bool repeat_alike(const Operand *key, const Operand *value) {
    return key->repeats == value->repeats &&
           (!key->stretch || !value->stretch ||
            symbolic_equal(nonempty_element(key->stretch, 0), nonempty_element(value->stretch, 0)));
}

static bool follow_operands(Match *match, const Symbolic *stack, bool takes_repeats) {
    Operand *operands = match->operands;
    bool is_found = true;
    for (int i = 0; i < OPERAND_COUNT; i++) {
        operands[i] = match->in_products[i];
        is_found &= follow_operand(
            &operands[i], &(OperandRules){.takes_scale = i != ATTENTION_VALUE,
                                          .takes_repeats = takes_repeats && i != ATTENTION_QUERY,
                                          .takes_narrow = i != ATTENTION_QUERY,
                                          .stack = stack});
    }
    bool agree = repeat_alike(&operands[ATTENTION_KEY], &operands[ATTENTION_VALUE]);
    return agree ? is_found : follow_operands(match, stack, false);
}

// Whether the scores' Reshapes only part the stack and join it again, and the masks suit it apart.
static bool parts_scores(const Match *match, const Symbolic *stack) {
    const Scores *scores = &match->scores;
    Symbolic matrix[] = {padded_dimension(node_input(scores->product, 0), 2),
                         padded_dimension(node_input(scores->product, 1), 3)};
    for (int i = 0; i < scores->mask_count; i++) {
        const Value *mask = scores->masks[i].value;
        if (!scores->masks[i].is_parted && known_size(padded_dimension(mask, HEAD_AXIS)) != 1) {
            return false;
        }
    }
    if (scores->reshape_count == 0) {
        return true;
    }
    const Value *joined = scores->reshaped[0];
    const Value *parted = scores->reshaped[1];
    return scores->reshape_count == 2 && has_dimensions(parted, 0, stack) &&
           has_dimensions(parted, 2, matrix) && has_dimensions(joined, 2, matrix);
}

// Matches products of rank 3 whose result is reshaped to [batch, head, position, feature].
static bool match_stacked(Match *match) {
    const Value *product = node_output(match->weighing, 0);
    const Node *reshape = sole_user_of(product, ONNX_Reshape);
    Value *parted = reshape ? node_output(reshape, 0) : NULL;
    if (!parted || !node_is(match->scores.product, ONNX_MatMul) || product->fact.shape.rank != 3 ||
        parted->fact.shape.rank != HEADS_RANK) {
        return false;
    }
    Symbolic stack[] = {nonempty_dimension(parted, BATCH_AXIS),
                        nonempty_dimension(parted, HEAD_AXIS)};
    Symbolic matrix[] = {padded_dimension(node_input(match->scores.product, 0), 2),
                         padded_dimension(node_input(match->weighing, 1), 3)};
    if (!has_dimensions(parted, 2, matrix) || !parts_scores(match, stack) ||
        !follow_operands(match, stack, true)) {
        return false;
    }
    match->result = parted;
    return true;
}

static bool match_attention(Node *softmax, Match *match) {
    if (!match_products(softmax, match)) {
        return false;
    }
    if (match_stacked(match)) {
        return true;
    }
    match->result = node_output(match->weighing, 0);
    // A key that was never transposed is left as it is, for emit_operand.
    (void)follow_operands(match, NULL, true);
    return match->scores.reshape_count == 0;
}

// ---- Rewriting ----

static Value *change_rank(Builder *builder, OperatorId type, Value *value, int rank) {
    static const int64_t leading[] = {0, 1};
    return rank == HEADS_RANK ? value
                              : EMIT(builder, type, value,
                                     emit_ints(builder, leading, (size_t)(HEADS_RANK - rank)));
}

static Value *emit_operand(Builder *builder, const Operand *operand, int64_t *order) {
    Value *value =
        change_rank(builder, ONNX_Unsqueeze, operand->value, operand->value->fact.shape.rank);
    bool is_turned = operand->axes[FEATURE_AXIS] != FEATURE_AXIS;
    for (int axis = 0; axis < FEATURE_AXIS; axis++) {
        order[axis] = is_turned ? axis : operand->axes[axis];
    }
    if (is_turned) {
        with_ints(builder, "perm", (int64_t[]){0, 1, 3, 2}, HEADS_RANK);
        return EMIT(builder, ONNX_Transpose, value);
    }
    return value;
}

// Gives the value to replace: the result, or a Transpose of it that attention can write itself.
static Value *find_result_order(const Match *match, int64_t *order) {
    Value *result = match->result;
    Node *transpose = sole_user_of(result, ONNX_Transpose);
    int from[MAX_RANK];
    bool is_taken = transpose && result->fact.shape.rank == HEADS_RANK &&
                    transpose_order(transpose, HEADS_RANK, from) &&
                    from[FEATURE_AXIS] == FEATURE_AXIS;
    for (int role = 0; role < FEATURE_AXIS; role++) {
        int axis = 0;
        while ((is_taken ? from[axis] : axis) != match->result_axes[role]) {
            axis++;
        }
        order[role] = axis;
    }
    return is_taken ? node_output(transpose, 0) : result;
}

static Status rewrite(const Match *match) {
    const Scores *scores = &match->scores;
    Builder builder = builder_before(match->weighing);
    Value *inputs[ATTENTION_INPUTS] = {0};
    int64_t orders[(OPERAND_COUNT + 1) * FEATURE_AXIS];
    double scale = scores->scale;
    for (size_t i = 0; i < OPERAND_COUNT; i++) {
        inputs[i] = emit_operand(&builder, &match->operands[i], &orders[i * FEATURE_AXIS]);
        scale *= match->operands[i].scale;
        if (match->operands[i].stretch) {
            inputs[ATTENTION_BATCHES] = match->operands[i].stretch;
        }
    }
    Value *result = find_result_order(match, &orders[(size_t)OPERAND_COUNT * FEATURE_AXIS]);
    int64_t kinds[MAX_SCORE_MASKS] = {0};
    float fills[MAX_SCORE_MASKS] = {0};
    for (int i = 0; i < scores->mask_count; i++) {
        int found = scores->mask_count - 1 - i;
        inputs[ATTENTION_MASKS + i] = scores->masks[found].value;
        kinds[i] = scores->masks[found].kind;
        fills[i] = (float)scores->masks[found].fill;
    }
    with_ints(&builder, ATTENTION_ORDERS, orders, COUNT_OF(orders));
    with_ints(&builder, ATTENTION_MASK_KINDS, kinds, MAX_SCORE_MASKS);
    with_floats(&builder, ATTENTION_MASK_FILLS, fills, MAX_SCORE_MASKS);
    with_float(&builder, "scale", (float)scale);
    with_float(&builder, "softcap", (float)scores->cap);
    with_int(&builder, ATTENTION_ZERO_RULE, match->zero_rule);
    with_int(&builder, ATTENTION_REPEATS, match->operands[ATTENTION_KEY].repeats);
    Value *attended = emit(&builder, INTERNAL_Attention, inputs, ATTENTION_INPUTS);
    replace_output(&builder, result->producer, 0,
                   change_rank(&builder, ONNX_Squeeze, attended, result->fact.shape.rank));
    return builder.status;
}

// A mask that is expanded to the shape of the scores would be broadcast anyway, and its Shape node
// is one more use of them.
static void drop_mask_expansion(const Node *expand) {
    Use *next = NULL;
    for (Use *use = node_output(expand, 0)->uses; use; use = next) {
        Node *user = use->node;
        bool may_mask = node_is(user, ONNX_Where) || node_is(user, ONNX_Add);
        next = use->next;
        for (int i = 0; may_mask && i < user->input_count; i++) {
            if (is_shape_of(node_input(expand, 1), node_input(user, i))) {
                node_set_operand(user, use_index(use), node_input(expand, 0));
            }
        }
    }
}

Status fuse_attention(Graph *graph) {
    size_t edits = graph->module->edits;
    FOR_EACH_NODE_OF (node, graph, ONNX_Expand) {
        drop_mask_expansion(node);
    }
    if (graph->module->edits != edits) {
        remove_dead_nodes(graph);
    }
    bool has_fused = false;
    FOR_EACH_NODE_OF (node, graph, ONNX_Softmax) {
        Match match;
        if (match_attention(node, &match)) {
            TRY(rewrite(&match));
            has_fused = true;
        }
    }
    if (!has_fused) {
        return OK;
    }
    remove_dead_nodes(graph);
    return bypass_measured_values(graph);
}
