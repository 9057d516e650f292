// Constant never runs: it becomes a constant value when the model loads.
#include <string.h>

#include "ops/core/builder.h"

static Value *emit_attribute(Builder *builder, const Attribute *attribute) {
    const Shape *list = SHAPE((int64_t)attribute->count);
    switch (attribute->kind) {
    case ATTRIBUTE_TENSOR:
        return emit_constant(builder, attribute->tensor);
    case ATTRIBUTE_FLOAT:
        return emit_tensor(builder, WEFT_FLOAT32, SCALAR_SHAPE, attribute->items);
    case ATTRIBUTE_FLOATS:
        return emit_tensor(builder, WEFT_FLOAT32, list, attribute->items);
    case ATTRIBUTE_INT:
        return emit_tensor(builder, WEFT_INT64, SCALAR_SHAPE, attribute->items);
    case ATTRIBUTE_INTS:
        return emit_tensor(builder, WEFT_INT64, list, attribute->items);
    case ATTRIBUTE_STRING:
        return emit_tensor(builder, WEFT_STRING, SCALAR_SHAPE, attribute->items);
    case ATTRIBUTE_STRINGS:
        return emit_tensor(builder, WEFT_STRING, list, attribute->items);
    default:
        builder->status = invalid("attribute '%s' is not a value", attribute->name);
        return NULL;
    }
}

static Status constant_expand(Builder *builder, Node *node) {
    const Attribute *attribute = node->attributes;
    REQUIRE(attribute && !attribute->next && strstr(attribute->name, "value"),
            "it needs exactly one attribute, which gives its value");
    replace_output(builder, node, 0, emit_attribute(builder, attribute));
    return builder->status;
}

const Operator constant_operators[] = {
    {.id = ONNX_Constant, .expand = constant_expand},
    {0},
};
