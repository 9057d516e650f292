// Instruction hooks, and their two uses: custom operators and profiles.
#include <string.h>

#include "runtime/context.h"
#include "support/model.h"

// Fills the first output of each node of one type with sevens, and logs what it sees.
typedef struct {
    Hook hook;
    const char *type;
    Status status; // What a replacement ends with.
    Text log;
} Spy;

static void spy_before(void *spy) {
    text_add(&((Spy *)spy)->log, "(");
}

static void spy_after(void *spy, const Call *call) {
    text_add(&((Spy *)spy)->log, "%s)", call ? call->node->type : "");
}

static Status spy_replace(void *user, Call *call, bool *is_replaced) {
    Spy *spy = user;
    text_add(&spy->log, "?");
    if (strcmp(call->node->type, spy->type) != 0) {
        return OK;
    }
    *is_replaced = true;
    if (call->node->op->flags & OP_DATA_DEPENDENT) {
        TRY(create_output(call, 0, WEFT_INT64, SHAPE(3)));
    }
    for (size_t i = 0; i < tensor_count(call->out[0]); i++) {
        ((int64_t *)call->out[0]->data)[i] = 7;
    }
    return spy->status == OK ? OK : fail(spy->status, "the spy failed");
}

static void add_spy(weft_context *context, Spy *spy, const char *type) {
    *spy = (Spy){
        .hook = {.before = spy_before, .after = spy_after, .replace = spy_replace, .user = spy},
        .type = type};
    hooks_add(&context->interpreter.hooks, &spy->hook);
}

static void remove_spy(weft_context *context, Spy *spy, const char *log) {
    CHECK_THAT(strcmp(text_chars(&spy->log), log) == 0, "it saw %s", text_chars(&spy->log));
    CHECK(hooks_remove(&context->interpreter.hooks, &spy->hook));
    text_free(&spy->log);
}

static const weft_options no_passes = {.disabled_passes = "all"};

static void check_replacement(const char *nodes, const char *type, const char *log,
                              const char *replaced, const char *plain) {
    weft_context *context =
        open_model(formatted("input x int64[2]; input c bool[]; %s output y;", nodes), &no_passes);
    const weft_value *inputs = values_of(TEXTS("int64[2] = 0 2", "bool[] = 1"));
    Spy spy;
    add_spy(context, &spy, type);
    CHECK_OK(weft_run(context, inputs));
    check_output(context, 0, replaced);
    remove_spy(context, &spy, log);

    add_spy(context, &spy, type);
    spy.status = WEFT_UNSUPPORTED;
    CHECK_EQUAL(weft_run(context, inputs), WEFT_UNSUPPORTED);
    CHECK_CONTAINS(weft_error(), formatted("(%s): the spy failed", type));
    CHECK(hooks_remove(&context->interpreter.hooks, &spy.hook));
    text_free(&spy.log);

    CHECK_OK(weft_run(context, inputs));
    check_output(context, 0, plain);
    weft_context_release(context);
}

// In a log, "()" is a walk, and "?" an offer to replace the instruction.
static void test_a_hook_replaces_an_instruction_and_is_called_after_it(void) {
    check_replacement("a = Abs(x); f = Flatten(a); y = Neg(f);", "Abs", "()(?Abs)(Flatten)(?Neg)",
                      "int64[2,1] = -7", "int64[2,1] = 0 -2");
    check_replacement("a = NonZero(x); y = Neg(a);", "NonZero", "()(?NonZero)()(?Neg)",
                      "int64[3] = -7", "int64[1,1] = -1");
    const char *choice =
        "y = If(c) then_branch={ a = Neg(x); output a; } else_branch={ output x; };";
    check_replacement(choice, "If", "()(?If)", "int64[3] = 7", "int64[2] = 0 -2");
    check_replacement(choice, "Neg", "()(?If)()(?Neg)(If)", "int64[2] = 7", "int64[2] = 0 -2");
}

static void test_one_hook_replaces_and_all_watch(void) {
    weft_context *context = open_model("input x int64[1]; y = Neg(x); output y;", NULL);
    Spy earlier;
    Spy later;
    add_spy(context, &earlier, "Neg");
    add_spy(context, &later, "Neg");
    CHECK_OK(weft_run(context, values_of(TEXTS("int64[1] = 1"))));
    remove_spy(context, &earlier, "()(Neg)");
    remove_spy(context, &later, "()(?Neg)");
    weft_context_release(context);
}

