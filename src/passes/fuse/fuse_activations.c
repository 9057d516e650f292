// Finds GELU, SiLU, Mish, hard-swish and hard-sigmoid where they are spelled out.
//
// Exporters order and group the arithmetic in many ways, so this matches no list of patterns. Each
// of these functions is x * (offset + gain * f(p(x))), where f is one node and p is a polynomial.
// From each such node the pass works out what the arithmetic around it amounts to, and compares
// the coefficients.
#include <math.h>

#include "ops/elementwise/elementwise.h"
#include "passes/match/affine.h"

enum { TERMS = 4, MOST_STEPS = 6 };

typedef struct {
    double terms[TERMS];
} Polynomial;

// What the nodes from f up to `last` compute.
typedef struct {
    Node *gate; // The node of f.
    Activation function;
    Node *last;
    Value *x;
    double offset;
    double gain;
} Match;

static bool multiply(Polynomial a, Polynomial b, Polynomial *product) {
    *product = (Polynomial){{0}};
    for (int i = 0; i < TERMS; i++) {
        for (int j = 0; j < TERMS; j++) {
            if (i + j < TERMS) {
                product->terms[i + j] += a.terms[i] * b.terms[j];
            } else if (a.terms[i] != 0 && b.terms[j] != 0) {
                return false;
            }
        }
    }
    return true;
}

// Whether `value` is a polynomial in x that is at most `steps` nodes deep.
static bool as_polynomial(const Value *value, const Value *x, int steps, Polynomial *result) {
    *result = (Polynomial){{0, 1}};
    Node *node = value->producer;
    if (value == x || !node || steps == 0) {
        return value == x;
    }
    Affine affine;
    Activation power;
    Polynomial a;
    Polynomial b;
    if (match_affine(node, &affine)) {
        bool is_known = as_polynomial(affine.input, x, steps - 1, &a) &&
                        multiply(a, (Polynomial){{affine.scale}}, result);
        result->terms[0] += affine.shift;
        return is_known;
    }
    if (node_is(node, ONNX_Pow) && node_activation(node, &power)) {
        return (power.kind == ACTIVATION_SQUARE || power.kind == ACTIVATION_CUBE) &&
               as_polynomial(node_input(node, 0), x, steps - 1, &a) && multiply(a, a, result) &&
               (power.kind == ACTIVATION_SQUARE || multiply(a, *result, result));
    }
    bool is_sum = node_is(node, ONNX_Add);
    if (!(is_sum || node_is(node, ONNX_Mul)) ||
        !as_polynomial(node_input(node, 0), x, steps - 1, &a) ||
        !as_polynomial(node_input(node, 1), x, steps - 1, &b)) {
        return false;
    }
    for (int i = 0; i < TERMS; i++) {
        result->terms[i] = a.terms[i] + b.terms[i];
    }
    return is_sum || multiply(a, b, result);
}

// Constants are written to five digits or more, and then rounded to the tensor's type.
static bool is_near(const Match *match, double actual, double expected) {
    DType type = match->x->fact.type;
    double tolerance = type == WEFT_FLOAT32 ? 3e-5 : (type == WEFT_FLOAT16 ? 1e-3 : 8e-3);
    return fabs(actual - expected) <= tolerance * fabs(expected);
}

static bool has_terms(const Match *match, const Polynomial *p, double constant, double linear,
                      double cubic) {
    return is_near(match, p->terms[0], constant) && is_near(match, p->terms[1], linear) &&
           p->terms[2] == 0 && is_near(match, p->terms[3], cubic);
}

// Whether gain * f(p(x)) is min(max(alpha * x + beta, 0), 1). It then makes p that line.
static bool is_hard_sigmoid(const Match *match, Polynomial *p) {
    const Activation *f = &match->function;
    bool is_clamp = f->kind == ACTIVATION_CLAMP && f->alpha == 0 && f->beta > 0;
    if (!(is_clamp || f->kind == ACTIVATION_HARD_SIGMOID) || match->offset != 0 ||
        !is_near(match, match->gain * (is_clamp ? f->beta : 1), 1)) {
        return false;
    }
    multiply(*p, (Polynomial){{is_clamp ? match->gain : f->alpha}}, p);
    p->terms[0] += is_clamp ? 0 : f->beta;
    return p->terms[2] == 0 && p->terms[3] == 0;
}

