// A normalization as far as it has been matched, for the passes that find them.
#pragma once

#include "passes/core/pass.h"

typedef struct {
    Value *x;
    Value *mean;   // NULL for RMS normalization.
    uint32_t axes; // Bit i stands for the axis that has i axes after it.
    float epsilon;
    Value *scale; // These three may be NULL.
    Value *bias;
    Value *stretch; // A shape that the variance is expanded to, and so the result.
    Node *last;
} Norm;

// The axes, as in a Norm, that a reduction is known to work along. False if it lists none.
bool reduced_axes(Node *reduction, uint32_t *axes);
// The input of which `value` is the mean, with its rank kept; or NULL.
Value *averaged_input(const Value *value, uint32_t *axes);

bool is_trailing(uint32_t axes);
// Of a Norm whose axes are trailing.
int first_axis(const Norm *norm);

// Whether `value` is a constant that varies along the axes from `first` to `end` of x, as x does,
// and along no other.
bool is_parameter(const Value *value, const Value *x, int first, int end);
// Takes in the next node, if it is the operator `name` with such a parameter, and gives that.
Value *take_parameter(Norm *norm, OperatorId name, int first, int end);
// The same, for a parameter that varies along the normalized axes.
Value *take_row_parameter(Norm *norm, OperatorId name);

// `given` as a vector with a value for each channel of x, or else one that is full of `otherwise`.
Value *emit_by_channel(Builder *builder, const Value *x, Value *given, double otherwise);
// Layer or RMS normalization of `x`, along as many of its last axes as `norm` has.
Value *emit_layer_norm(Builder *builder, const Norm *norm, Value *x);
