// Moves what follows a convolution or a matrix product into it: a constant factor, a divisor, a
// bias, a residual and an activation, in that order. They are then applied to sums that are in
// registers.
#include <math.h>

#include "ops/elementwise/elementwise.h"
#include "passes/match/fused_product.h"

// Each rounds as its node would, so two of a kind are never merged, and a divisor is not inverted.
static bool take_factor(Product *product, BinaryKind kind, int index, const Value *other) {
    const Shape *result = &node_output(product->node, 0)->fact.shape;
    double factor = 0;
    if (product->is_convolution || product->is_quantized || product->bias || product->residual ||
        product->divisor != 0 || !known_scalar(other, &factor) ||
        other->fact.shape.rank > MAX(result->rank, 0) ||
        (kind == BINARY_DIVIDE ? index != 0 : product->alpha != 1)) {
        return false;
    }
    *(kind == BINARY_DIVIDE ? &product->divisor : &product->alpha) = (float)factor;
    return isnormal((float)factor);
}

// Whether the two may well have one shape. The operator is right either way, but a term that is
// broadcast is better left to the elementwise chains.
static bool may_match(const Shape *result, const Shape *term) {
    if (result->rank == UNKNOWN || term->rank == UNKNOWN) {
        return true;
    }
    for (int i = 1; i < result->rank && result->rank == term->rank; i++) {
        if ((result->dims[i] == 1) != (term->dims[i] == 1)) {
            return false;
        }
    }
    return result->rank == term->rank;
}

static bool take_term(Product *product, Value *term) {
    const Shape *result = &node_output(product->node, 0)->fact.shape;
    if (product->residual) {
        return false;
    }
    if (!product->is_convolution && !product->is_quantized && !product->bias &&
        is_row_of(product, term)) {
        product->bias = term;
        return true;
    }
    product->residual = term;
    // The layout pass can move a residual's channels only if it knows its rank.
    bool has_ranks = result->rank != UNKNOWN && term->fact.shape.rank != UNKNOWN;
    return (has_ranks || !product->is_convolution) && may_match(result, &term->fact.shape);
}

static bool absorbs(Node *node, int index, Product *product) {
    BinaryKind kind;
    if (!read_sole_product(node, index, product) || product->activation.kind != ACTIVATION_NONE) {
        return false;
    }
    if (index == 0 && node_activation(node, &product->activation)) {
        return !node->misread;
    }
    product->activation = (Activation){0};
    Value *other = node_input(node, 1 - index);
    if (!node_binary(node, &kind) || (other->fact.type && other->fact.type != WEFT_FLOAT32)) {
        return false;
    }
    if (kind == BINARY_MULTIPLY || kind == BINARY_DIVIDE) {
        return take_factor(product, kind, index, other);
    }
    return kind == BINARY_ADD && take_term(product, other);
}

Status fuse_epilogues(Graph *graph) {
    FOR_EACH_NODE (node, graph) {
        Product product;
        if (absorbs(node, 0, &product) || absorbs(node, 1, &product)) {
            Builder builder = builder_before(node);
            TRY(replace_with_product(&builder, &product, node));
        }
    }
    return OK;
}
