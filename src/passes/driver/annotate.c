#include "passes/driver/annotate.h"

#include "passes/core/pass.h"

static Status annotate_graph(Graph *graph, void *unused) {
    (void)unused;
    FOR_EACH_NODE_OF (node, graph, ONNX_Gather, ONNX_Transpose) {
        if (node_is(node, ONNX_Gather)) {
            node_input(node, 0)->is_gathered = true;
        } else if (node_constant(node, 0)) {
            node_output(node, 0)->is_transposed_constant = true;
        }
    }
    return OK;
}

Status annotate_values(Module *module) {
    return graph_visit(module->main, annotate_graph, NULL);
}
