// Compares a value with the one that a test case expects, by the rules of ONNX's own runner.
#pragma once

#include "base/status.h"

// A float passes if it is within `absolute + relative * |expected|`, plus `of_largest` times the
// largest finite magnitude in the expected tensor. Other types must be equal.
typedef struct {
    double relative;
    double absolute;
    double of_largest;
    // If not null, the bound of each element, in place of all three. See check_bounds.
    const weft_value *bounds;
} Tolerance;

// Fails unless `bounds` has the shape of `expected`, a tensor or a sequence of them, and holds
// floats of 0 or more.
Status check_bounds(const weft_value *bounds, const weft_value *expected);

// Fails with WEFT_INVALID, and says where, unless the two agree.
Status compare_values(const weft_value *actual, const weft_value *expected, Tolerance tolerance);
