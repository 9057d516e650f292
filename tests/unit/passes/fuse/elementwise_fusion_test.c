// The passes for no-ops, spelled-out activations and chains: where they fire, and where they must
// not.
#include "support/model.h"

static const char *const numbers =
    "const half float32[] = 0.5; const one float32[] = 1; const three float32[] = 3;"
    "const six float32[] = 6; const zero float32[] = 0; const root float32[] = 1.4142135;"
    "const k float32[] = 0.7978846; const c float32[] = 0.044715;";

// The model's output is y, and `count` nodes of `type` must be left in it.
static void check(const char *body, const char *type, int count) {
    const char *text = formatted(
        "opset 24; input x float32[n,7]; input z float32[n,7]; %s %s; output y;", numbers, body);
    check_rewrite(
        text, TEXTS("float32[2,7] = -9 -3.5 -3 -2 -1 -0.3 0 0.2 0.7 1 2 2.9 4 9", "float32[2,7]"),
        type, count);
}

// Fused, an activation is the whole graph. Otherwise its pieces are joined into a chain.
static void check_fused(const char *body, const char *type) {
    check(body, type, 1);
}

static void check_unfused(const char *body) {
    check(body, "internal:Chain", 1);
}

static void test_gelu(void) {
    const char *gate = "u = Div(x, root); e = Erf(u); g = Add(e, one);";
    check_fused(formatted("%s p = Mul(x, g); y = Mul(p, half)", gate), "Gelu");
    check_fused(formatted("%s p = Mul(x, half); y = Mul(p, g)", gate), "Gelu");
    check_fused(formatted("%s p = Mul(half, g); y = Mul(x, p)", gate), "Gelu");
    check_fused("n = Neg(x); u = Div(n, root); e = Erf(u); g = Sub(one, e); p = Mul(half, x);"
                "y = Mul(p, g)",
                "Gelu");
    check_unfused(formatted("%s y = Mul(x, g)", gate));
    check_unfused(formatted("%s p = Mul(z, g); y = Mul(p, half)", gate));
    check_unfused("const near float32[] = 1.41; u = Div(x, near); e = Erf(u); g = Add(e, one);"
                  "p = Mul(x, g); y = Mul(p, half)");
    check(formatted("%s p = Mul(x, g); y = Mul(p, half); output g", gate), "Gelu", 0);
    // This half would raise the result's rank.
    check(formatted("const h float32[1,1,1] = 0.5; %s p = Mul(x, g); y = Mul(p, h)", gate), "Gelu",
          0);

    check_rewrite("input x float16[9]; const root float16[] = 1.4142135; const one float16[] = 1;"
                  "const half float16[] = 0.5; u = Div(x, root); e = Erf(u); g = Add(e, one);"
                  "p = Mul(x, g); y = Mul(p, half); output y;",
                  TEXTS("float16[9] = 0 1 2 3 4 5 6 7 -8"), "Gelu", 1);

    const char *tail = "t = Tanh(u); g = Add(t, one); h = Mul(x, half); y = Mul(h, g)";
    check_fused(
        formatted("p = Pow(x, three); q = Mul(p, c); s = Add(x, q); u = Mul(s, k); %s", tail),
        "Gelu");
    check_fused(
        formatted("p = Mul(x, c); q = Mul(p, x); s = Add(q, one); r = Mul(x, k); u = Mul(r, s); %s",
                  tail),
        "Gelu");
    check_unfused(
        formatted("p = Mul(x, x); q = Mul(p, c); s = Add(x, q); u = Mul(s, k); %s", tail));
}

static void test_gates(void) {
    check_fused("g = Sigmoid(x); y = Mul(g, x)", "Swish");
    check_fused("u = Mul(x, root); g = Sigmoid(u); y = Mul(x, g)", "Swish");
    check_unfused("g = Sigmoid(x); y = Mul(g, z)");
    check_unfused("u = Add(x, one); g = Sigmoid(u); y = Mul(x, g)");
    check_fused("s = Softplus(x); g = Tanh(s); y = Mul(x, g)", "Mish");
    check_unfused("s = Softplus(z); g = Tanh(s); y = Mul(x, g)");

    const char *gate = "u = Add(x, three); g = Clip(u, zero, six);";
    check_fused(formatted("%s p = Mul(x, g); y = Div(p, six)", gate), "HardSwish");
    check_fused(formatted("%s p = Div(g, six); y = Mul(p, x)", gate), "HardSwish");
    check_fused(formatted("%s y = Div(g, six)", gate), "HardSigmoid");
    check_fused("g = HardSigmoid(x) alpha=0.16666667; y = Mul(x, g)", "HardSwish");
    check_unfused("g = HardSigmoid(x); y = Mul(x, g)");
    check_unfused(formatted("%s p = Mul(x, g); y = Div(p, three)", gate));
    check_unfused("u = Add(x, three); g = Clip(u, one, six); p = Mul(x, g); y = Div(p, six)");
}

static void test_chains(void) {
    check("a = Add(x, z); b = Tanh(a); d = Mul(b, a); y = Max(d, z)", "Add", 0);
    // A value that is needed elsewhere ends a chain.
    check("a = Add(x, z); b = Tanh(a); d = Mul(b, z); y = Max(d, z); output b", "internal:Chain",
          2);
    // Nor is one that is broadcast computed again for each row.
    check("const axes int64[1] = 0; m = ReduceMax(z, axes); e = Exp(m); y = Mul(x, e)", "Exp", 1);
    check("i = Cast(x) to=6; a = Add(i, i); y = Mul(a, i)", "internal:Chain", 0);

    const char *body = "v0 = Sin(x);";
    for (int i = 1; i <= 20; i++) {
        body = formatted("%s const w%d float32[7]; v%d = Add(v%d, w%d);", body, i, i, i - 1, i);
    }
    check(formatted("%s y = Neg(v20)", body), "internal:Chain", 3);
}

static void test_no_ops(void) {
    check("a = Cast(x) to=1; y = Softmax(a)", "Cast", 0);
    check("a = Cast(x) to=10; b = Cast(a) to=1; y = Softmax(b)", "Cast", 2);
    check("i = Cast(x) to=6; a = CastLike(i, z); y = Softmax(a)", "CastLike", 0);
    check("a = Dropout(x, half); y = Softmax(a)", "Dropout", 0);
    check("a, y = Dropout(x, half)", "Dropout", 1);
    check("a = Mul(one, x); y = Softmax(a)", "Mul", 0);
    check("a = Div(one, x); y = Softmax(a)", "Div", 1);
    check("a = Sub(zero, x); y = Softmax(a)", "Sub", 1);
    check("const ones float32[1,1,1] = 1; a = Mul(ones, x); y = Softmax(a)", "Mul", 1);
    check("s = Shape(x); f = ConstantOfShape(s); a = Add(x, f); y = Softmax(a)", "Add", 0);
    check("s = Shape(x); f = ConstantOfShape(s) value=tensor float32[1] = 2; y = Add(x, f)", "Add",
          1);
}

int main(void) {
    test_gelu();
    test_gates();
    test_chains();
    test_no_ops();
    return 0;
}
