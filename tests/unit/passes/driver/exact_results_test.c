// What plain float32 gets exactly stays exact, with the passes and without them, and huge values
// reach no output that they have no part in.
#include "base/tensor.h"
#include "support/model.h"

// The model's output is y. `tolerance` is relative to each element by itself.
static void check_within(const char *body, const char *const *inputs, const char *expected,
                         double tolerance) {
    static const weft_options ways[] = {{.disabled_passes = ""}, {.disabled_passes = "all"}};
    const char *text = formatted("%s; output y;", body);
    weft_value wanted = value_of(expected);
    Tensor right = {.kind = wanted.kind, .type = wanted.type, .data = (void *)wanted.data};
    CHECK_OK(shape_from_dims(&right.shape, wanted.rank, wanted.dims));
    for (size_t way = 0; way < COUNT_OF(ways); way++) {
        weft_context *context = open_model(text, &ways[way]);
        weft_value actual;
        CHECK_OK(weft_run(context, values_of(inputs)));
        CHECK_OK(weft_output(context, 0, &actual));
        check_same_value(&actual, &wanted);
        Tensor got = right;
        got.data = (void *)actual.data;
        for (size_t i = 0; i < tensor_count(&right); i++) {
            double a = tensor_float(&got, i);
            double b = tensor_float(&right, i);
            CHECK_THAT(a == b || MAX(a - b, b - a) <= tolerance * MAX(b, -b),
                       "element %zu is %.9g, not %.9g, in: %s", i, a, b, text);
        }
        weft_context_release(context);
    }
}

static void check_exact(const char *body, const char *const *inputs, const char *expected) {
    check_within(body, inputs, expected, 0);
}

static void test_products_divide(void) {
    const char *multiples = "float32[64,1] =";
    const char *quotients = "int64[64,8] =";
    for (int i = 0; i < 64 * 8; i++) {
        multiples = i % 8 ? multiples : formatted("%s %d", multiples, 41 * (i / 8 + 1));
        quotients = formatted("%s %d", quotients, i / 8 + 1);
    }
    const char *divided = "input x float32[64,1]; const w float32[1,8] = 1; const d float32[] = 41;"
                          "p = MatMul(x, w); q = Div(p, d); y = Cast(q) to=7";
    check_exact(divided, TEXTS(multiples), quotients);
    check_rewrite(formatted("%s; output y;", divided), TEXTS(multiples), "Div", 0);

    const char *dot = "input x float32[1,41]; input w float32[41,1]; const d float32[] = 41;"
                      "const tenth float32[] = 0.1; const k float32[] = 90; p = MatMul(x, w);";
    const char *const *ones = TEXTS("float32[1,41] = 1", "float32[41,1] = 1");
    check_exact(formatted("%s y = Div(p, d)", dot), ones, "float32[1,1] = 1");
    check_exact(formatted("%s q = Div(p, d); y = Mul(q, tenth)", dot), ones, "float32[1,1] = 0.1");
    check_exact(formatted("%s q = Mul(p, k); y = Div(q, d)", dot), ones, "float32[1,1] = 90");
    check_exact(formatted("%s q = Mul(p, tenth); y = Mul(q, k)", dot), ones, "float32[1,1] = 369");
}

static void test_means(void) {
    check_exact("input x float32[1,4,16,16]; const one float32[] = 1;"
                "p = AveragePool(x) kernel_shape=[11,11]; y = Equal(p, one)",
                TEXTS("float32[1,4,16,16] = 1"), "bool[1,4,6,6] = 1");
    const char *const *sevens = TEXTS("float32[1,21,41] = 7");
    check_exact("input x float32; y = AveragePool(x) kernel_shape=[41] pads=[20,20]", sevens,
                "float32[1,21,41] = 7");
    check_exact("input x float32; y = GlobalAveragePool(x)", sevens, "float32[1,21,1] = 7");
}

