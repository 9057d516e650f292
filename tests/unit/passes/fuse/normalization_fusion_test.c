// The pass for spelled-out normalizations: where it fires, and where it must not.
#include "support/model.h"

static const char *const constants =
    "const one float32[] = 1; const two float32[] = 2; const eps float32[] = 0.01;"
    "const gamma float32[6]; const beta float32[6]; const column float32[4,1];"
    "const last int64[1] = -1; const middle int64[1] = 1; const apart int64[2] = 0 2;";

// The model's output is y, and `count` nodes of `type` must be left in it.
static void check(const char *body, const char *type, int count) {
    const char *text =
        formatted("opset 23; input x float32[n,4,6]; %s %s; output y;", constants, body);
    check_rewrite(text, TEXTS("float32[4,4,6]"), type, count);
}

// Gives m, d and the root r.
static const char *statistics(const char *mean_axes, const char *variance_axes) {
    return formatted("m = ReduceMean(x, %s); d = Sub(x, m); s = Pow(d, two); v = ReduceMean(s, %s);"
                     "e = Add(v, eps); r = Sqrt(e);",
                     mean_axes, variance_axes);
}

static void test_layer_norm(void) {
    const char *root = statistics("last", "last");
    const char *pytorch = formatted("%s q = Div(d, r); p = Mul(q, gamma); y = Add(p, beta)", root);
    check(pytorch, "LayerNormalization", 1);
    check(pytorch, "internal:Chain", 0);
    check(formatted("%s; output p", pytorch), "Add", 1);
    // A factor for each row is not the operator's scale.
    check(formatted("%s q = Div(d, r); y = Mul(q, column)", root), "Mul", 1);
    check(formatted("%s y = Div(d, r)", root), "InstanceNormalization", 1);
    check(formatted("%s y = Div(d, r)", statistics("middle", "middle")), "LayerNormalization", 1);

    const char *factor =
        formatted("%s i = Reciprocal(r); f = Mul(i, gamma); a = Mul(x, f); b = Mul(m, f);", root);
    check(formatted("%s c = Sub(beta, b); y = Add(a, c)", factor), "LayerNormalization", 1);
    check(formatted("%s c = Sub(b, beta); y = Add(a, c)", factor), "LayerNormalization", 0);

    check(formatted(
              "%s i = Reciprocal(r); f = Mul(i, gamma); a = Mul(x, f); o = Neg(m); b = Mul(o, f);"
              "c = Add(b, beta); y = Add(a, c)",
              root),
          "LayerNormalization", 1);

    check(formatted("%s y = Div(x, r)", root), "ReduceMean", 2);
    check(formatted("%s y = Div(r, d)", root), "ReduceMean", 2);
    check(formatted("%s y = Mul(d, r)", root), "ReduceMean", 2);
    check(formatted("%s y = Div(d, r); output r", root), "ReduceMean", 2);
    check(formatted("%s y = Div(d, r)", statistics("apart", "apart")), "ReduceMean", 2);
    check(formatted("%s y = Div(d, r)", statistics("middle", "last")), "LayerNormalization", 0);
}

// The variance as mean(t * t) - mean(u)^2, which TensorFlow writes with the deviations for both.
static const char *corrected(const char *t, const char *u, const char *floor) {
    return formatted(
        "const floor float32[] = %s; m = ReduceMean(x, last); d = Sub(x, m);"
        "s = Mul(%s, %s); a = ReduceMean(s, last); b = ReduceMean(%s, last); c = Mul(b, b);"
        "w = Sub(a, c); v = Max(w, floor); e = Add(v, two); r = Sqrt(e); i = Reciprocal(r);"
        "f = Mul(i, gamma); p = Mul(d, f); y = Add(p, beta)",
        floor, t, t, u);
}

static void test_corrected_variance(void) {
    check(corrected("d", "d", "0"), "ReduceMean", 0);
    check(corrected("x", "x", "0"), "ReduceMean", 0);
    check(corrected("x", "d", "0"), "LayerNormalization", 0);
    check(corrected("d", "x", "0"), "LayerNormalization", 0);
    check(corrected("d", "d", "0.3"), "LayerNormalization", 0);
}

static void test_rms_norm(void) {
    const char *root = "s = Mul(x, x); v = ReduceMean(s, last); e = Add(eps, v); r = Sqrt(e);";
    check(formatted("%s i = Div(one, r); q = Mul(x, i); y = Mul(gamma, q)", root),
          "RMSNormalization", 1);
    check(formatted("%s i = Reciprocal(r); f = Mul(i, gamma); y = Mul(x, f)", root),
          "RMSNormalization", 1);
    check(formatted("%s q = Div(x, r); p = Mul(gamma, q); y = Add(p, beta)", root), "Add", 1);
    check(formatted("%s i = Div(two, r); y = Mul(x, i)", root), "RMSNormalization", 0);
    check("s = Mul(x, x); v = ReduceSum(s, last); r = Sqrt(v); y = Div(x, r)", "RMSNormalization",
          0);
    // Without keepdims, the root lines up with other axes.
    check(
        "const first int64[1] = 0; s = Mul(x, x); v = ReduceMean(s, first) keepdims=0; r = Sqrt(v);"
        "y = Div(x, r)",
        "RMSNormalization", 0);
}

