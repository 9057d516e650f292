// A float32 convolution or matrix product with what is fused into it, for the passes that fuse
// more. A pass reads a node as a Product, changes that, and emits it in the node's internal form.
#pragma once

#include "kernels/elementwise/activation.h"
#include "passes/core/pass.h"

typedef struct {
    Node *node;
    bool is_convolution;
    bool is_quantized; // It can take in only a residual and an activation.
    Value *operands[2];
    Value *bias; // These three may be NULL.
    Value *residual;
    Value *scales; // Only of a convolution.
    Activation activation;

    // Only of a matrix product.
    float alpha;
    float divisor; // 0 for none. It is applied after `alpha`.
    bool transposes[2];
    Ints permutations[2];
} Product;

bool is_transposed_convolution(const Node *node);

// False if `node`, which may be NULL, is not certain to be such a product.
bool read_product(Node *node, Product *product);
// The same for the node that makes input `index` of `user`, if nothing else uses that value. This
// one also finds the 8-bit products that give floats.
bool read_sole_product(const Node *user, int index, Product *product);

// Puts `product` in the place of `last`, which is its own node or that node's one user, and removes
// both.
Status replace_with_product(Builder *builder, const Product *product, Node *last);

// Whether `value` is certain to be a float32 row with one element for each column of the product.
bool is_row_of(const Product *product, const Value *value);
