// Numbers of any type as 64-bit keys that order as the numbers do. Pool tasks may call it.
#pragma once

#include "base/dtype.h"

// The keys of floats are those of float_key: the two zeros are equal, and NaN is the largest.
void convert_to_keys(DType type, const void *elements, uint64_t *keys, size_t count);
