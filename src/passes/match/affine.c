#include "passes/match/affine.h"

#include "ops/elementwise/elementwise.h"

bool is_number_for(const Value *value, const Value *other, double *number) {
    return known_scalar(value, number) && value->fact.type == other->fact.type &&
           value->fact.shape.rank <= MAX(other->fact.shape.rank, 0);
}

bool match_affine(const Node *node, Affine *affine) {
    if (node_is(node, ONNX_Neg)) {
        *affine = (Affine){node_input(node, 0), -1, 0};
        return true;
    }
    BinaryKind kind = BINARY_ADD;
    if (!node || !node_binary(node, &kind) || kind > BINARY_DIVIDE) {
        return false;
    }
    double number = 0;
    bool is_first = !is_number_for(node_input(node, 1), node_input(node, 0), &number);
    if (is_first && !is_number_for(node_input(node, 0), node_input(node, 1), &number)) {
        return false;
    }
    Value *input = node_input(node, is_first);
    switch (kind) {
    case BINARY_ADD:
        *affine = (Affine){input, 1, number};
        return true;
    case BINARY_SUBTRACT:
        *affine = is_first ? (Affine){input, -1, number} : (Affine){input, 1, -number};
        return true;
    case BINARY_MULTIPLY:
        *affine = (Affine){input, number, 0};
        return true;
    default:
        *affine = (Affine){input, number == 0 ? 0 : 1 / number, 0};
        return !is_first && number != 0;
    }
}
