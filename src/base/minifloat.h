// The float formats narrower than float32, as bit patterns. Use them through convert.h.
#pragma once

#include "base/convert.h"

double minifloat_decode(DType type, uint32_t bits);
uint32_t minifloat_encode(DType type, double value, Narrowing narrowing);
