// What the shape analysis concludes for every run, and what only for tensors that are not empty.
#include "ops/analysis/symbolic.h"
#include "runtime/context.h"
#include "support/model.h"

// `rows` is the first dimension of x, as a list of one.
static weft_model *load_with(const char *nodes) {
    return load_model(formatted("input x float32[n,m,6]; input free int64[1];"
                                "const first int64[1] = 0; const two int64[1] = 2;"
                                "const wild int64[1] = -1; dims = Shape(x);"
                                "rows = Gather(dims, first); %s output y;",
                                nodes),
                      &(weft_options){.disabled_passes = "all"});
}

static const Value *result_of(const weft_model *model) {
    return node_input(model->module->main->sink, 0);
}

static bool is_multiple(Symbolic size, int64_t factor, const weft_model *model, int axis) {
    return size.number == factor && size.source == model->module->main->inputs[0] &&
           size.axis == axis;
}

static void test_a_copied_dimension_always_holds(void) {
    weft_model *model = load_with("a = Relu(x); y = Transpose(a) perm=[1,2,0];");
    CHECK(is_multiple(symbolic_dimension(result_of(model), 0), 1, model, 1));
    CHECK(is_multiple(nonempty_dimension(result_of(model), 2), 1, model, 0));
    CHECK_EQUAL(known_size(symbolic_dimension(result_of(model), 1)), 6);
    weft_model_release(model);
}

static void test_only_nonempty_sizes_pass_through_reshape(void) {
    weft_model *model = load_with("to = Concat(two, rows, wild) axis=0; y = Reshape(x, to);");
    const Value *y = result_of(model);
    CHECK(is_multiple(nonempty_dimension(y, 1), 1, model, 0));
    CHECK(is_multiple(nonempty_dimension(y, 2), 3, model, 1));
    CHECK(symbolic_dimension(y, 1).source == y);
    CHECK(symbolic_dimension(y, 2).source == y);
    weft_model_release(model);
}

static void test_only_nonempty_elements_are_multiples(void) {
    weft_model *model = load_with("twice = Mul(rows, two); y = Concat(rows, twice) axis=0;");
    const Value *y = result_of(model);
    CHECK(is_multiple(symbolic_element(y, 0), 1, model, 0));
    CHECK(is_multiple(nonempty_element(y, 1), 2, model, 0));
    CHECK(!symbolic_equal(nonempty_element(y, 0), nonempty_element(y, 1)));
    CHECK(!symbolic_equal(symbolic_element(y, 1), symbolic_element(y, 1)));
    weft_model_release(model);
}

// Unlike a dimension, a number that arrives with a run may be negative.
static void test_only_a_dimension_differs_from_minus_one(void) {
    weft_model *model = load_with("both = Concat(rows, free) axis=0; y = Equal(both, wild);");
    CHECK_EQUAL(known_size(nonempty_element(result_of(model), 0)), 0);
    CHECK(!nonempty_element(result_of(model), 1).is_known);
    weft_model_release(model);
}

int main(void) {
    test_a_copied_dimension_always_holds();
    test_only_nonempty_sizes_pass_through_reshape();
    test_only_nonempty_elements_are_multiples();
    test_only_a_dimension_differs_from_minus_one();
    return 0;
}
