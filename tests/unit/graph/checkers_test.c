// The checkers: who registers them, who asks, and what a refusal does.
#include <string.h>

#include "graph/checkers.h"
#include "onnx/memory_source.h"
#include "onnx/reader.h"
#include "passes/driver/driver.h"
#include "runtime/context.h"
#include "runtime/control_flow.h"
#include "support/model.h"

static const char known_if[] = "input x float32[2]; const c bool[] = 0;"
                               "y = If(c) then_branch={ a = Abs(x); output a; }"
                               "          else_branch={ b = Neg(x); output b; }; output y;";

static const char known_if_in_function[] =
    "input x float32[2]; const c bool[] = 0; y = local:F(x, c); output y;"
    "function local:F { input p; input q;"
    "    r = If(q) then_branch={ a = Abs(p); output a; } else_branch={ b = Neg(p); output b; };"
    "    output r; }";

static Status refuse(Graph *graph) {
    return invalid("'%s' is refused", graph->name);
}

static Status allow(Graph *graph) {
    (void)graph;
    return OK;
}

// Reads a model whose graphs all have `checker`, if it is given, ahead of Weft's own.
static Module *read_with(const char *text, Check check, Checker *checker) {
    Module *module = module_create();
    checkers_register(&module->checkers, check, checker);
    Bytes bytes = encode_model(text);
    weft_source source = memory_source(bytes.data, bytes.size);
    CHECK_OK(onnx_read_model(module, &source, NULL));
    return module;
}

static Status run_passes(Module *module) {
    return optimize(module, &(Supplied){&(Table){0}, control_flow_operators}, NULL);
}

// Finishes the load and frees the module. However many Ifs are left, the model must negate.
static void check_ifs_left(Module *module, int count) {
    weft_model model = {.references = 2, .module = module};
    CHECK_OK(run_passes(module));
    CHECK_EQUAL(count_nodes(&model, "If"), count);
    CHECK_OK(compile_module(module, &model.program));
    weft_context *context = NULL;
    CHECK_OK(weft_context_create(&model, &context));
    CHECK_OK(weft_run(context, values_of(TEXTS("float32[2] = 1 -2"))));
    check_output(context, 0, "float32[2] = -1 2");
    weft_context_release(context);
    module_free(module);
}

static void check_load_fails(Module *module, const char *message) {
    CHECK_EQUAL(run_passes(module), WEFT_INVALID);
    CHECK_CONTAINS(weft_error(), message);
    module_free(module);
}

static void test_no_checker_passes_and_the_first_stands(void) {
    Module *module = module_create();
    CHECK_OK(graph_create(module, NULL, &module->main));
    Graph *graph = module->main;
    CHECK_OK(graph_check(graph, CHECK_INLINABLE));
    checkers_register(&graph->checkers, CHECK_INLINABLE, refuse);
    checkers_register(&graph->checkers, CHECK_INLINABLE, allow);
    CHECK_EQUAL(graph_check(graph, CHECK_INLINABLE), WEFT_INVALID);
    CHECK_OK(graph_check(graph, CHECK_STRUCTURE));
    module_free(module);
}

static void test_a_refused_branch_stays_in_its_if(void) {
    check_ifs_left(read_with(known_if, CHECK_INLINABLE, NULL), 0);
    check_ifs_left(read_with(known_if, CHECK_INLINABLE, refuse), 1);
}

static void test_a_refused_function_fails_the_load(void) {
    check_load_fails(read_with(known_if_in_function, CHECK_INLINABLE, refuse),
                     "'local:F' is refused");
}

static void test_no_branch_is_copied_past_the_limit(void) {
    Module *module = read_with(known_if, CHECK_INLINABLE, NULL);
    module->inlined = MAX_INLINED + 1;
    check_ifs_left(module, 1);
}

// The call is within the limit, and takes the model past it. The If that is left is a copy.
static void test_a_copied_body_keeps_its_checkers(void) {
    check_ifs_left(read_with(known_if_in_function, CHECK_INLINABLE, NULL), 0);
    Module *module = read_with(known_if_in_function, CHECK_INLINABLE, NULL);
    module->inlined = MAX_INLINED;
    check_ifs_left(module, 1);
}

static Status refuse_graph_without_if(Graph *graph) {
    return graph->parent || strcmp(graph->first->type, "If") == 0 ? OK : refuse(graph);
}

static void test_a_failed_verification_names_the_pass(void) {
    check_load_fails(read_with(known_if, CHECK_STRUCTURE, refuse), "reading left a broken graph");
    check_load_fails(read_with(known_if, CHECK_STRUCTURE, refuse_graph_without_if),
                     "fold-constants left a broken graph");
}

#ifndef NDEBUG
static void test_a_graph_that_was_read_can_be_verified(void) {
    Module *module =
        read_with("input x float32[1]; a = Neg(x); b = Abs(a); output b;", CHECK_STRUCTURE, NULL);
    Graph *graph = module->main;
    CHECK_OK(graph_check(graph, CHECK_STRUCTURE));
    node_move_before(graph->first, graph->sink);
    CHECK_EQUAL(graph_check(graph, CHECK_STRUCTURE), WEFT_INVALID);
    CHECK_CONTAINS(weft_error(), "'a' is used before it is made");
    module_free(module);
}
#endif

int main(void) {
    test_no_checker_passes_and_the_first_stands();
    test_a_refused_branch_stays_in_its_if();
    test_a_refused_function_fails_the_load();
    test_no_branch_is_copied_past_the_limit();
    test_a_copied_body_keeps_its_checkers();
    test_a_failed_verification_names_the_pass();
#ifndef NDEBUG
    test_a_graph_that_was_read_can_be_verified();
#endif
    return 0;
}
