#include "passes/match/measured_values.h"

#include "ops/analysis/symbolic.h"

// Each Shape of a value looks at the others, so their number must be bounded.
enum { MOST_MEASURES = 32 };

static bool is_only_measured(const Value *value) {
    int count = 0;
    FOR_EACH_USE (use, value) {
        if (!node_is(use->node, ONNX_Shape) || ++count > MOST_MEASURES) {
            return false;
        }
    }
    return value->role == VALUE_RESULT;
}

// The node may be a Shape, or take one element from a Shape.
static Status bypass(Node *node) {
    const Node *shape =
        node_is(node, ONNX_Shape) ? node : producer_of(node_input(node, 0), ONNX_Shape);
    Value *size = node_output(node, 0);
    if (!shape || !size || size->fact.type != WEFT_INT64 || size->fact.shape.rank > 1 ||
        known_count(&size->fact) != 1 || !is_only_measured(node_input(shape, 0))) {
        return OK;
    }
    Symbolic dimension = nonempty_element(size, 0);
    if (!is_dimension(dimension) || dimension.source == node_input(shape, 0)) {
        return OK;
    }
    Builder builder = builder_before(node);
    Value *list = emit_dimension(&builder, (Value *)dimension.source, dimension.axis);
    replace_output(&builder, node, 0,
                   size->fact.shape.rank ? list : EMIT(&builder, ONNX_Squeeze, list));
    return builder.status;
}

Status bypass_measured_values(Graph *graph) {
    FOR_EACH_NODE (node, graph) {
        TRY(bypass(node));
    }
    return OK;
}