static void test_long_columns(void) {
    check_within("input x float32; const axes int64[1] = 0; y = ReduceMean(x, axes)",
                 TEXTS("float32[1000000,2] = 0.1"), "float32[1,2] = 0.1", 1e-5);
    check_within("input x float32; const top float32[1,2] = 0; const first int64[] = 0;"
                 "c = Concat(top, x) axis=0; s = Softmax(c) axis=0; y = Gather(s, first)",
                 TEXTS("float32[299990,2] = -2.3025851"), "float32[2] = 3.3333333e-5", 3e-5);
}

static void check_filter(const char *weights, const char *rest, const char *input,
                         const char *expected, double tolerance) {
    check_within(
        formatted("input x float32[1,1,3]; const w float32[1,1,3] = %s; %s", weights, rest),
        TEXTS(formatted("float32[1,1,3] = %s", input)), formatted("float32[1,1,1] = %s", expected),
        tolerance);
}

static void test_scaled_filters(void) {
    check_filter("1", "const d float32[] = 41; c = Conv(x, w); y = Div(c, d)", "41 0 0", "1", 0);
    check_filter("1 2 -3", "const k float32[] = 0.1; c = Conv(x, w); y = Mul(c, k)", "7", "0", 0);
    check_filter("1 -1 0", "const k float32[] = 64; c = Conv(x, w); y = Mul(c, k)", "1e37", "0", 0);
    check_filter("1",
                 "const b float32[1] = -3; const tiny float32[] = 1e-10; c = Conv(x, w, b);"
                 "y = Add(c, tiny)",
                 "1", "1e-10", 0);
    check_filter("1",
                 "const one float32[1] = 1; const mean float32[1] = 1000000;"
                 "const variance float32[1] = 1681; c = Conv(x, w);"
                 "y = BatchNormalization(c, one, one, mean, variance) epsilon=0.0",
                 "1000000 -40 -1", "0", 0);
    check_filter("0.3 1e37 0.7", "const k float32[] = 100; c = Conv(x, w); y = Mul(c, k)", "1 0 1",
                 "100", 1e-6);
    check_filter("0.3 1e-6 0.7", "const d float32[] = 1e37; c = Conv(x, w); y = Div(c, d)",
                 "0 1e37 0", "1e-6", 1e-6);
}

static void test_normalizations(void) {
    const char *parameters = "input x float32[1,1,2,2]; const one float32[1] = 1;"
                             "const zero float32[1] = 0;";
    const char *const *signs = TEXTS("float32[1,1,2,2] = 41 -41 41 -41");
    const char *const calls[] = {"LayerNormalization(x, one)",
                                 "InstanceNormalization(x, one, zero)",
                                 "GroupNormalization(x, one, zero) num_groups=1"};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        check_exact(formatted("%s y = %s epsilon=0.0", parameters, calls[i]), signs,
                    "float32[1,1,2,2] = 1 -1 1 -1");
    }
    check_exact("input x float32; y = LRN(x) size=1 alpha=1.0 beta=0.5 bias=0.0", signs,
                "float32[1,1,2,2] = 1 -1 1 -1");
    check_exact("input x float32; y = LRN(x) size=1 alpha=1.0 bias=0.0",
                TEXTS("float32[1,1,1,1] = 16"), "float32[1,1,1,1] = 0.25");

    // A constant has no spread, however its sum rounds. The pool puts the channels last.
    const char *const *constant = TEXTS("float32[1,2,777] = 1000000.1");
    const char *start = "input x float32[1,2,777]; const g float32[2] = 1; const k float32[1] = 1;";
    check_exact(formatted("%s y = LayerNormalization(x, k)", start), constant,
                "float32[1,2,777] = 0");
    check_exact(formatted("%s p = MaxPool(x) kernel_shape=[1]; n = InstanceNormalization(p, g, g);"
                          "y = MaxPool(n) kernel_shape=[1]",
                          start),
                constant, "float32[1,2,777] = 1");
}

