#include <math.h>

#include "kernels/elementwise/cast_loops.h"
#include "ops/elementwise/arithmetic.h"

typedef struct {
    const Activation *activation;
    double (*function)(double); // Takes the activation's place.
    DType type;
    DType computed;
    DType result;
} Unary;

static double clamp(double x, double low, double high) {
    double raised = x < low ? low : x;
    return high < raised ? high : raised;
}

static double softplus(double x) {
    return MAX(0, x) + log1p(exp(-fabs(x)));
}

// The functions that the C library has under their own names.
static double (*const library_functions[ACTIVATION_KIND_COUNT])(double) = {
    [ACTIVATION_TANH] = tanh,   [ACTIVATION_SOFTPLUS] = softplus, [ACTIVATION_ABS] = fabs,
    [ACTIVATION_FLOOR] = floor, [ACTIVATION_CEIL] = ceil,         [ACTIVATION_ROUND] = rint,
    [ACTIVATION_SQRT] = sqrt,   [ACTIVATION_EXP] = exp,           [ACTIVATION_LOG] = log,
    [ACTIVATION_ERF] = erf,     [ACTIVATION_SIN] = sin,           [ACTIVATION_COS] = cos,
};

double f64_activate(const Activation *activation, double x) {
    double alpha = activation->alpha;
    double beta = activation->beta;
    switch (activation->kind) {
    case ACTIVATION_NONE:
        return x;
    case ACTIVATION_CLAMP:
        return clamp(x, alpha, beta);
    case ACTIVATION_LEAKY_RELU:
        return x < 0 ? alpha * x : x;
    case ACTIVATION_HARD_SIGMOID:
        return clamp(alpha * x + beta, 0, 1);
    case ACTIVATION_HARD_SWISH:
        return x * clamp(alpha * x + beta, 0, 1);
    case ACTIVATION_SIGMOID:
        return 1 / (1 + exp(-x));
    case ACTIVATION_SILU:
        return x / (1 + exp(-alpha * x));
    case ACTIVATION_GELU:
        return x / 2 * (1 + erf(x * 0.7071067811865476));
    case ACTIVATION_GELU_TANH:
        return x / 2 * (1 + tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)));
    case ACTIVATION_ELU:
        return beta * (x < 0 ? alpha * expm1(x) : x);
    case ACTIVATION_SOFTSIGN:
        return x / (1 + fabs(x));
    case ACTIVATION_MISH:
        return x * tanh(softplus(x));
    case ACTIVATION_THRESHOLD:
        return x > alpha ? x : 0;
    case ACTIVATION_SHRINK:
        return x < -alpha ? x + beta : (x > alpha ? x - beta : 0);
    case ACTIVATION_AFFINE:
        return alpha * x + beta;
    case ACTIVATION_SCALED_TANH:
        return alpha * tanh(beta * x);
    case ACTIVATION_NEGATE:
        return -x;
    case ACTIVATION_SIGN:
        return fabs(x) > 0 ? copysign(1, x) : x;
    case ACTIVATION_SQUARE:
        return x * x;
    case ACTIVATION_CUBE:
        return x * x * x;
    case ACTIVATION_HALF_POWER:
        return pow(x, 0.5);
    case ACTIVATION_RECIPROCAL:
        return 1 / x;
    default:
        return library_functions[activation->kind](x);
    }
}

int activation_cost(const Activation *activation) {
    return activation->kind <= ACTIVATION_HARD_SWISH ? 4 : 16;
}

// The functions that integers must not take through float64, which would round large ones.
static bool is_exact_on_integers(const Activation *activation) {
    ActivationKind kind = activation->kind;
    bool is_relu = kind == ACTIVATION_CLAMP && activation->alpha == 0 && isinf(activation->beta);
    return is_relu || kind == ACTIVATION_ABS || kind == ACTIVATION_NEGATE;
}

static uint64_t integer_activate(const Unary *unary, uint64_t x) {
    ActivationKind kind = unary->activation->kind;
    bool is_negative = unary->computed == WEFT_INT64 && (int64_t)x < 0;
    if (kind == ACTIVATION_CLAMP) {
        return is_negative ? 0 : x;
    }
    return is_negative || kind == ACTIVATION_NEGATE ? 0 - x : x;
}

static void unary_task(void *job, const Block *block) {
    const Unary *unary = job;
    size_t count = block->rows * block->columns;
    BlockBuffer buffer;
    const void *input =
        cast_view(unary->type, block->operands[0].data, unary->computed, &buffer, count);
    void *output = unary->computed == unary->result ? block->output : &buffer;
    if (unary->computed == WEFT_FLOAT32) {
        f32_activate(unary->activation, input, output, count);
    } else if (unary->computed == WEFT_FLOAT64) {
        for (size_t i = 0; i < count; i++) {
            double x = ((const double *)input)[i];
            ((double *)output)[i] =
                unary->function ? unary->function(x) : f64_activate(unary->activation, x);
        }
    } else {
        for (size_t i = 0; i < count; i++) {
            ((uint64_t *)output)[i] = integer_activate(unary, ((const uint64_t *)input)[i]);
        }
    }
    cast_view(unary->computed, output, unary->result, block->output, count);
}

enum { SCALAR_COST = 200 };

Status apply_activation(const Call *call, const Activation *activation, const Tensor *input,
                        const Tensor *output) {
    Unary unary = {activation, NULL, input->type, WEFT_FLOAT64, output->type};
    int cost = SCALAR_COST;
    if (dtype_in(input->type, T_F32 | T_F16 | T_BF16)) {
        unary.computed = WEFT_FLOAT32;
        cost = activation_cost(activation);
    } else if (is_exact_on_integers(activation)) {
        unary.computed = wide_type(input->type);
    }
    return for_each_block(call, &input, 1, output, cost, unary_task, &unary);
}

Status apply_function(const Call *call, double (*function)(double), const Tensor *input,
                      const Tensor *output) {
    Unary unary = {NULL, function, input->type, WEFT_FLOAT64, output->type};
    return for_each_block(call, &input, 1, output, SCALAR_COST, unary_task, &unary);
}
