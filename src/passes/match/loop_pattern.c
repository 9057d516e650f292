#include "passes/match/loop_pattern.h"

#include <assert.h>
#include <string.h>

// A body that the match has entered. NULL stands for the graph that it started in.
typedef struct Scope {
    const struct Scope *outer;
    const Node *owner;
    const Graph *body;
    int loop_depth;
    bool is_swapped; // Whether a Loop's two carried values are in the other order than the
                     // pattern's.
} Scope;

typedef struct {
    Value *value;
    const Scope *scope;
} Term;

typedef struct {
    LoopMatch *match;
    const char *next;
} Cursor;

static bool match_term(Cursor *cursor, Term term);

static bool take(Cursor *cursor, char wanted) {
    bool is_next = *cursor->next == wanted;
    cursor->next += is_next;
    return is_next;
}

// Follows captures out to where the value is made.
static Term resolve(Term term) {
    while (term.value && term.scope && term.value->role == VALUE_CAPTURE) {
        int operand = term.scope->body->first_capture + term.value->index;
        term = (Term){term.scope->owner->operands[operand].value, term.scope->outer};
    }
    return term;
}

static Term input_of(const Node *node, int index, const Scope *scope) {
    return resolve((Term){node_input(node, index), scope});
}

// Where the pattern's `index` lies, in a list that has a Loop's carried values from `first` on.
static int reordered(bool is_swapped, int first, int index) {
    return is_swapped && index >= first ? first + ((index - first) ^ 1) : index;
}

static bool is_cast(const Node *node) {
    return node_is(node, ONNX_Cast) || node_is(node, ONNX_CastLike);
}

static bool is_number(Term term, int number) {
    double value = 0;
    if (term.value && is_cast(term.value->producer)) {
        term = input_of(term.value->producer, 0, term.scope);
    }
    return known_scalar(term.value, &value) && value == number;
}

static int take_number(Cursor *cursor) {
    int sign = take(cursor, '-') ? -1 : 1;
    return sign * (*cursor->next++ - '0');
}

// The term as a value of the builder's graph, or NULL if it may depend on a loop. Exporters leave a
// little shape arithmetic inside bodies, and that is copied out.
static Value *hoist(Builder *builder, Term term, bool may_copy) {
    const Node *node = term.value ? term.value->producer : NULL;
    if (!term.value || !term.scope) {
        return term.value;
    }
    if (term.value->role == VALUE_CONSTANT) {
        return emit_constant(builder, term.value->constant);
    }
    if (!may_copy || !(node_is(node, ONNX_Sub) || node_is(node, ONNX_Shape))) {
        return NULL;
    }
    Value *inputs[2] = {0};
    for (int i = 0; i < node->input_count; i++) {
        inputs[i] = hoist(builder, input_of(node, i, term.scope), false);
        if (!inputs[i]) {
            return NULL;
        }
    }
    Node *copy = emit_like(builder, node, inputs, node->input_count);
    return copy ? node_output(copy, 0) : NULL;
}

static bool match_letter(LoopMatch *match, int letter, Term term) {
    const Value *original = match->originals[letter];
    if (original) {
        return original == term.value ||
               (original->constant && original->constant == term.value->constant);
    }
    match->originals[letter] = term.value;
    match->values[letter] = hoist(match->builder, term, true);
    return match->values[letter] != NULL;
}

static bool match_type(Cursor *cursor, const Node *node) {
    const char *name = cursor->next;
    size_t size = strcspn(name, ".(");
    cursor->next += size;
    if (!strncmp(name, "Cast(", size + 1)) {
        return is_cast(node);
    }
    if (node_is(node, ONNX_ReduceSum) || node_is(node, ONNX_ReduceMean) ||
        node_is(node, ONNX_ReduceMax)) {
        const Attribute *keeps = attribute_find(node->attributes, "keepdims");
        bool keeps_dims =
            !keeps || (keeps->kind == ATTRIBUTE_INT && *(const int64_t *)keeps->items);
        cursor->match->reduction = node;
        return !strncmp(name, node->type, size) && keeps_dims == cursor->match->keeps_dims;
    }
    return !strncmp(name, node->type, size) && !node->type[size] && node->op->id != NO_OPERATOR;
}

