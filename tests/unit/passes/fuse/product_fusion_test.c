// What is fused into convolutions and matrix products, and what must not be.
#include "support/model.h"

// The convolution's result is c and the model's is y. `count` nodes of `type` must be left.
static void check_conv(const char *body, const char *type, int count) {
    const char *text =
        formatted("input x float32[n,3,3,3]; input z float32[n,3,3,3]; input s float32[3,1,1];"
                  "const w float32[3,3,3,3]; const b float32[3]; const v float32[3] = 1 2 3;"
                  "const k float32[3,1,1] = 2 -3 4; %s; output y;",
                  body);
    check_rewrite(text, TEXTS("float32[2,3,3,3]", "float32[2,3,3,3]", "float32[3,1,1]"), type,
                  count);
}

static void check_after_conv(const char *body, const char *type, int count) {
    check_conv(formatted("c = Conv(x, w, b) pads=[1,1,1,1]; %s", body), type, count);
}

static void test_scales(void) {
    const char *norm = "y = BatchNormalization(c, b, b, b, v)";
    check_after_conv(norm, "BatchNormalization", 0);
    check_conv(formatted("c = ConvTranspose(x, w); %s", norm), "BatchNormalization", 0);
    check_conv(formatted("const d float32[3,1,2,2]; c = Conv(x, d) group=3; %s", norm),
               "BatchNormalization", 0);
    check_after_conv("p = Mul(k, c); q = Sub(k, p); r = Div(q, k); y = Add(r, k)", "internal:Chain",
                     0);

    check_after_conv(formatted("%s; output c", norm), "BatchNormalization", 1);
    check_after_conv(formatted("%s training_mode=1", norm), "BatchNormalization", 1);
    check_after_conv("r = Relu(c); y = BatchNormalization(r, b, b, b, v)", "BatchNormalization", 1);
    check_after_conv("y = Mul(c, s)", "Mul", 1);
    check_after_conv("y = Div(k, c)", "Div", 1);
    // These have the channels' length, but lie along other axes.
    check_after_conv("y = Mul(c, v)", "Mul", 1);
    check_after_conv("const t float32[3,1,1,1,1]; y = Mul(c, t)", "Mul", 1);
    check_after_conv("const t float32[3,1,1] = 1 inf 1; y = Mul(c, t)", "Mul", 1);
    // One filter of small integers keeps its sums exact, wherever it lies among trained ones.
    const char *mixed = "const d float32[3,3,1,1] = 0.3 1 0.7 0.1 2 0.9 0.6 -1 0.2;";
    check_conv(formatted("%s c = Conv(x, d); y = Mul(c, k)", mixed), "Mul", 0);
    check_conv(formatted("%s c = ConvTranspose(x, d); y = Mul(c, k)", mixed), "Mul", 1);
    check_conv("const d float32[3,3,1,1] = 0 0 0 1e-30 3e-31 0 0.6 -1 0.2; c = Conv(x, d);"
               "const dead float32[3,1,1] = 3 1e-20 0; y = Mul(c, dead)",
               "Mul", 0);
    // Two layers share weights, and only one is scaled.
    check_after_conv("p = Mul(c, k); q = Conv(z, w, b) pads=[1,1,1,1]; y = Sub(p, q)", "Mul", 0);
}

static void test_convolution_epilogues(void) {
    check_after_conv("y = Relu(c)", "Relu", 0);
    check_after_conv("p = Add(z, c); y = HardSwish(p)", "internal:Chain", 0);
    check_after_conv("y = Relu(c); output c", "Relu", 1);
    check_after_conv("y = Add(c, c)", "Add", 1);
    check_after_conv("y = Sub(c, z)", "Sub", 1);
    check_after_conv("y = Add(c, s)", "Add", 1);
    check_after_conv("p = Relu(c); y = Add(p, z)", "Add", 1);
    check_after_conv("p = Add(c, z); y = Add(p, x)", "Add", 1);
    check_after_conv("p = Add(c, z); y = Mul(p, k)", "Mul", 1);
    check_after_conv("p = Relu(c); y = Tanh(p)", "Tanh", 1);
    check_after_conv("m = ReduceMax(z) keepdims=0; y = Clip(c, _, m)", "Clip", 1);
}

