// The elementwise function that ends a matrix product or a convolution.
//
// Kernels apply a clamp in registers. Every other kind is applied by f32_activate to a block of
// output while it is still in the cache. An Activation is a plain value whose zero means "none";
// the functions hold no state and are safe on any thread.
#pragma once

#include <stddef.h>

typedef enum {
    ACTIVATION_NONE,
    ACTIVATION_CLAMP,        // min(max(x, alpha), beta), which keeps NaN; ReLU is 0 to infinity
    ACTIVATION_LEAKY_RELU,   // x < 0 ? alpha * x : x
    ACTIVATION_HARD_SIGMOID, // min(max(alpha * x + beta, 0), 1)
    ACTIVATION_HARD_SWISH,   // x * min(max(alpha * x + beta, 0), 1)
    ACTIVATION_SIGMOID,      // 1 / (1 + exp(-x))
    ACTIVATION_SILU,         // x * sigmoid(alpha * x); alpha is 1 for SiLU, 1.702 for QuickGELU
    ACTIVATION_TANH,         // tanh(x)
    ACTIVATION_GELU,         // x / 2 * (1 + erf(x / sqrt(2)))
    ACTIVATION_GELU_TANH,    // GELU's approximation by tanh
} ActivationKind;

typedef struct {
    ActivationKind kind;
    float alpha;
    float beta;
} Activation;

// Applies any kind to `count` values. `output` may be `input`. A value's result does not depend on
// its position, so work can be cut anywhere.
void f32_activate(const Activation *activation, const float *input, float *output, size_t count);
