// The registry of graphs, and its sweeps.
#include "graph/module.h"
#include "graph/registry.h"
#include "graph/sweep.h"
#include "support/model.h"

static void test_survivors_are_counted(void) {
    Module *module = module_create();
    Graph *outer = NULL;
    Graph *inner = NULL;
    CHECK_OK(graph_create(module, NULL, &outer));
    CHECK_OK(graph_create(module, outer, &inner));
    graph_release(outer);
    CHECK_EQUAL(registry_count(), 2);
    CHECK_EQUAL(sweep_graphs(module, SWEEP_ALL), 1);
    graph_release(inner);
    CHECK_EQUAL(registry_count(), 0);
    module_free(module);
}

int main(void) {
    test_survivors_are_counted();
    return 0;
}