// The operator that x * (offset + gain * f(...)) is, or NULL. It may leave attributes pending.
static OperatorId name_product(Builder *builder, const Match *match) {
    ActivationKind kind = match->function.kind;
    bool is_plain = match->offset == 0 && match->gain == 1;
    const Value *argument = node_input(match->gate, 0);
    const Node *softplus = producer_of(argument, ONNX_Softplus);
    if (kind == ACTIVATION_TANH && is_plain && softplus && node_input(softplus, 0) == match->x) {
        return ONNX_Mish;
    }
    Polynomial p;
    if (!as_polynomial(argument, match->x, MOST_STEPS, &p)) {
        return NO_OPERATOR;
    }
    // Erf and tanh are odd, so a sign may have moved out of them.
    double sign = match->gain < 0 ? -1 : 1;
    bool is_average = match->offset == 0.5 && match->gain * sign == 0.5;
    if (kind == ACTIVATION_ERF && is_average && has_terms(match, &p, 0, sign * 0.70710678, 0)) {
        return ONNX_Gelu;
    }
    if (kind == ACTIVATION_TANH && is_average &&
        has_terms(match, &p, 0, sign * 0.79788456, sign * 0.79788456 * 0.044715)) {
        with_string(builder, "approximate", "tanh");
        return ONNX_Gelu;
    }
    if (kind == ACTIVATION_SIGMOID && is_plain && has_terms(match, &p, 0, p.terms[1], 0)) {
        with_float(builder, "alpha", (float)p.terms[1]);
        return ONNX_Swish;
    }
    return is_hard_sigmoid(match, &p) && has_terms(match, &p, 0.5, 1.0 / 6, 0) ? ONNX_HardSwish
                                                                               : NO_OPERATOR;
}

// Takes in the next node, if it only scales what has been matched, or `may_shift` and shifts it.
static bool extend(Match *match, bool may_shift) {
    Node *next = value_sole_user(node_output(match->last, 0));
    Affine affine;
    if (!match_affine(next, &affine) || (affine.shift != 0 && !may_shift)) {
        return false;
    }
    match->last = next;
    match->gain *= affine.scale;
    match->offset = match->offset * affine.scale + affine.shift;
    return true;
}

// `match` ends with a product by its x. The missing factor may come after that, or be inside x.
static bool fuse_product(Builder *builder, Match match) {
    for (int inner = 0; inner < 2; inner++) {
        Match longer = match;
        for (int step = 0; step < MOST_STEPS; step++) {
            *builder = builder_before(longer.last);
            OperatorId name = name_product(builder, &longer);
            if (name) {
                replace_output(builder, longer.last, 0, EMIT(builder, name, longer.x));
                return true;
            }
            if (!extend(&longer, false)) {
                break;
            }
        }
        Affine affine;
        if (!match_affine(match.x->producer, &affine) || affine.shift != 0) {
            break;
        }
        match.x = affine.input;
        match.gain *= affine.scale;
        match.offset *= affine.scale;
    }
    return false;
}

// Whether float32's alpha * x + 0.5 is exact wherever the sum and the division that it stands for
// are, the two corners included. That takes a slope that rounds by less than any product does, as a
// sixth does and a forty-first does not.
static bool is_exact_ramp(const Match *match, const Polynomial *p) {
    double slope = p->terms[1];
    double top =
        match->gain * (match->function.kind == ACTIVATION_CLAMP ? match->function.beta : 1);
    return (float)p->terms[0] == 0.5F && (float)top == 1 &&
           fabs((float)slope - slope) <= fabs(slope) * 0x1.0001p-25;
}

// Clip(x + 3, 0, 6) / 6 and its kin, which also gate tensors other than x.
static void fuse_hard_sigmoid(Builder *builder, Match match) {
    Affine affine;
    if (match.last == match.gate || !match_affine(node_input(match.gate, 0)->producer, &affine)) {
        return;
    }
    Polynomial p = {{affine.shift, affine.scale}};
    match.x = affine.input;
    if (is_hard_sigmoid(&match, &p) && is_exact_ramp(&match, &p)) {
        *builder = builder_before(match.last);
        with_float(builder, "alpha", (float)p.terms[1]);
        with_float(builder, "beta", (float)p.terms[0]);
        replace_output(builder, match.last, 0, EMIT(builder, ONNX_HardSigmoid, match.x));
    }
}

Status fuse_activations(Graph *graph) {
    FOR_EACH_NODE (node, graph) {
        Match match = {.gate = node, .last = node, .gain = 1};
        // Float64 would notice that an activation's constants are float32.
        if (!dtype_in(input_fact(node, 0)->type, T_FLOAT & ~T_F64) ||
            !node_activation(node, &match.function)) {
            continue;
        }
        for (int step = 0; step < MOST_STEPS && extend(&match, true); step++) {
        }
        Builder builder = builder_before(node);
        Match product = match;
        product.last = sole_user_of(node_output(match.last, 0), ONNX_Mul);
        product.x = product.last ? other_input(product.last, node_output(match.last, 0)) : NULL;
        if (!product.x || !fuse_product(&builder, product)) {
            fuse_hard_sigmoid(&builder, match);
        }
        TRY(builder.status);
    }
    return OK;
}
