// Elementwise functions of whole tensors, for every element type, on the pool's threads.
//
// A type without a vector loop is converted a block at a time: the 16-bit floats to float32, and
// the rest to float64, int64 or uint64. Callers have checked types and shapes. An output may have
// the memory of an input of its own shape and element size.
#pragma once

#include "kernels/elementwise/activation.h"
#include "ops/elementwise/broadcast.h"

// The type in which elements of `type` are computed when no vector loop applies.
DType wide_type(DType type);

// One element of a wide type. Integers of either sign wrap around safely as `natural`.
typedef union {
    double real;
    int64_t integer;
    uint64_t natural;
} WideElement;

// output = a <kind> b, with broadcasting. It fails only when an integer is divided by zero.
Status apply_binary(const Call *call, BinaryKind kind, const Tensor *a, const Tensor *b,
                    const Tensor *output);

// output = f(input). A function of the C library is computed in float64, whatever the type.
Status apply_activation(const Call *call, const Activation *activation, const Tensor *input,
                        const Tensor *output);
Status apply_function(const Call *call, double (*function)(double), const Tensor *input,
                      const Tensor *output);

// One value of a binary function, or of an activation, in float64.
double f64_combine(BinaryKind kind, double a, double b);
double f64_activate(const Activation *activation, double x);

// About how many operations one value takes.
int activation_cost(const Activation *activation);
