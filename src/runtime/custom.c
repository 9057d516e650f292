#include "runtime/custom.h"

#include <stdio.h>
#include <string.h>

#include "ops/core/operator.h"
#include "runtime/boundary.h"

typedef struct {
    Operator descriptor; // First, so that a node's `op` leads here.
    weft_status (*run)(void *user, weft_call *call);
    void *user;
} Custom;

// The model's file is closed by the time that the operator asks for an attribute.
static Status custom_prepare(Setup *setup) {
    for (const Attribute *entry = setup->node->attributes; entry; entry = entry->next) {
        if (entry->tensor) {
            TRY(constant_load(entry->tensor));
        }
    }
    return OK;
}

Status replace_custom_operator(void *unused, Call *call, bool *is_replaced) {
    (void)unused;
    if (!(call->node->op->flags & OP_CUSTOM)) {
        return OK;
    }
    *is_replaced = true;
    const Custom *custom = (const Custom *)call->node->op;
    set_error("the custom operator failed");
    Status status = custom->run(custom->user, call);
    TRY(status == WEFT_PENDING ? WEFT_INVALID : status);
    for (int i = 0; i < call->output_count; i++) {
        REQUIRE(!wants_output(call, i) || call->out[i]->buffer,
                "the custom operator did not make output %d", i);
    }
    return OK;
}

// It has no id, so no pass takes a replaced operator for the built-in one.
static const Operator custom_descriptor = {
    .inputs = {0, VARIADIC},
    .outputs = {0, VARIADIC},
    .flags = OP_CUSTOM | OP_SIDE_EFFECT | OP_DATA_DEPENDENT | OP_CONTAINERS,
    .prepare = custom_prepare,
};

static Status describe(const weft_operator *given, Arena *arena, Table *table) {
    REQUIRE(given->name && given->run, "a custom operator needs a name and a function");
    const char *domain =
        given->domain && strcmp(given->domain, "ai.onnx") != 0 ? given->domain : "";
    size_t size = strlen(domain) + strlen(given->name) + sizeof ":";
    char *type = arena_alloc(arena, size, 1);
    Custom *custom = arena_alloc(arena, 1, sizeof(Custom));
    TRY_ALLOC(type && custom);
    (void)snprintf(type, size, "%s%s%s", domain, *domain ? ":" : "", given->name);
    *custom = (Custom){custom_descriptor, given->run, given->user};
    return table_put(table, type, strlen(type), custom);
}

Status describe_custom_operators(const weft_options *options, Arena *arena, Table *table) {
    for (size_t i = 0; i < options->operator_count; i++) {
        TRY(describe(&options->operators[i], arena, table));
    }
    return OK;
}

weft_status weft_call_input(weft_call *call, size_t index, weft_value *value) {
    *value = (weft_value){0};
    return index < (size_t)call->input_count
               ? export_value(call->in[index], &call->workspace->strings, value)
               : OK;
}

weft_status weft_call_attribute(weft_call *call, const char *name, weft_value *value) {
    static const DType types[] = {
        [ATTRIBUTE_FLOAT] = WEFT_FLOAT32,   [ATTRIBUTE_FLOATS] = WEFT_FLOAT32,
        [ATTRIBUTE_INT] = WEFT_INT64,       [ATTRIBUTE_INTS] = WEFT_INT64,
        [ATTRIBUTE_STRING] = WEFT_STRING,   [ATTRIBUTE_STRINGS] = WEFT_STRING,
        [ATTRIBUTE_OTHER] = WEFT_UNDEFINED,
    };
    const Attribute *attribute = attribute_find(call->node->attributes, name);
    *value = (weft_value){0};
    if (!attribute) {
        return OK;
    }
    if (attribute->tensor) {
        return export_value(&attribute->tensor->tensor, NULL, value);
    }
    REQUIRE(types[attribute->kind], "attribute '%s' is not a number, a string or a tensor", name);
    int64_t *length = call_temporary(call, 1, sizeof(int64_t));
    TRY_ALLOC(length);
    *length = (int64_t)attribute->count;
    *value = (weft_value){WEFT_TENSOR, types[attribute->kind], attribute->kind >= ATTRIBUTE_FLOATS,
                          length, attribute->items};
    return OK;
}

weft_status weft_call_output(weft_call *call, size_t index, weft_type type, int rank,
                             const int64_t *dims, void **data) {
    Shape shape;
    TRY(dtype_from_number(type, &type));
    TRY(shape_from_dims(&shape, rank, dims));
    TRY(shape_check(&shape, type));
    REQUIRE(type != WEFT_STRING, "a custom operator cannot make strings");
    if (index >= (size_t)call->output_count || !wants_output(call, (int)index)) {
        TRY_ALLOC(*data = call_temporary(call, shape_count(&shape), dtype_size(type)));
        return OK;
    }
    TRY(create_output(call, (int)index, type, &shape));
    *data = call->out[index]->data;
    return OK;
}
