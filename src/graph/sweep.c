#include "graph/sweep.h"

#include "graph/module.h"
#include "graph/registry.h"

static Status set_mark(Graph *graph, void *is_marked) {
    graph->is_marked = *(const bool *)is_marked;
    return OK;
}

static bool is_function(const Graph *graph) {
    return graph->is_function;
}

static bool is_unused(const Graph *graph) {
    return !graph->is_function && !graph->is_marked;
}

static Graph *hold_chosen(const Module *module, Sweep sweep) {
    if (sweep != SWEEP_UNUSED) {
        return registry_hold(module, sweep == SWEEP_FUNCTIONS ? is_function : NULL);
    }
    (void)graph_visit(module->main, set_mark, &(bool){true});
    Graph *held = registry_hold(module, is_unused);
    (void)graph_visit(module->main, set_mark, &(bool){false});
    return held;
}

size_t sweep_graphs(Module *module, Sweep sweep) {
    Graph *held = hold_chosen(module, sweep);
    for (Graph *graph = held; graph; graph = graph->next_held) {
        graph_drop_references(graph);
    }
    size_t survivors = 0;
    while (held) {
        Graph *next = held->next_held;
        survivors += held->references > 1;
        graph_release(held);
        held = next;
    }
    return survivors;
}
