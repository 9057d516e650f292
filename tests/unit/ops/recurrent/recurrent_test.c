// What the differential tests cannot ask of onnxruntime: other types, empty sizes and bad inputs.
#include "support/one_node.h"

// With these weights and Relu, the state is the running sum of the inputs.
static void test_running_sum(const char *type) {
    const char *text =
        formatted("input x %s; input lengths int32; const w %s[2,1,1] = 1;"
                  "y, last = RNN(x, w, w, _, lengths) direction=\"bidirectional\" layout=1"
                  "    activations=[\"Relu\", \"relu\"]; output y; output last;",
                  type, type);
    check_model(text, TEXTS(formatted("%s[3,3,1] = 1 2 4 8 16 32 1 1 1", type), "int32[3] = 3 2 0"),
                TEXTS(formatted("%s[3,3,2,1] = 1 7 3 6 7 4 8 24 24 16 0 0 0 0 0 0 0 0", type),
                      formatted("%s[3,2,1] = 7 7 24 24 0 0", type)));
}

// With no weights every gate is 1/2, so the memory halves and the output is tanh(memory) / 2.
static void test_float64_lstm(void) {
    check_call("LSTM(a, b, b, _, _, _, c)",
               TEXTS("float64[2,1,1]", "float64[1,4,1] = 0", "float64[1,1,1] = 2"),
               "float64[2,1,1,1] = 0.38079708 0.23105858");
}

static void test_empty(void) {
    const char *state = "float32[1,6,2]";
    check_call("GRU(a, b, c)", TEXTS("float32[0,2,3]", "float32[1,6,3]", state),
               "float32[0,1,2,2]");
    check_call("GRU(a, b, c)", TEXTS("float32[2,0,3]", "float32[1,6,3]", state),
               "float32[2,1,0,2]");
    check_call("GRU(a, b, c)", TEXTS("float32[1,1,0]", "float32[1,6,0]", state),
               "float32[1,1,1,2] = 0");
    check_model("input x float32; const w float32[1,2,2]; _, last = RNN(x, w, w); output last;",
                TEXTS("float32[0,1,2]"), TEXTS("float32[1,1,2] = 0"));
}

static void test_refusals(void) {
    const char *x = "float32[2,1,3]";
    const char *w = "float32[1,8,3]";
    const char *r = "float32[1,8,2]";
    check_call_refused("LSTM(a, b, c) hidden_size=3", TEXTS(x, w, r), "hidden_size is 3");
    check_call_refused("LSTM(a, b, c) direction=\"bidirectional\"", TEXTS(x, w, r), "2 direction");
    check_call_refused("LSTM(a, b, c) direction=\"up\"", TEXTS(x, w, r), "direction");
    check_call_refused("LSTM(a, b, c) activations=[\"Tanh\"]", TEXTS(x, w, r), "3 activations");
    check_call_refused("RNN(a, b, c) activations=[\"Cube\"]", TEXTS(x, w, r), "'Cube'");
    check_call_refused("LSTM(a, b, c) clip=-1.0", TEXTS(x, w, r), "clip");
    check_call_refused("LSTM(a, b, b)", TEXTS(x, w), "input 2");
    check_call_refused("LSTM(a, b, b)", TEXTS(x, r), "input 1");
    check_call_refused("LSTM(a, b, c, d)", TEXTS(x, w, r, "float32[1,8]"), "input 3");
    check_call_refused("LSTM(a, b, c, _, d)", TEXTS(x, w, r, "int32[1] = 3"), "has length 3");
    check_call_refused("LSTM(a, b, c, _, d)", TEXTS(x, w, r, "int32[1] = -1"), "has length -1");
    check_call_refused("LSTM(a, b, c, _, _, d)", TEXTS(x, w, r, "float32[1,2,2]"), "input 5");
}

int main(void) {
    test_running_sum("float32");
    test_running_sum("float64");
    test_running_sum("float16");
    test_running_sum("bfloat16");
    test_float64_lstm();
    test_empty();
    test_refusals();
    return 0;
}