static void check_pad(const char *margins, const char *rest, int count) {
    check_conv(
        formatted("const m int64[8] = %s; const one float32[] = 1; p = Pad(x, m%s", margins, rest),
        "Pad", count);
}

static void test_pads(void) {
    const char *spatial = "0 0 1 2 0 0 0 1";
    check_pad(spatial, "); y = Conv(p, w) pads=[1,0,1,0]", 0);
    check_pad(spatial, "); y = Conv(p, w) auto_pad=\"VALID\"", 0);
    check_pad(spatial, "); y = Conv(p, w) auto_pad=\"SAME_UPPER\"", 1);
    check_pad(spatial, ", one); y = Conv(p, w)", 1);
    check_pad(spatial, ") mode=\"reflect\"; y = Conv(p, w)", 1);
    check_pad(spatial, "); y = ConvTranspose(p, w)", 1);
    check_pad(spatial, "); y = MaxPool(p) kernel_shape=[2,2]", 1);
    check_pad(spatial, "); y = AveragePool(p) kernel_shape=[2,2]", 1);
    check_pad("1 0 0 0 0 0 0 0", "); y = Conv(p, w)", 1);
    check_pad("0 0 -1 0 0 0 1 0", "); y = Conv(p, w)", 1);
}

static void check_matmul(const char *body, const char *type, int count) {
    const char *text =
        formatted("input x float32[n,4]; input z float32[n,4]; input t float32[2,4,4];"
                  "const w float32[4,4]; const b float32[4];"
                  "const two float32[] = 2; %s; output y;",
                  body);
    check_rewrite(text, TEXTS("float32[4,4]", "float32[4,4]", "float32[2,4,4]"), type, count);
}

static void test_product_epilogues(void) {
    check_matmul("m = MatMul(x, w); p = Div(m, two); q = Add(b, p); r = Add(q, z); y = Gelu(r)",
                 "internal:Chain", 0);
    check_matmul("m = MatMul(x, w); q = Add(m, z); y = Add(q, b)", "Add", 1);
    check_matmul("m = Gemm(x, w, b) transB=1 alpha=0.5; y = Relu(m)", "Relu", 0);
    check_matmul("m = Gemm(x, w, b) beta=0.5; y = Relu(m)", "Relu", 1);
    check_matmul("m = Gemm(x, w, z); y = Relu(m)", "Relu", 1);
    check_matmul("m = MatMul(x, w); y = Div(two, m)", "Div", 1);
    check_matmul("m = MatMul(x, w); p = Add(m, b); y = Mul(p, two)", "Mul", 1);
    check_matmul("const k float32[1,1,1] = 2; m = MatMul(x, w); y = Mul(m, k)", "Mul", 1);
    check_matmul("const k float32[4,1]; m = MatMul(x, w); y = Add(m, k)", "Add", 1);
    // The product of a matrix and a vector has no columns for a bias.
    check_matmul("m = MatMul(t, b); y = Add(m, b)", "Add", 1);
    check_rewrite("input x int32[2,2]; m = MatMul(x, x); y = Relu(m); output y;",
                  TEXTS("int32[2,2] = 1 -2 3 4"), "Relu", 1);
}

static void test_transposes(void) {
    check_matmul("p = Transpose(z); y = MatMul(x, p)", "Transpose", 0);
    check_matmul("p = Transpose(x); y = Gemm(p, z) transA=1", "Transpose", 0);
    check_matmul("p = Transpose(t) perm=[1,0,2]; y = MatMul(p, w)", "Transpose", 0);
    check_matmul("p = Transpose(t) perm=[0,2,1]; y = MatMul(p, w)", "Transpose", 1);
    check_matmul("p = Transpose(t) perm=[2,0,1]; y = MatMul(p, z)", "Transpose", 1);
}

int main(void) {
    test_scales();
    test_convolution_epilogues();
    test_pads();
    test_product_epilogues();
    test_transposes();
    return 0;
}