static void test_activations(void) {
    check_exact("input x float32[3]; const half float32[] = 20.5; const top float32[] = 41;"
                "const zero float32[] = 0; a = Add(x, half); c = Clip(a, zero, top);"
                "y = Div(c, top)",
                TEXTS("float32[3] = -20.5 10.25 20.5"), "float32[3] = 0 0.75 1");
    check_exact("input x float32; y = Celu(x) alpha=41.0", TEXTS("float32[3] = 0 1 2"),
                "float32[3] = 0 1 2");
    check_exact("input x float32; y = Celu(x) alpha=0.01", TEXTS("float32[1] = 1e37"),
                "float32[1] = 1e37");
}

static void test_attention(void) {
    // Few queries read the keys where they lie, and many pack them.
    for (int queries = 1; queries <= 9; queries += 8) {
        const char *query = formatted("float32[1,1,%d,2] = 1", queries);
        const char *result = formatted("float32[1,1,%d,1] =", queries);
        const char *start = "opset 23; input q float32[1,1,s,2]; input k float32[1,1,t,2];"
                            "input v float32[1,1,t,1];";
        const char *plain = formatted("%s y = Attention(q, k, v)", start);
        check_exact(plain, TEXTS(query, "float32[1,1,41,2] = 1", "float32[1,1,41,1] = 1"),
                    formatted("%s 1", result));
        check_within(plain, TEXTS(query, "float32[1,1,300,2] = 1", "float32[1,1,300,1] = 1e37"),
                     formatted("%s 1e37", result), 1e-5);

        const char *scores =
            formatted("%s kt = Transpose(k) perm=[0,1,3,2]; p = MatMul(q, kt);", start);
        const char *weigh = "w = Softmax(a); y = MatMul(w, v)";
        // The two scores are equal, and so large that their last bit would decide.
        check_exact(
            formatted("%s const d float32[] = 41; a = Div(p, d); %s", scores, weigh),
            TEXTS(query, "float32[1,1,2,2] = 3000001 4000002 7000003 0", "float32[1,1,2,1] = 0 2"),
            formatted("%s 1", result));
        // A whole tile of huge values is hidden, ahead of the one key that counts.
        const char *values = "float32[1,1,300,1] =";
        const char *mask = "float32[300] =";
        for (int key = 0; key < 300; key++) {
            values = formatted("%s %s", values, key < 299 ? "1e37" : "5");
            mask = formatted("%s %s", mask, key < 299 ? "-1e9" : "0");
        }
        check_exact(formatted("%s const m %s; a = Add(p, m); %s", scores, mask, weigh),
                    TEXTS(query, "float32[1,1,300,2] = 1", values), formatted("%s 5", result));
    }
}

static void test_codes(void) {
    const char *start = "input a uint8[4,1]; const one float32[] = 1; const step float32[] = 82;"
                        "const zero uint8[] = 0; const w uint8[1,1] = 41;"
                        "x = DequantizeLinear(a, one, zero);";
    // These fall halfway between two codes.
    check_exact(formatted("%s d = DequantizeLinear(w, one, zero); p = MatMul(x, d);"
                          "y = QuantizeLinear(p, step, zero)",
                          start),
                TEXTS("uint8[4,1] = 1 3 7 15"), "uint8[4,1] = 0 2 4 8");
    check_exact(formatted("%s const huge float32[] = 1e9; const middle uint8[] = 128;"
                          "input b uint8[4,1]; d = DequantizeLinear(b, huge, middle);"
                          "s = Add(x, d); y = QuantizeLinear(s, one, zero)",
                          start),
                TEXTS("uint8[4,1] = 1 3 7 15", "uint8[4,1] = 128"), "uint8[4,1] = 1 3 7 15");
}

int main(void) {
    test_products_divide();
    test_means();
    test_long_columns();
    test_scaled_filters();
    test_normalizations();
    test_activations();
    test_attention();
    test_codes();
    return 0;
}
