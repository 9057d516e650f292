// Holds an embedding table once when the output layer is tied to it.
//
// Such a model gives the same bytes to GatherBlockQuantized and, in another shape, to MatMulNBits.
// A row of the table is a column of the product's weights, so it can be read from their pack.
#include "passes/pass.h"

static bool have_same_elements(const Value *a, const Value *b) {
    if (!a || !b || !a->constant || !b->constant) {
        return !a && !b;
    }
    const Constant *first = a->constant;
    const Constant *second = b->constant;
    return first == second || (first->source && first->source == second->source &&
                               first->offset == second->offset && a->fact.type == b->fact.type &&
                               tensor_count(&first->tensor) == tensor_count(&second->tensor));
}

static bool has_rows(const Value *value, int64_t rows) {
    return !value || (value->fact.shape.rank == 2 && value->fact.shape.dims[0] == rows);
}

static bool is_tied(Node *gather, Node *product) {
    int64_t rows = node_int(product, "N", 0);
    int64_t bits = node_int(product, "bits", 4);
    const Value *zeros = node_input(gather, 3);
    const Value *table = node_input(gather, 0);
    if (!have_same_elements(table, node_input(product, 1)) ||
        !have_same_elements(node_input(gather, 2), node_input(product, 2)) ||
        !have_same_elements(zeros, node_input(product, 3)) || node_input(product, 4) ||
        !has_rows(table, rows) || !has_rows(node_input(gather, 2), rows) ||
        !has_rows(zeros, rows)) {
        return false;
    }
    int64_t quantize_axis = node_int(gather, "quantize_axis", 1);
    return (!zeros || zeros->fact.type == WEFT_UINT8) && node_int(gather, "gather_axis", 0) == 0 &&
           (quantize_axis == 1 || quantize_axis == -1) && node_int(gather, "bits", 4) == bits &&
           node_int(gather, "block_size", 128) == node_int(product, "block_size", 0) && bits > 0 &&
           table->fact.shape.dims[1] * 8 / bits == node_int(product, "K", 0);
}

static Status share_with_products(Graph *graph, Table *products) {
    FOR_EACH_NODE (node, graph) {
        const Constant *codes = node_constant(node, 1);
        if (codes && node_is(node, "com.microsoft:MatMulNBits")) {
            TRY(table_put(products, &codes->offset, sizeof codes->offset, node));
        }
    }
    FOR_EACH_NODE (node, graph) {
        const Constant *table = node_constant(node, 0);
        if (!table || !node_is(node, "com.microsoft:GatherBlockQuantized")) {
            continue;
        }
        Node *product = table_get(products, &table->offset, sizeof table->offset);
        if (product && is_tied(node, product)) {
            Builder builder = builder_before(node);
            with_attributes_of(&builder, product);
            replace_output(&builder, node, 0,
                           EMIT(&builder, "internal:GatherNBits", node_input(node, 1),
                                node_input(product, 1), node_input(product, 2),
                                node_input(product, 3)));
            TRY(builder.status);
        }
    }
    return OK;
}

Status share_tables(Graph *graph) {
    Table products = {0};
    Status status = share_with_products(graph, &products);
    table_free(&products);
    return status;
}