static bool has_plain_attributes(const Node *node) {
    for (const Attribute *attribute = node->attributes; attribute; attribute = attribute->next) {
        if (attribute->kind == ATTRIBUTE_INT && *(const int64_t *)attribute->items != 0 &&
            strcmp(attribute->name, "keepdims") != 0) {
            return is_cast(node) || node_is(node, ONNX_SequenceEmpty);
        }
    }
    return true;
}

static bool match_inputs(Cursor *cursor, const Node *node, const Scope *scope, bool is_swapped) {
    const Attribute *axes = attribute_find(node->attributes, "axes");
    int count = 0;
    for (take(cursor, '('); !take(cursor, ')'); take(cursor, ','), count++) {
        if (count == 1 && axes && !node_input(node, 1)) {
            if (axes->kind != ATTRIBUTE_INTS || axes->count != 1 ||
                *(const int64_t *)axes->items != take_number(cursor)) {
                return false;
            }
        } else if (!match_term(cursor, input_of(node, reordered(is_swapped, 2, count), scope))) {
            return false;
        }
    }
    if (node_is(node, ONNX_Slice)) {
        return (!node_input(node, 3) || is_number(input_of(node, 3, scope), 0)) &&
               (!node_input(node, 4) || is_number(input_of(node, 4, scope), 1));
    }
    return node->input_count <= count || is_cast(node);
}

static bool match_body(Cursor *cursor, const Node *node, const char *name, const Scope *outer,
                       bool is_swapped) {
    const Attribute *attribute = attribute_find(node->attributes, name);
    if (!attribute || !attribute->body) {
        return false;
    }
    Scope scope = {outer, node, attribute->body,
                   (outer ? outer->loop_depth : 0) + node_is(node, ONNX_Loop), is_swapped};
    int count = 0;
    for (take(cursor, '['); !take(cursor, ']'); take(cursor, ',')) {
        if (!match_term(cursor,
                        input_of(scope.body->sink, reordered(is_swapped, 1, count++), &scope))) {
            return false;
        }
    }
    return count == scope.body->sink->input_count;
}

static bool match_node(Cursor *cursor, Term term) {
    const Node *node = term.value->producer;
    if (!node || !match_type(cursor, node) || !has_plain_attributes(node)) {
        return false;
    }
    int output = take(cursor, '.') ? take_number(cursor) : 0;
    bool is_loop = node_is(node, ONNX_Loop);
    bool is_swapped = is_loop && node->input_count == 4 && term.value->index != output;
    if (term.value->index != reordered(is_swapped, 0, output) ||
        !match_inputs(cursor, node, term.scope, is_swapped)) {
        return false;
    }
    if (node_is(node, ONNX_If)) {
        return match_body(cursor, node, "then_branch", term.scope, false) &&
               match_body(cursor, node, "else_branch", term.scope, false);
    }
    return !is_loop || match_body(cursor, node, "body", term.scope, is_swapped);
}

static bool match_term(Cursor *cursor, Term term) {
    char first = *cursor->next;
    if (take(cursor, '_') || !term.value) {
        return first == '_' && !term.value;
    }
    if (take(cursor, '#') || take(cursor, '@')) {
        return term.value->role == VALUE_INPUT && term.scope &&
               term.scope->loop_depth == (first == '#' ? 1 : 2) &&
               term.value->index == reordered(term.scope->is_swapped, 2, take_number(cursor));
    }
    if (first >= 'a') {
        return match_letter(cursor->match, *cursor->next++ - 'a', term);
    }
    return first >= 'A' ? match_node(cursor, term) : is_number(term, take_number(cursor));
}

#ifndef NDEBUG
// A misspelt name would merely never match, and most matches end long before their pattern does.
static bool names_only_operators(const char *pattern) {
    for (const char *next = pattern; *next; next++) {
        if (*next >= 'A' && *next <= 'Z') {
            char name[64] = {0};
            size_t size = strcspn(next, ".(");
            memcpy(name, next, MIN(size, sizeof name - 1));
            if (strcmp(name, "Reduce") != 0 && operator_named(name) == NO_OPERATOR) {
                return false;
            }
            next += size - 1;
        }
    }
    return true;
}
#endif

bool match_loop_pattern(LoopMatch *match, const char *pattern, Value *value) {
    assert(names_only_operators(pattern));
    Cursor cursor = {match, pattern};
    return match_term(&cursor, (Term){value, NULL});
}
