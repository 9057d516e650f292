// The movement pass, and the folding of known dimensions: where they fire, and where they must not.
#include <string.h>

#include "runtime/model.h"
#include "support/model.h"

// `body` makes y from x, which is [a,b,6] and is fed as [2,3,6].
static void check_left(const char *body, const char *type, int count) {
    const char *text = "input x float32[a,b,6]; const zero int64[1] = 0; const one int64[1] = 1;"
                       "const two int64[1] = 2; const end int64[1] = 9223372036854775807;"
                       "%s; z = Neg(y); output z;";
    check_rewrite(formatted(text, body), TEXTS("float32[2,3,6]"), type, count);
}

static void test_transposes(void) {
    check_left("t = Transpose(x) perm=[1,2,0]; y = Transpose(t) perm=[2,0,1]", "Transpose", 0);
    check_left("t = Transpose(x); y = Transpose(t)", "Transpose", 0);
    check_left("y = Transpose(x) perm=[0,1,2]", "Transpose", 0);
    check_left("t = Transpose(x) perm=[1,2,0]; y = Transpose(t) perm=[1,0,2]", "Transpose", 1);
    check_left("t = Transpose(x) perm=[1,2,0]; y = Transpose(t) perm=[1,2,0]", "Transpose", 1);
    check_left("t = Transpose(x); y = Transpose(t); output t", "Transpose", 1);
}

static void test_reshape_chains(void) {
    const char *flat = "const s int64[2] = -1 3; const t int64[3] = 2 -1 2;"
                       "r = Reshape(x, s); u = Unsqueeze(r, one); y = Reshape(u, t)";
    check_left(flat, "Reshape", 1);
    check_left(flat, "Unsqueeze", 0);
    check_left("u = Unsqueeze(x, one); y = Squeeze(u, one)", "Squeeze", 0);
    check_left("const s int64[2] = 0 1; u = Unsqueeze(x, s); y = Squeeze(u, one)", "Squeeze", 1);
    // A 0 copies a dimension of the value between the two.
    check_left("const s int64[2] = 0 -1; const t int64[2] = -1 0;"
               "r = Reshape(x, s); y = Reshape(r, t)",
               "Reshape", 2);
    check_rewrite("input x float32[n,6]; const s int64[2] = -1 6; y = Reshape(x, s); output y;",
                  TEXTS("float32[0,6]"), "Reshape", 0);
    check_rewrite("input x float32[n,6]; const s int64[2] = 6 -1; y = Reshape(x, s); output y;",
                  TEXTS("float32[2,6]"), "Reshape", 1);
    check_refused("input x float32[n]; input s int64[1]; y = Reshape(x, s); output y;",
                  TEXTS("float32[2]", "int64[1] = 3"), "cannot reshape [2] to [3]");
}

static void test_copies(void) {
    check_left("y = Slice(x, zero, end, one)", "Slice", 0);
    check_left("y = Slice(x, zero, end, one, two)", "Slice", 1);
    check_left("y = Slice(x, one, end, one)", "Slice", 1);
    check_left("const e int64[1] = 6; y = Slice(x, zero, e, two)", "Slice", 0);
    check_left("const e int64[1] = 6; y = Slice(x, zero, e, one)", "Slice", 1);
    check_left("const s int64[2] = 1 6; y = Expand(x, s)", "Expand", 0);
    check_left("r = Relu(x); s = Shape(x); y = Expand(r, s)", "Expand", 0);
    check_left("const s int64[2] = 3 6; y = Expand(x, s)", "Expand", 1);
    check_left("const s int64[4] = 1; y = Expand(x, s)", "Expand", 1);
    check_left("const r int64[3] = 1; y = Tile(x, r)", "Tile", 0);
    check_left("const r int64[3] = 1 2 1; y = Tile(x, r)", "Tile", 1);
    check_left("const p int64[6] = 0; y = Pad(x, p)", "Pad", 0);
    check_left("const p int64[6] = 0 0 1 0 0 -1; y = Pad(x, p)", "Pad", 1);
    check_left("y = Concat(x) axis=1", "Concat", 0);
}

static void check_computed_shape(const char *order, const char *attributes, int shapes_left) {
    const char *body = "const w float32[6,4]; const tail int64[2] = -1 2; p = MatMul(x, w);"
                       "s = Shape(x); a = Gather(s, zero); b = Slice(s, one, two);"
                       "t = Concat(%s, tail) axis=0; y = Reshape(p, t) %s";
    check_left(formatted(body, order, attributes), "Shape", shapes_left);
}

static void test_computed_shapes(void) {
    check_computed_shape("a, b", "", 0);
    check_computed_shape("a, b", "allowzero=1", 0);
    check_computed_shape("b, a", "", 1);
    const char *scaled = "s = Shape(x); d = Gather(s, %s); f = Cast(d) to=1; y = Div(x, f)";
    check_left(formatted(scaled, "two"), "Shape", 0);
    check_left(formatted(scaled, "one"), "Shape", 1);
    // A dimension of 1 may be stretched by the other operand, so the sum's is not x's.
    check_rewrite("input x float32[n]; input v float32[m]; a = Add(x, v); s = Shape(a);"
                  "y = Expand(x, s); output y;",
                  TEXTS("float32[1]", "float32[3]"), "Expand", 1);
}

static void test_large_table_is_cast_after_gathering(void) {
    const char *text = "input i int64[n]; const table int8[200000,2] = 3; t = Cast(table) to=1;"
                       "y = Gather(t, i); output y;";
    check_model(text, TEXTS("int64[1] = -1"), TEXTS("float32[1,2] = 3 3"));
    weft_model *model = load_model(text, NULL);
    const Value *result = node_input(model->module->main->sink, 0);
    CHECK(strcmp(node_input(result->producer, 0)->producer->type, "Gather") == 0);
    weft_model_release(model);
}

int main(void) {
    test_transposes();
    test_reshape_chains();
    test_copies();
    test_computed_shapes();
    test_large_table_is_cast_after_gathering();
    return 0;
}