static const char *group_norm(const char *split, const char *scales, const char *factor) {
    return formatted(
        "const split int64[3] = %s; const scales float32[2] = %s; const zeros float32[2] = 0;"
        "g = Reshape(x, split); i = InstanceNormalization(g, scales, zeros) epsilon=0.01;"
        "s = Shape(x); b = Reshape(i, s); p = Mul(b, %s); y = Add(p, column)",
        split, scales, factor);
}

static void test_group_norm(void) {
    check(group_norm("0 2 -1", "1", "column"), "GroupNormalization", 1);
    check(group_norm("0 2 -1", "1", "column"), "internal:Chain", 0);
    check(group_norm("0 2 -1", "1", "gamma"), "internal:Chain", 1);
    check(group_norm("0 2 -1", "1 2", "column"), "GroupNormalization", 0);
    check(group_norm("-1 2 6", "1", "column"), "GroupNormalization", 0);
    check("const ones float32[4] = 1; const zeros float32[4] = 0; const split int64[3] = 0 4 -1;"
          "g = Reshape(x, split); i = InstanceNormalization(g, ones, zeros); s = Shape(x) start=0;"
          "b = Reshape(i, s); y = Mul(b, column)",
          "Mul", 0);
}

// The dynamo exporter's torch.var: reduced along `axes` without keepdims, reshaped to `kept`, and
// expanded to `stretched`. Those are made of n, the 4 of x and its 6.
static const char *dropped_variance(const char *axes, const char *kept, const char *stretched) {
    return formatted(
        "const unit int64[1] = 1; const four int64[1] = 4; const six int64[1] = 6;"
        "n = Shape(x) end=1; m = ReduceMean(x, %s); d = Sub(x, m); s = Mul(d, d);"
        "v = ReduceMean(s, %s) keepdims=0; own = Shape(v) end=1; kept = Concat(%s) axis=0;"
        "k = Reshape(v, kept); whole = Concat(%s) axis=0; w = Expand(k, whole); e = Add(w, eps);"
        "r = Sqrt(e); i = Reciprocal(r); q = Mul(d, i); y = Mul(q, gamma)",
        axes, axes, kept, stretched);
}

static void test_dropped_axes(void) {
    const char *type = "LayerNormalization";
    check(dropped_variance("last", "own, four, unit", "n, four, unit"), type, 1);
    check(dropped_variance("last", "own, four, unit", "n, four, unit"), "ReduceMean", 0);
    check(dropped_variance("last", "own, four, unit", "six, n, four, unit"), type, 1);
    check(dropped_variance("middle", "own, unit, six", "unit"), type, 1);
    // The variances land in other places than those that they were taken from.
    check(dropped_variance("last", "four, own, unit", "unit"), type, 0);
    check(dropped_variance("middle", "unit, own, six", "unit"), type, 0);
}

// Keras 2 takes the rows of x for the channels of a BatchNormalization.
static const char *batch_norm_of_rows(int size, int divisor, const char *scale) {
    return formatted(
        "const split int64[4] = 1 -1 %d 1; const size float32[] = %d; const nil float32[] = 0;"
        "const outer int64[3] = 0 2 3;"
        "r = Reshape(x, split); count = Shape(r) start=1 end=2; scales = Expand(%s, count);"
        "zeros = Expand(nil, count); m = ReduceMean(r, outer); d = Sub(r, m);"
        "s = ReduceSumSquare(d, outer) keepdims=0; v = Div(s, size); u = Squeeze(m, outer);"
        "b = BatchNormalization(r, scales, zeros, u, v) epsilon=0.01;"
        "long = Shape(x); short = Cast(long) to=6; shape = Cast(short) to=7;"
        "g = Reshape(b, shape); p = Mul(g, gamma); y = Add(p, beta)",
        size, divisor, scale);
}

static void test_batch_norm_of_rows(void) {
    const char *type = "BatchNormalization";
    check(batch_norm_of_rows(6, 6, "one"), type, 0);
    check(batch_norm_of_rows(6, 6, "one"), "internal:Chain", 0);
    check(batch_norm_of_rows(24, 24, "one"), type, 0);
    check(batch_norm_of_rows(12, 12, "one"), type, 1);
    check(batch_norm_of_rows(6, 5, "one"), type, 1);
    check(batch_norm_of_rows(6, 6, "two"), type, 1);
    check(formatted("%s; output b", batch_norm_of_rows(6, 6, "one")), type, 1);
}

int main(void) {
    test_dropped_axes();
    test_batch_norm_of_rows();
    test_layer_norm();
    test_corrected_variance();
    test_rms_norm();
    test_group_norm();
    return 0;
}
