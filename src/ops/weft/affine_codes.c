#include "ops/weft/affine_codes.h"

#include <math.h>

static int64_t largest_of(DType type) {
    return ((int64_t)1 << (dtype_bits(type) - 1)) - 1;
}

Status affine_from(double scale, int64_t zero, DType type, Affine *affine) {
    REQUIRE(scale > 0 && isfinite(scale), "a scale must be positive, not %g", scale);
    REQUIRE(zero >= -largest_of(type) - 1 && zero <= largest_of(type),
            "the zero point %lld does not fit %s", (long long)zero, dtype_name(type));
    *affine = (Affine){(float)scale, (int32_t)zero};
    return OK;
}

Status affine_from_inputs(const Call *call, int index, DType type, Affine *affine) {
    double scale = 0;
    int64_t zero = 0;
    TRY(check_type(call, index, T_REAL));
    TRY(check_type(call, index + 1, T_SIGNED));
    TRY(read_float(call, index, &scale));
    TRY(read_int(call, index + 1, &zero));
    return affine_from(scale, zero, type, affine);
}

int32_t saturate_to(DType type, float value) {
    double largest = (double)largest_of(type);
    return isnan(value) ? 0 : (int32_t)MIN(MAX(value, -largest - 1), largest);
}
