// The random operators, by their distributions. Every bound is about five standard errors, or the
// 0.01% point of its statistic, and the seeds are fixed.
#include <math.h>
#include <stdlib.h>

#include "base/convert.h"
#include "support/one_node.h"

enum { COUNT = 40000 };

static weft_context *open_call(const char *call) {
    return open_model(
        formatted("opset 22; const zeros float16[%d] = 0; const chances float64[%d] = 0.3;"
                  "const logits float32[1,4] = 1000 -inf 1001.0986 1000;"
                  "y = %s; output y;",
                  COUNT, COUNT, call),
        NULL);
}

static double *draw(weft_context *context, weft_type type) {
    weft_value output;
    CHECK_OK(weft_run(context, NULL));
    CHECK_OK(weft_output(context, 0, &output));
    CHECK_EQUAL(output.type, type);
    CHECK_EQUAL(output.dims[output.rank - 1], COUNT);
    double *values = test_memory(COUNT * sizeof(double));
    convert(type, output.data, WEFT_FLOAT64, values, COUNT);
    return values;
}

static double *draw_once(const char *call, weft_type type) {
    weft_context *context = open_call(call);
    double *values = draw(context, type);
    weft_context_release(context);
    return values;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// The values must be uniform on [0, 1) by Kolmogorov and Smirnov's test, and each must be
// uncorrelated with the next.
static void check_uniform(double *values) {
    double covariance = 0;
    for (size_t i = 1; i < COUNT; i++) {
        covariance += (values[i - 1] - 0.5) * (values[i] - 0.5) / COUNT;
    }
    CHECK_NEAR(12 * covariance, 0, 5 / sqrt(COUNT));
    qsort(values, COUNT, sizeof(double), compare);
    CHECK(values[0] >= 0 && values[COUNT - 1] < 1);
    for (size_t i = 0; i < COUNT; i++) {
        CHECK_NEAR(values[i], (double)i / COUNT, 2.23 / sqrt(COUNT));
    }
}

static void check_normal(double *values, double mean, double deviation) {
    for (size_t i = 0; i < COUNT; i++) {
        values[i] = erfc((mean - values[i]) / (deviation * sqrt(2))) / 2;
    }
    check_uniform(values);
}

static void check_share(const double *values, double value, double expected) {
    double count = 0;
    for (size_t i = 0; i < COUNT; i++) {
        count += values[i] == value;
    }
    CHECK_NEAR(count / COUNT, expected, 5 * sqrt(expected * (1 - expected) / COUNT));
}

static void test_distributions(void) {
    check_uniform(draw_once("RandomUniformLike(zeros) seed=1.0", WEFT_FLOAT16));
    check_uniform(draw_once("RandomUniformLike(zeros) seed=2.0 dtype=16", WEFT_BFLOAT16));
    double *values = draw_once(
        formatted("RandomUniform() shape=[%d] seed=3.0 low=-2.0 high=6.0", COUNT), WEFT_FLOAT32);
    for (size_t i = 0; i < COUNT; i++) {
        values[i] = (values[i] + 2) / 8;
    }
    check_uniform(values);

    check_normal(draw_once("RandomNormalLike(zeros) seed=4.0 dtype=11", WEFT_FLOAT64), 0, 1);
    values = draw_once(formatted("RandomNormal() shape=[1,%d] seed=5.0 mean=3.0 scale=0.5", COUNT),
                       WEFT_FLOAT32);
    check_normal(values, 3, 0.5);

    values = draw_once("Bernoulli(chances) seed=6.0 dtype=9", WEFT_BOOL);
    check_share(values, 1, 0.3);
    check_share(values, 0, 0.7);

    values = draw_once(formatted("Multinomial(logits) seed=7.0 sample_size=%d", COUNT), WEFT_INT32);
    const double shares[] = {0.2, 0, 0.6, 0.2};
    for (int i = 0; i < 4; i++) {
        check_share(values, i, shares[i]);
    }
}

static bool are_same(const double *a, const double *b) {
    return a[0] == b[0] && a[1] == b[1] && a[COUNT - 1] == b[COUNT - 1];
}

static void test_sequences(const char *seed) {
    const char *call = formatted("RandomNormalLike(chances) %s", seed);
    weft_context *first = open_call(call);
    weft_context *second = open_call(call);
    const double *earlier = draw(first, WEFT_FLOAT64);
    const double *later = draw(first, WEFT_FLOAT64);
    CHECK(!are_same(earlier, later));
    CHECK_EQUAL(are_same(earlier, draw(second, WEFT_FLOAT64)), *seed != 0);
    CHECK_EQUAL(are_same(later, draw(second, WEFT_FLOAT64)), *seed != 0);
    CHECK(!are_same(earlier, draw_once("RandomNormalLike(chances) seed=9.0", WEFT_FLOAT64)));
    weft_context_release(first);
    weft_context_release(second);
}

static void test_edges(void) {
    check_call("Bernoulli(a)", TEXTS("float32[4] = 0 1 1 0"), "float32[4] = 0 1 1 0");
    check_call("RandomNormalLike(a) scale=0.0 mean=2.0", TEXTS("float32[3]"), "float32[3] = 2");
    check_call("RandomUniformLike(a) dtype=1", TEXTS("int64[2,0]"), "float32[2,0]");
    check_call_refused("RandomUniformLike(a)", TEXTS("int64[2]"), "is int64");
    check_call_refused("RandomNormalLike(a) dtype=7", TEXTS("float32[2]"), "cannot be int64");
    check_call_refused("Bernoulli(a)", TEXTS("float32[1] = 1.5"), "1.5 is not a probability");
    check_call_refused("Multinomial(a)", TEXTS("float32[1,2] = -inf"), "weights of row 0");
    check_call_refused("Multinomial(a)", TEXTS("float32[1,0]"), "weights of row 0");
    check_call_refused("Multinomial(a) sample_size=-1", TEXTS("float32[1,2]"), "-1");
}

int main(void) {
    test_distributions();
    test_sequences("");
    test_sequences("seed=0.0");
    test_edges();
    return 0;
}
