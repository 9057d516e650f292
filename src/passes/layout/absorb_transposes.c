// Lets a matrix product read through the Transpose before it, by strides.
#include "passes/match/fused_product.h"
#include "passes/match/transposes.h"

// B is packed anyway, by rows or by columns. A is read in place only if its rows stay whole; if not
// it is copied for each block of B, which pays only against a B as small as activations are.
static bool reads_well(const Product *product, int index, const int *order, int rank) {
    int contiguous = rank - 1;
    int depth_axis = order[rank - (product->transposes[index] == (index == 0) ? 2 : 1)];
    if (index == 0 && product->operands[1]->constant) {
        return depth_axis == contiguous;
    }
    return order[rank - 1] == contiguous || order[rank - 2] == contiguous;
}

static bool absorb(Product *product, int index, int64_t *permutation) {
    int order[MAX_RANK];
    const Node *transpose = transpose_of(product->operands[index], order);
    int rank = product->operands[index]->fact.shape.rank;
    if (!transpose || rank < 2 || product->permutations[index].count ||
        !reads_well(product, index, order, rank)) {
        return false;
    }
    for (int i = 0; i < rank; i++) {
        permutation[i] = order[i];
    }
    product->permutations[index] = (Ints){permutation, (size_t)rank};
    product->operands[index] = node_input(transpose, 0);
    return true;
}

Status absorb_transposes(Graph *graph) {
    FOR_EACH_NODE (node, graph) {
        Product product;
        int64_t permutations[2][MAX_RANK];
        if (!read_product(node, &product) || product.is_convolution) {
            continue;
        }
        bool absorbs_right = absorb(&product, 1, permutations[1]);
        if (absorb(&product, 0, permutations[0]) || absorbs_right) {
            Builder builder = builder_before(node);
            TRY(replace_with_product(&builder, &product, node));
        }
    }
    return OK;
}
