// MatMul, Gemm and Einsum: cases worked by hand, what is refused, and the memory that weights take.
#include "base/memory.h"
#include "support/one_node.h"

static void test_empty_operands(void) {
    check_call("MatMul(a, b)", TEXTS("float32[0,3]", "float32[3]"), "float32[0]");
    check_call("MatMul(a, b)", TEXTS("float32[2,0]", "float32[0,9]"), "float32[2,9] = 0");
    check_call("MatMul(a, b)", TEXTS("float32[0,2,3]", "float32[1,3,4]"), "float32[0,2,4]");
    check_call("Gemm(a, b, c)", TEXTS("float32[1,0]", "float32[0,2]", "float32[2] = 4 5"),
               "float32[1,2] = 4 5");
    const char *diagonal = "Einsum(a, b) equation=\"i,ii->i\"";
    check_call(diagonal, TEXTS("float32[2] = 1 2", "float32[1,1] = 3"), "float32[2] = 3 6");
    check_call_refused(diagonal, TEXTS("float32[2]", "float32[1,2]"), "2 elements, but 1");
    check_call("Einsum(a) equation=\"ij->i\"", TEXTS("float32[2,0]"), "float32[2] = 0");
}

static void test_other_types(void) {
    check_call("MatMul(a, b)", TEXTS("int64[2] = 9007199254740993 1", "int64[2] = 1 2"),
               "int64[] = 9007199254740995");
    check_call("MatMul(a, b)", TEXTS("int32[1] = 65536", "int32[1] = 65537"), "int32[] = 65536");
    check_call("Gemm(a, b, c) alpha=2.0 beta=-3.0",
               TEXTS("int32[1,1] = 5", "int32[1,2] = 1 2", "int32[] = 1"), "int32[1,2] = 7 17");
    check_call("MatMul(a, b)", TEXTS("bfloat16[1,2] = 1 2", "bfloat16[2,1] = 3 4"),
               "bfloat16[1,1] = 11");
    check_call("Gemm(a, b, c) beta=0.0",
               TEXTS("float32[1,1] = 2", "float32[1,1] = 3", "float32[] = nan"),
               "float32[1,1] = 6");
}

static void test_refusals(void) {
    const char *matrix = "float32[2,3]";
    check_call_refused("MatMul(a, b)", TEXTS(matrix, matrix), "cannot be multiplied");
    check_call_refused("MatMul(a, b)", TEXTS("float32[2,1,1]", "float32[3,1,1]"),
                       "cannot be multiplied");
    check_call_refused("MatMul(a, b)", TEXTS(matrix, "float32[]"), "a scalar is not a matrix");
    check_call_refused("MatMul(a, b)", TEXTS(matrix, "float64[3,1]"), "input 1 is float64");
    check_call_refused("Gemm(a, b)", TEXTS("float32[1,2,3]", "float32[3,1]"), "rank");
    check_call_refused("Gemm(a, b, c)", TEXTS("float32[1,2]", matrix, matrix),
                       "does not broadcast to");
    check_call_refused("Gemm(a, b) alpha=0.5", TEXTS("int32[1,1]", "int32[1,1]"), "whole numbers");
    const char *const equations[][2] = {
        {"ij,jk->ik", "one term for each"}, {"ij->k", "in no input"},
        {"ij->ii", "is repeated"},          {"i1->i", "no letter at '1->i'"},
        {"...i...", "two ellipses"},        {"ijk->i", "does not fit the shape"},
        {"ii->i", "has 3 elements, but 2"}, {"ij->i->j", "more than one output"},
    };
    for (size_t i = 0; i < COUNT_OF(equations); i++) {
        check_call_refused(formatted("Einsum(a) equation=\"%s\"", equations[i][0]), TEXTS(matrix),
                           equations[i][1]);
    }
}

// The model's one large constant has `bytes`, and it gives `output` for two indices.
static void check_held_once(const char *text, size_t bytes, const char *output) {
    size_t before = mem_use().live_bytes;
    weft_model *model = load_model(text, NULL);
    size_t held = mem_use().live_bytes - before;
    CHECK_THAT(held < bytes + (bytes / 4), "%zu bytes hold %zu of weights", held, bytes);
    weft_model_release(model);
    check_model(text, TEXTS("int64[2] = 0 3"), TEXTS(output));
}

static void test_weights_are_held_once(void) {
    const size_t count = (size_t)4096 * 256;
    const char *tied = "input i int64[2]; const w %s[4096,256] = 0.5; h = Gather(w, i);"
                       "t = Transpose(w); y = MatMul(h, t); output y;";
    check_held_once(formatted(tied, "float32"), 4 * count, "float32[2,4096] = 64");
    check_held_once(formatted(tied, "float16"), 2 * count, "float16[2,4096] = 64");
    const char *shared = "input i int64[2]; const e float32[4,256] = 1; h = Gather(e, i);"
                         "const w %s[256,4096] = 0.5; p = MatMul(h, w); n = Neg(h);"
                         "q = MatMul(n, w); y = Sub(p, q); output y;";
    check_held_once(formatted(shared, "float32"), 4 * count, "float32[2,4096] = 256");
    check_held_once(formatted(shared, "float16"), 2 * count, "float32[2,4096] = 256");
}

int main(void) {
    test_empty_operands();
    test_other_types();
    test_refusals();
    test_weights_are_held_once();
    return 0;
}