static void test_an_instruction_that_pauses_is_seen_once(void) {
    weft_context *context = open_model(
        "input x float32[256,256]; const w float32[256,256]; y = MatMul(x, w); output y;",
        &no_passes);
    Spy spy;
    int pauses = 0;
    add_spy(context, &spy, "");
    CHECK_OK(run_with_pauses(context, values_of(TEXTS("float32[256,256]")), &pauses));
    CHECK(pauses > 0);
    remove_spy(context, &spy, "()(?MatMul)");
    weft_context_release(context);
}

static weft_status add_offset(void *unused, weft_call *call) {
    weft_value input;
    weft_value offset;
    void *data = unused;
    TRY(weft_call_input(call, 0, &input));
    TRY(weft_call_attribute(call, "offset", &offset));
    if (offset.kind == WEFT_NONE) {
        return weft_fail(WEFT_INVALID, "no offset");
    }
    TRY(weft_call_output(call, 0, input.type, input.rank, input.dims, &data));
    *(float *)data = *(const float *)input.data + *(const float *)offset.data;
    return OK;
}

static void test_custom_operator_replaces_one_that_would_fuse(void) {
    weft_options options = {.operators = &(weft_operator){.name = "Relu", .run = add_offset},
                            .operator_count = 1};
    const char *text = "input x float32[1,1]; const w float32[1,1] = 2; m = MatMul(x, w); y = "
                       "Relu(m) %s; output y;";
    weft_context *context = open_model(formatted(text, "offset=0.5"), &options);
    CHECK_OK(weft_run(context, values_of(TEXTS("float32[1,1] = -1"))));
    check_output(context, 0, "float32[1,1] = -1.5");
    weft_context_release(context);

    context = open_model(formatted(text, ""), &options);
    CHECK_EQUAL(weft_run(context, values_of(TEXTS("float32[1,1]"))), WEFT_INVALID);
    CHECK_CONTAINS(weft_error(), "node 'y' (Relu): no offset");
    weft_context_release(context);
}

static void run_offset_model(weft_context *context, const weft_value *input) {
    CHECK_OK(weft_run(context, input));
    check_output(context, 0, "float32[1] = -2.5");
}

static void test_a_profile_comes_and_goes_around_a_custom_operator(void) {
    weft_operator offset = {"test", "Offset", add_offset, NULL};
    weft_context *context =
        open_model("input x float32[1]; a = test:Offset(x) offset=0.5; y = Neg(a); output y;",
                   &(weft_options){.operators = &offset, .operator_count = 1});
    const weft_value *input = values_of(TEXTS("float32[1] = 2"));
    const char *json = NULL;
    CHECK_EQUAL(weft_profile_end(context, &json), WEFT_INVALID);
    weft_profile_start(context);
    run_offset_model(context, input);
    weft_profile_start(context);
    run_offset_model(context, input);
    CHECK_OK(weft_profile_end(context, &json));
    const char *event = "\"test:Offset\",\"inputs\":\"float32[1]\",\"outputs\":\"float32[1]\"";
    CHECK_CONTAINS(json, event);
    CHECK(!strstr(strstr(json, event) + 1, event));
    CHECK_CONTAINS(json, "\"op_name\":\"Neg\"");

    // What the operator borrows for its attribute goes back to the pool after each run.
    uint64_t allocations = mem_use().allocations;
    for (int i = 0; i < 100; i++) {
        CHECK_OK(weft_run(context, input));
    }
    CHECK_EQUAL(mem_use().allocations, allocations);
    check_output(context, 0, "float32[1] = -2.5");
    weft_context_release(context);
}

static void test_profile_escapes_names(void) {
    weft_context *context =
        open_model("input x float32[1]; \"a\\\n\" = Neg(x); output \"a\\\n\";", NULL);
    const char *json = NULL;
    weft_profile_start(context);
    CHECK_OK(weft_run(context, values_of(TEXTS("float32[1]"))));
    CHECK_OK(weft_profile_end(context, &json));
    CHECK_CONTAINS(json, "\"name\":\"a\\u005c\\u000a\",\"args\":{\"op_name\":\"Neg\"");
    weft_context_release(context);
}

int main(void) {
    test_a_hook_replaces_an_instruction_and_is_called_after_it();
    test_one_hook_replaces_and_all_watch();
    test_an_instruction_that_pauses_is_seen_once();
    test_custom_operator_replaces_one_that_would_fuse();
    test_a_profile_comes_and_goes_around_a_custom_operator();
    test_profile_escapes_names();
    return 0;
}
