// Removes the elementwise nodes that change nothing: a Cast to the type that a value has, Dropout,
// a product with one, a sum with zeros. A CastLike whose type is known becomes a Cast, which frees
// it from its second input.
#include "passes/match/affine.h"

// zeros_like(x), as PyTorch exports it.
static bool is_zeros_like(const Value *value, const Value *x) {
    Node *fill = producer_of(value, ONNX_ConstantOfShape);
    if (!fill || !is_shape_of(node_input(fill, 0), x)) {
        return false;
    }
    Constant *element = node_tensor(fill, "value");
    return value->fact.type == x->fact.type &&
           (!element ||
            (tensor_count(&element->tensor) == 1 && constant_load(element) == OK &&
             dtype_in(element->tensor.type, T_NUMBER) && tensor_float(&element->tensor, 0) == 0));
}

static bool drops_nothing(const Node *dropout) {
    double is_training = 0;
    const Value *mode = node_input(dropout, 2);
    return !mode || (known_scalar(mode, &is_training) && is_training == 0);
}

// The input that output 0 is sure to equal, or NULL.
static Value *unchanged_input(Node *node) {
    Value *input = node_input(node, 0);
    DType type = input_fact(node, 0)->type;
    if (node_is(node, ONNX_Dropout)) {
        return drops_nothing(node) ? input : NULL;
    }
    if (type == WEFT_UNDEFINED) {
        return NULL;
    }
    if (node_is(node, ONNX_Cast)) {
        return node_int(node, "to", 0) == type ? input : NULL;
    }
    if (!dtype_in(type, T_NUMBER)) {
        return NULL;
    }
    for (int i = 0; i < 2 && node_is(node, ONNX_Add); i++) {
        if (is_zeros_like(node_input(node, !i), node_input(node, i))) {
            return node_input(node, i);
        }
    }
    Affine affine;
    return match_affine(node, &affine) && affine.scale == 1 && affine.shift == 0 ? affine.input
                                                                                 : NULL;
}

Status remove_no_ops(Graph *graph) {
    FOR_EACH_NODE (node, graph) {
        Builder builder = builder_before(node);
        Value *result = unchanged_input(node);
        DType like = node_is(node, ONNX_CastLike) ? input_fact(node, 1)->type : WEFT_UNDEFINED;
        if (like != WEFT_UNDEFINED && like == input_fact(node, 0)->type) {
            result = node_input(node, 0);
        } else if (like != WEFT_UNDEFINED) {
            with_int(&builder, "to", like);
            with_attributes_of(&builder, node);
            result = EMIT(&builder, ONNX_Cast, node_input(node, 0));
        }
        replace_output(&builder, node, 0, result);
        TRY(builder.status);
    }
    return OK;
}
