// In-place operators, and the control edges that make them safe.
#include <string.h>

#include "onnx/memory_source.h"
#include "onnx/reader.h"
#include "passes/driver/driver.h"
#include "runtime/context.h"
#include "runtime/control_flow.h"
#include "support/model.h"

// `a` is read directly and through a view, before and after the node that overwrites it.
static const char readers_and_writer[] =
    "input x int32[4]; const at int64[1,1] = 0; const value int32[1] = 100; const square int64[2] "
    "= 2;"
    "a = Abs(x); early = ReduceSum(a) keepdims=0;"
    "b = ScatterND(a, at, value); total = ReduceSum(b) keepdims=0;"
    "view = Reshape(a, square); late = ReduceMax(view) keepdims=0;"
    "output early; output total; output late;";

static Node *find_node(const Graph *graph, const char *name) {
    FOR_EACH_NODE (node, graph) {
        if (strcmp(node->name, name) == 0) {
            return node;
        }
    }
    check_failed(__FILE__, __LINE__, "no node '%s'", name);
}

// Sorting a random permutation gives a random legal schedule.
static void shuffle(Graph *graph, Random *random) {
    Node *nodes[64];
    int count = 0;
    FOR_EACH_NODE (node, graph) {
        nodes[count++] = node;
    }
    for (; count > 0; count--) {
        int pick = random_int(random, 0, count - 1);
        node_move_before(nodes[pick], graph->sink);
        nodes[pick] = nodes[count - 1];
    }
    CHECK_OK(graph_sort(graph));
}

// Loads as weft_load does, but reschedules before compiling. Says whether the outputs are right.
static bool is_right_when_shuffled(Random *random, bool keeps_edges) {
    Bytes bytes = encode_model(readers_and_writer);
    weft_model model = {.references = 2, .module = module_create()};
    weft_source source = memory_source(bytes.data, bytes.size);
    CHECK_OK(onnx_read_model(model.module, &source, NULL));
    CHECK_OK(optimize(model.module, &(Supplied){&(Table){0}, control_flow_operators}, NULL));
    Node *writer = find_node(model.module->main, "b");
    CHECK_EQUAL(writer->overwrites, 0);
    writer->after = keeps_edges ? writer->after : NULL;
    shuffle(model.module->main, random);
    CHECK_OK(compile_module(model.module, &model.program));

    weft_context *context = NULL;
    CHECK_OK(weft_context_create(&model, &context));
    CHECK_OK(weft_run(context, values_of(TEXTS("int32[4] = -1 2 -3 4"))));
    const int32_t expected[] = {10, 109, 4};
    bool is_right = true;
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        weft_value output;
        CHECK_OK(weft_output(context, i, &output));
        is_right &= *(const int32_t *)output.data == expected[i];
    }
    weft_context_release(context);
    module_free(model.module);
    return is_right;
}

static void test_schedules_agree_only_with_the_edges(void) {
    Random random = {3};
    int wrong_without_edges = 0;
    for (int round = 0; round < 50; round++) {
        CHECK(is_right_when_shuffled(&random, true));
        wrong_without_edges += !is_right_when_shuffled(&random, false);
    }
    CHECK(wrong_without_edges > 10);
}

static void test_edges_are_distinct_and_never_to_the_writer(void) {
    weft_model *model = load_model("input x int32[4]; a = Abs(x); r = Concat(a, a) axis=0;"
                                   "b = Neg(a); c = Neg(b); output r; output c;",
                                   NULL);
    const Graph *graph = model->module->main;
    const ControlEdge *edge = find_node(graph, "b")->after;
    CHECK(edge && edge->node == find_node(graph, "r") && !edge->next);
    CHECK(find_node(graph, "c")->overwrites == 0 && !find_node(graph, "c")->after);
    weft_model_release(model);
}

static void check_copies(const char *rest, const char *expected) {
    const char *text = formatted("input x int32[2]; const at int64[1,1] = 0; const v int32[1] = 9;"
                                 "a = Abs(x); %s",
                                 rest);
    weft_model *model = load_model(text, NULL);
    CHECK_EQUAL(find_node(model->module->main, "b")->overwrites, -1);
    weft_model_release(model);
    check_model(text, TEXTS("int32[2] = -1 2"), TEXTS(expected));
}

static void test_a_writer_copies_when_it_must(void) {
    // A reader that depends on the writer would close a cycle.
    check_copies("b = ScatterND(a, at, v); y = Sub(b, a); output y;", "int32[2] = 8 0");
    check_copies("b = ScatterND(a, at, v); f = Flatten(a); output f; output b;",
                 "int32[2,1] = 1 2");
    check_copies("b = ScatterND(x, at, v); y = Add(b, a); output y;", "int32[2] = 10 4");
}

static void test_a_value_held_elsewhere_is_not_overwritten(void) {
    check_model("input x int32[2]; const zero int64[] = 0; a = Abs(x); list = SequenceConstruct(a);"
                "n = NonZero(x); m = Neg(n); b = Neg(a); c = SequenceAt(list, zero);"
                "output c; output b; output m;",
                TEXTS("int32[2] = -1 2"), TEXTS("int32[2] = 1 2", "int32[2] = -1 -2"));
}

static weft_status note_address(void *addresses, weft_call *call) {
    weft_value turn;
    weft_value carried;
    TRY(weft_call_input(call, 0, &turn));
    TRY(weft_call_input(call, 1, &carried));
    ((const void **)addresses)[*(const int64_t *)turn.data] = carried.data;
    void *data = NULL;
    return weft_call_output(call, 0, WEFT_BOOL, 1, (int64_t[]){0}, &data);
}

static void test_a_carried_value_is_updated_in_place(void) {
    const void *addresses[3];
    weft_operator spy = {"test", "Spy", note_address, (void *)addresses};
    weft_context *context = open_model(
        "input x int64[3]; const n int64[] = 3; const one int64[1] = 1; const column int64[2] = 1;"
        "y = Loop(n, _, x) body={ input i; input c; input s;"
        "    at = Reshape(i, column); v = Reshape(i, one); t = ScatterND(s, at, v);"
        "    seen = test:Spy(i, t); output c; output t; }; output y;",
        &(weft_options){.operators = &spy, .operator_count = 1});
    const weft_value *inputs = values_of(TEXTS("int64[3] = 7"));
    CHECK_OK(weft_run(context, inputs));
    check_output(context, 0, "int64[3] = 0 1 2");
    CHECK(addresses[0] != inputs->data && addresses[1] == addresses[0] &&
          addresses[2] == addresses[0]);
    CHECK_EQUAL(((const int64_t *)inputs->data)[0], 7);
    weft_context_release(context);
}

int main(void) {
    test_schedules_agree_only_with_the_edges();
    test_edges_are_distinct_and_never_to_the_writer();
    test_a_writer_copies_when_it_must();
    test_a_value_held_elsewhere_is_not_overwritten();
    test_a_carried_value_is_updated_in_place();
    return 0;
}
