// Instruction hooks, and their two uses: custom operators and profiles.
#include "base/status.h"
#include "support/model.h"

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
    test_custom_operator_replaces_one_that_would_fuse();
    test_profile_escapes_names();
    return 0;
}
