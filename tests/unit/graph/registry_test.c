// The registry of graphs, its sweeps and its checkers.
#include "graph/module.h"
#include "graph/registry.h"
#include "graph/sweep.h"
#include "support/model.h"

static Status refuse(Graph *graph) {
    return invalid("'%s' is refused", graph->name);
}

static Status allow(Graph *graph) {
    return graph ? OK : WEFT_INVALID;
}

static void test_first_checker_stands_and_survivors_are_counted(void) {
    Module *module = module_create();
    Graph *outer = NULL;
    Graph *inner = NULL;
    CHECK_OK(graph_create(module, NULL, &outer));
    CHECK_OK(graph_create(module, outer, &inner));
    CHECK_OK(graph_check(outer, CHECK_INLINABLE));
    graph_set_checker(outer, CHECK_INLINABLE, refuse);
    graph_set_checker(outer, CHECK_INLINABLE, allow);
    CHECK_EQUAL(graph_check(outer, CHECK_INLINABLE), WEFT_INVALID);

    graph_release(outer);
    CHECK_EQUAL(registry_count(), 2);
    CHECK_EQUAL(sweep_graphs(module, SWEEP_ALL), 1);
    graph_release(inner);
    CHECK_EQUAL(registry_count(), 0);
    module_free(module);
}

int main(void) {
    test_first_checker_stands_and_survivors_are_counted();
    return 0;
}
