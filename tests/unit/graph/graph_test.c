// The order of nodes, their bodies and their side effects.
#include "graph/module.h"
#include "graph/registry.h"
#include "support/model.h"

static void test_unsorted_nodes_are_sorted(void) {
    check_model("input x int32[1]; c = Add(a, b); b = Neg(a); a = Abs(x); output c; output b;",
                TEXTS("int32[1] = -3"), TEXTS("int32[1] = 0", "int32[1] = -3"));
}

static void test_only_a_body_counts_as_one(void) {
    Module *module = module_create();
    CHECK_OK(graph_create(module, NULL, &module->main));
    Graph *held = registry_hold(module, NULL);
    CHECK(held == module->main && !graph_may_have_bodies(held));
    graph_release(held);

    Graph *body = NULL;
    CHECK_OK(graph_create(module, module->main, &body));
    CHECK(graph_may_have_bodies(module->main));
    graph_release(body);
    CHECK(!graph_may_have_bodies(module->main));
    module_free(module);
}

static weft_status count_call(void *calls, weft_call *call) {
    void *data = NULL;
    TRY(weft_call_output(call, 0, WEFT_INT32, 0, NULL, &data));
    *(int *)data = ++*(int *)calls;
    return OK;
}

static void test_side_effects_are_not_folded_merged_or_removed(void) {
    int calls = 0;
    weft_operator counter = {"test", "Count", count_call, &calls};
    weft_context *context = open_model(
        "input c bool[]; a = test:Count(); b = test:Count(); d = Sub(b, a); output d;"
        "unused = If(c) then_branch={ e = test:Count(); output e; } else_branch={ output a; };",
        &(weft_options){.operators = &counter, .operator_count = 1});
    CHECK_EQUAL(calls, 0);
    CHECK_OK(weft_run(context, values_of(TEXTS("bool[] = 1"))));
    check_output(context, 0, "int32[] = 1");
    CHECK_EQUAL(calls, 3);
    weft_context_release(context);
}

int main(void) {
    test_unsorted_nodes_are_sorted();
    test_only_a_body_counts_as_one();
    test_side_effects_are_not_folded_merged_or_removed();
    return 0;
}
