// Einsum becomes a chain of contractions, each of one or two operands, from left to right. This
// file reads the equation; contraction.c computes.
#include <string.h>

#include "base/memory.h"
#include "ops/core/builder.h"
#include "ops/product/contraction.h"

// A term is a string of letters, with '.' standing for the ellipsis.
typedef struct {
    char labels[MAX_RANK + 2];
} Term;

// A bit for the ellipsis, and one for each letter in the order of their codes.
typedef uint64_t LabelSet;

static LabelSet label_bit(char label) {
    return (LabelSet)1 << (label == '.' ? 0 : label - 'A' + 1);
}

static LabelSet labels_of(const Term *term) {
    LabelSet set = 0;
    for (const char *label = term->labels; *label; label++) {
        set |= label_bit(*label);
    }
    return set;
}

static Status append_label(Term *term, char label) {
    size_t length = strlen(term->labels);
    REQUIRE(length + 1 < sizeof term->labels, "a term has more than %d axes", MAX_RANK);
    term->labels[length] = label;
    return OK;
}

// Reads up to a comma, an arrow or the end, and stops there.
static Status parse_term(const char **cursor, Term *term) {
    *term = (Term){0};
    const char *at = *cursor;
    for (; *at && *at != ',' && strncmp(at, "->", 2) != 0; at++) {
        if (strncmp(at, "...", 3) == 0) {
            REQUIRE(!strchr(term->labels, '.'), "a term of the equation has two ellipses");
            TRY(append_label(term, '.'));
            at += 2;
        } else if (*at != ' ') {
            REQUIRE((*at >= 'a' && *at <= 'z') || (*at >= 'A' && *at <= 'Z'),
                    "the equation has no letter at '%.8s'", at);
            TRY(append_label(term, *at));
        }
    }
    *cursor = at;
    return OK;
}

// Without an arrow, the output is the ellipsis and then the letters that occur once, sorted.
static Status implied_output(LabelSet all, LabelSet repeated, Term *output) {
    *output = (Term){.labels = {all & label_bit('.') ? '.' : 0}};
    for (int label = 'A'; label <= 'z'; label++) {
        if (all & ~repeated & label_bit((char)label)) {
            TRY(append_label(output, (char)label));
        }
    }
    return OK;
}

static Status parse_equation(const char *equation, int count, Term *inputs, Term *output) {
    LabelSet all = 0;
    LabelSet repeated = 0;
    for (int i = 0; i < count; i++) {
        TRY(parse_term(&equation, &inputs[i]));
        REQUIRE((*equation == ',') == (i < count - 1),
                "the equation does not have one term for each of the %d inputs", count);
        equation += i < count - 1;
        for (const char *label = inputs[i].labels; *label; label++) {
            repeated |= all & label_bit(*label);
            all |= label_bit(*label);
        }
    }
    if (!*equation) {
        return implied_output(all, repeated, output);
    }
    equation += 2;
    TRY(parse_term(&equation, output));
    REQUIRE(!*equation, "the equation has more than one output");
    for (const char *label = output->labels; *label; label++) {
        REQUIRE(*label == '.' || all & label_bit(*label), "output axis '%c' is in no input",
                *label);
        REQUIRE(!strchr(label + 1, *label), "output axis '%c' is repeated", *label);
    }
    return OK;
}

// The labels of one or two terms that are in `needed`, each once.
static Status surviving_labels(const Term *terms, int count, LabelSet needed, Term *result) {
    *result = (Term){0};
    for (int i = 0; i < count; i++) {
        for (const char *label = terms[i].labels; *label; label++) {
            if (needed & label_bit(*label)) {
                needed &= ~label_bit(*label);
                TRY(append_label(result, *label));
            }
        }
    }
    return OK;
}

static Value *contract(Builder *builder, Value *const *values, const Term *terms, int count,
                       const Term *result) {
    with_string(builder, CONTRACT_LEFT, terms[0].labels);
    with_string(builder, CONTRACT_RIGHT, count > 1 ? terms[1].labels : "");
    with_string(builder, CONTRACT_RESULT, result->labels);
    return emit(builder, INTERNAL_Contract, values, count);
}

// Summing the axes that only one operand has, before the product, saves multiplying along them.
static Status contract_pair(Builder *builder, Value **values, Term *terms, LabelSet needed,
                            const Term *last_result) {
    Term result;
    for (int i = 0; i < 2; i++) {
        LabelSet kept = needed | labels_of(&terms[1 - i]);
        if (labels_of(&terms[i]) & ~kept) {
            TRY(surviving_labels(&terms[i], 1, kept, &result));
            values[i] = contract(builder, &values[i], &terms[i], 1, &result);
            terms[i] = result;
        }
    }
    TRY(surviving_labels(terms, 2, needed, &result));
    values[0] = contract(builder, values, terms, 2, last_result ? last_result : &result);
    terms[0] = result;
    return builder->status;
}

static Status einsum_expand(Builder *builder, Node *node) {
    int count = node->input_count;
    Term output;
    Term *inputs = arena_alloc(&node->graph->arena, (uint64_t)count, sizeof *inputs);
    LabelSet *needed_after = arena_alloc(&node->graph->arena, (uint64_t)count, sizeof(LabelSet));
    TRY_ALLOC(inputs && needed_after);
    TRY(node_require(node, "equation"));
    TRY(parse_equation(node_string(node, "equation", ""), count, inputs, &output));
    needed_after[count - 1] = labels_of(&output);
    for (int i = count - 1; i > 0; i--) {
        REQUIRE(node_input(node, i), "input %d is omitted", i);
        needed_after[i - 1] = needed_after[i] | labels_of(&inputs[i]);
    }
    Value *values[2] = {node_input(node, 0)};
    Term terms[2] = {inputs[0]};
    if (count == 1) {
        values[0] = contract(builder, values, terms, 1, &output);
    }
    for (int i = 1; i < count; i++) {
        values[1] = node_input(node, i);
        terms[1] = inputs[i];
        TRY(contract_pair(builder, values, terms, needed_after[i],
                          i == count - 1 ? &output : NULL));
    }
    replace_output(builder, node, 0, values[0]);
    return builder->status;
}

const Operator einsum_operators[] = {
    {.id = ONNX_Einsum, .since = 12, .inputs = {1, VARIADIC}, .expand = einsum_expand},
    {0},
};
