// Makes one node of those that compute the same thing from the same values.
#include <string.h>

#include "passes/core/pass.h"

// Constants up to this size are compared by content. Exporters write a new one for each use.
enum { SMALL_CONSTANT_BYTES = 128 };

typedef struct {
    Arena keys;
    Table constants;
    Table nodes;
} Merger;

typedef struct {
    DType type;
    Shape shape;
    char elements[SMALL_CONSTANT_BYTES];
} ConstantKey;

typedef struct {
    const Operator *op;
    uint64_t outputs;
    uint32_t attributes;
    int opset;
    const void *inputs[];
} NodeKey;

// What stands for a value in a key: for a small constant, the first one with the same content.
static Status identity_of(Merger *merger, const Value *value, const void **identity) {
    Constant *constant = value ? value->constant : NULL;
    *identity = constant ? (const void *)constant : value;
    if (!constant || constant->tensor.type == WEFT_STRING ||
        tensor_bytes(&constant->tensor) > SMALL_CONSTANT_BYTES) {
        return OK;
    }
    const Tensor *tensor = &constant->tensor;
    ConstantKey key;
    memset(&key, 0, sizeof key);
    key.type = tensor->type;
    TRY(shape_from_dims(&key.shape, tensor->shape.rank, tensor->shape.dims));
    TRY(constant_load(constant));
    TRY(constant_read(constant, 0, tensor_count(tensor), key.elements));
    size_t size = offsetof(ConstantKey, elements) + tensor_bytes(tensor);
    const void *first = table_get(&merger->constants, &key, size);
    if (first) {
        *identity = first;
        return OK;
    }
    const void *kept = arena_copy(&merger->keys, &key, size);
    TRY_ALLOC(kept);
    return table_put(&merger->constants, kept, size, constant);
}

// It ignores order, and sees enough of the values to keep most different nodes apart.
static uint32_t hash_attributes(const Node *node) {
    uint32_t hash = 0;
    for (const Attribute *entry = node->attributes; entry; entry = entry->next) {
        bool is_int = entry->kind == ATTRIBUTE_INT || entry->kind == ATTRIBUTE_INTS;
        hash += is_int ? hash_bytes(entry->items, entry->count * sizeof(int64_t)) : 1;
    }
    return hash;
}

static Status merge_node(Merger *merger, Node *node) {
    size_t size = sizeof(NodeKey) + (size_t)node->input_count * sizeof(void *);
    NodeKey *key = arena_alloc(&merger->keys, size, 1);
    TRY_ALLOC(key);
    key->op = node->op;
    key->opset = node->opset;
    key->attributes = hash_attributes(node);
    key->outputs = 1;
    for (int i = 0; i < node->output_count; i++) {
        key->outputs = key->outputs << 1 | (node->outputs[i] != NULL);
    }
    for (int i = 0; i < node->input_count; i++) {
        TRY(identity_of(merger, node_input(node, i), &key->inputs[i]));
    }
    const Node *first = table_get(&merger->nodes, key, size);
    if (!first || !attributes_equal(first->attributes, node->attributes)) {
        return table_put(&merger->nodes, key, size, node);
    }
    for (int i = 0; i < node->output_count; i++) {
        if (node->outputs[i]) {
            value_replace(node->outputs[i], first->outputs[i]);
        }
    }
    return OK;
}

Status merge_duplicates(Graph *graph) {
    Merger merger = {0};
    Status status = OK;
    FOR_EACH_NODE (node, graph) {
        // The key has a bit for each output.
        bool is_mergeable =
            !next_with_body(node->attributes) && node_is_pure(node) && node->output_count < 64;
        if (status == OK && is_mergeable) {
            status = merge_node(&merger, node);
        }
    }
    table_free(&merger.constants);
    table_free(&merger.nodes);
    arena_free(&merger.keys);
    return status;
}
