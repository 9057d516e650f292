// A KV cache that is state grows in place, and gives the answers of one that is passed in and out.
#include "runtime/context.h"
#include "support/model.h"

enum { TOKENS = 150 };

// Each form of attention makes `y`, and the keys and values `keys` and `values`, from `x` and the
// pasts. After it comes a division that fails if `divisor` is 0.
static const char frame_text[] =
    "opset 23; opset com.microsoft 1;"
    "input x %s[1,2,s,16]; input divisor int32[]; input pk %s[1,2,p,16]; input pv %s[1,2,p,16];"
    "const yes bool[] = 1; const once int64[] = 1; n = Neg(x); %s"
    "whole = Cast(y) to=6; late = Div(whole, divisor);"
    "output y; output keys; output values; output late;";

#define SPELLED(k, v, y)                                                                 \
    k " = Concat(pk, x) axis=2;" v " = Concat(pv, n) axis=-2;"                           \
      "kt = Transpose(" k ") perm=[0,1,3,2]; s = MatMul(x, kt); w = Softmax(s);" y " = " \
      "MatMul(w, " v ");"

static const char spelled[] = SPELLED("keys", "values", "y");
static const char standard[] = "y, keys, values = Attention(x, x, n, _, pk, pv) is_causal=1;";
static const char grouped[] =
    "const flat int64[3] = 1 -1 32; const one int32[1] = 1; a = Reshape(x, flat); b = Neg(a);"
    "old = Shape(pk) start=2 end=3; new = Shape(x) start=2 end=3; sum = Add(old, new);"
    "total = Cast(sum) to=6; last = Sub(total, one);"
    "y, keys, values = com.microsoft:GroupQueryAttention(a, a, b, pk, pv, last, total)"
    "    num_heads=2 kv_num_heads=2;";
static const char in_branch[] =
    "c = Greater(divisor, minus); const minus int32[] = -1;"
    "y, keys, values = If(c) then_branch={" SPELLED(
        "a", "b", "r") "output r; output a; output b; }"
                       "    else_branch={ output x; output x; output n; };";

// These read a cache in ways that need a dense copy, or append to one past twice.
static const char also_read[] = "r, keys, values = Attention(x, x, n, _, pk, pv);"
                                "m = ReduceSum(keys); y = Add(r, m);";
static const char forked[] = "r, keys, values = Attention(x, x, n, _, pk, pv);"
                             "o = Attention(x, n, x, _, pk, pv); y = Add(r, o);";
static const char scanned[] =
    "r, keys, values = Attention(x, x, n, _, pk, pv);"
    "all = Loop(once, yes) body={ input i int64[]; input go bool[]; output go; output keys; };"
    "m = ReduceSum(all); y = Add(r, m);";

static const weft_state links[] = {{"keys", "pk"}, {"values", "pv"}};

typedef struct {
    weft_context *kept;
    weft_context *passed[2]; // They take turns, as one's outputs are the other's inputs.
    weft_value inputs[4];
    const char *type;
    int steps;
} Decoders;

static Decoders open_decoders(const char *attention, const char *type) {
    const char *text = formatted(frame_text, type, type, type, attention);
    weft_value empty = value_of(formatted("%s[1,2,0,16]", type));
    return (Decoders){
        .kept = open_model(text, &(weft_options){.states = links, .state_count = 2}),
        .passed = {open_model(text, NULL), open_model(text, NULL)},
        .inputs = {[2] = empty, [3] = empty},
        .type = type,
    };
}

static void close_decoders(const Decoders *decoders) {
    weft_context_release(decoders->kept);
    weft_context_release(decoders->passed[0]);
    weft_context_release(decoders->passed[1]);
}

static weft_value tokens(const Decoders *decoders, int count) {
    return value_of(formatted("%s[1,2,%d,16]", decoders->type, count));
}

// Runs both ways on the same tokens, and compares the first `compared` outputs.
static void step(Decoders *decoders, int count, size_t compared) {
    weft_context *passed = decoders->passed[decoders->steps++ % 2];
    weft_value *inputs = decoders->inputs;
    inputs[0] = tokens(decoders, count);
    inputs[1] = value_of("int32[] = 1");
    CHECK_OK(weft_run(passed, inputs));
    CHECK_OK(weft_run(decoders->kept, (weft_value[4]){inputs[0], inputs[1]}));
    for (size_t i = 0; i < compared; i++) {
        weft_value actual;
        weft_value expected;
        CHECK_OK(weft_output(decoders->kept, i, &actual));
        CHECK_OK(weft_output(passed, i, &expected));
        check_same_value(&actual, &expected);
    }
    CHECK_OK(weft_output(passed, 1, &inputs[2]));
    CHECK_OK(weft_output(passed, 2, &inputs[3]));
}

// Decodes a prompt and then single tokens. Gives how often the keys changed their address.
static int count_moves(const char *attention, const char *type) {
    Decoders decoders = open_decoders(attention, type);
    const void *address = NULL;
    int moves = 0;
    for (int token = 0; token < TOKENS; token++) {
        step(&decoders, token % 50 == 0 ? 9 : 1, token % 7 == 0 ? 3 : 1);
        moves += decoders.kept->states[0].value.data != address;
        address = decoders.kept->states[0].value.data;
    }
    close_decoders(&decoders);
    return moves;
}

static void test_appending_rarely_moves_the_cache(void) {
    const char *const forms[] = {spelled, standard, grouped, in_branch};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        CHECK_EQUAL(count_moves(forms[i], "float32"), 3);
        CHECK_EQUAL(count_moves(forms[i], "float16"), 3);
    }
}

static void test_other_readers_see_a_dense_cache(void) {
    count_moves(also_read, "float32");
    count_moves(forked, "float32");
    count_moves(scanned, "float32");
}

static void test_failed_and_cancelled_runs_leave_the_cache(void) {
    Decoders decoders = open_decoders(spelled, "float32");
    step(&decoders, 5, 3);
    weft_value doomed[4] = {tokens(&decoders, 2), value_of("int32[] = 0")};
    CHECK_EQUAL(weft_run(decoders.kept, doomed), WEFT_INVALID);
    CHECK_CONTAINS(weft_error(), "'late'");
    step(&decoders, 1, 3);
    for (int instructions = 0; instructions < 7; instructions++) {
        CHECK_OK(weft_start(decoders.kept, doomed));
        for (int i = 0; i < instructions; i++) {
            CHECK_EQUAL(weft_step(decoders.kept, 0), WEFT_PENDING);
        }
        weft_cancel(decoders.kept);
        step(&decoders, 1, 3);
    }
    close_decoders(&decoders);
}

int main(void) {
    test_appending_rarely_moves_the_cache();
    test_other_readers_see_a_dense_cache();
    test_failed_and_cancelled_runs_leave_the_cache();
    return 0;
}
