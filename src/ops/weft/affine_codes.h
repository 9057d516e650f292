// Affine integers, worth scale * (code - zero), as the ai.weft operators take and give them.
#pragma once

#include "ops/weft/domain.h"

typedef struct {
    float scale;
    int32_t zero;
} Affine;

// These refuse a scale that is not positive and finite, and a zero point that `type` cannot hold.

// From the one-element inputs `index` and `index + 1`. It reads their data, so it is for `run`.
Status affine_from_inputs(const Call *call, int index, DType type, Affine *affine);
Status affine_from(double scale, int64_t zero, DType type, Affine *affine);

// Clamps a whole number to a signed integer type. NaN gives 0.
int32_t saturate_to(DType type, float value);
