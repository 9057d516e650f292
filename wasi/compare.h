// Compares a value with the one that a test case expects, by the rules of ONNX's own runner.
#pragma once

#include "base/status.h"

// A float passes if it is within `absolute + relative * |expected|`, plus `of_largest` times the
// largest finite magnitude in the expected tensor. Other types must be equal.
typedef struct {
    double relative;
    double absolute;
    double of_largest;
} Tolerance;

// Fails with WEFT_INVALID, and says where, unless the two agree.
Status compare_values(const weft_value *actual, const weft_value *expected, Tolerance tolerance);
