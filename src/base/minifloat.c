#include "base/minifloat.h"

#include <math.h>
#include <string.h>

// Patterns are given without their sign bit.
typedef struct {
    uint16_t sign;
    uint16_t largest;  // The largest finite value. Patterns above it are infinity or NaN.
    uint16_t infinity; // 0 if the format has none.
    uint16_t nan;      // Equal to `sign` where NaN takes the place of negative zero.
    uint8_t mantissa_bits;
    uint8_t bias;
} Format;

static const Format formats[DTYPE_COUNT] = {
    [WEFT_FLOAT16] = {0x8000, 0x7BFF, 0x7C00, 0x7E00, 10, 15},
    [WEFT_BFLOAT16] = {0x8000, 0x7F7F, 0x7F80, 0x7FC0, 7, 127},
    [WEFT_FLOAT8_E4M3FN] = {0x80, 0x7E, 0, 0x7F, 3, 7},
    [WEFT_FLOAT8_E4M3FNUZ] = {0x80, 0x7F, 0, 0x80, 3, 8},
    [WEFT_FLOAT8_E5M2] = {0x80, 0x7B, 0x7C, 0x7E, 2, 15},
    [WEFT_FLOAT8_E5M2FNUZ] = {0x80, 0x7F, 0, 0x80, 2, 16},
    [WEFT_FLOAT4_E2M1] = {0x8, 0x7, 0, 0, 1, 1},
};

// E8M0 is a bare exponent: it has no sign, no mantissa and no zero.
enum { E8M0_BIAS = 127, E8M0_LARGEST = 0xFE, E8M0_NAN = 0xFF };
enum { DOUBLE_MANTISSA_BITS = 52, DOUBLE_BIAS = 1023 };

static double power_of_two(int exponent) {
    uint64_t bits = (uint64_t)(exponent + DOUBLE_BIAS) << DOUBLE_MANTISSA_BITS;
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static int exponent_of(double magnitude) {
    uint64_t bits = 0;
    memcpy(&bits, &magnitude, sizeof bits);
    return (int)(bits >> DOUBLE_MANTISSA_BITS) - DOUBLE_BIAS;
}

double minifloat_decode(DType type, uint32_t bits) {
    if (type == WEFT_FLOAT8_E8M0) {
        return bits == E8M0_NAN ? NAN : power_of_two((int)bits - E8M0_BIAS);
    }
    const Format *format = &formats[type];
    uint32_t pattern = bits & (format->sign - 1U);
    double magnitude = 0;
    if (pattern > format->largest || (format->nan == format->sign && bits == format->nan)) {
        magnitude = format->infinity && pattern == format->infinity ? INFINITY : NAN;
    } else {
        // Subnormals share the smallest exponent, and lack the leading one.
        int exponent = MAX((int)(pattern >> format->mantissa_bits), 1);
        uint32_t significand = pattern - ((uint32_t)(exponent - 1) << format->mantissa_bits);
        magnitude = significand * power_of_two(exponent - format->bias - format->mantissa_bits);
    }
    return bits & format->sign ? -magnitude : magnitude;
}

static uint32_t encode_e8m0(double value, Narrowing narrowing) {
    if (isnan(value)) {
        return E8M0_NAN;
    }
    double magnitude = fabs(value);
    int exponent = MIN(MAX(exponent_of(magnitude), -2 * E8M0_BIAS), 2 * E8M0_BIAS);
    double fraction = magnitude / power_of_two(exponent);
    exponent += narrowing.e8m0_rounding == E8M0_UP && fraction > 1;
    exponent += narrowing.e8m0_rounding == E8M0_NEAREST && fraction >= 1.5;
    int pattern = exponent + E8M0_BIAS;
    if (narrowing.overflows && (pattern < 0 || pattern > E8M0_LARGEST)) {
        return E8M0_NAN;
    }
    return (uint32_t)MIN(MAX(pattern, 0), E8M0_LARGEST);
}

uint32_t minifloat_encode(DType type, double value, Narrowing narrowing) {
    if (type == WEFT_FLOAT8_E8M0) {
        return encode_e8m0(value, narrowing);
    }
    const Format *format = &formats[type];
    uint32_t sign = signbit(value) ? format->sign : 0;
    if (isnan(value)) {
        // Float4 has no NaN; ONNX's reference turns it into a zero of the opposite sign.
        return format->nan ? sign | format->nan : sign ^ format->sign;
    }
    // A carry out of the rounded significand steps the exponent, which is just what it should do.
    double magnitude = fmin(fabs(value), power_of_two(DOUBLE_BIAS / 2));
    int exponent = MAX(exponent_of(magnitude), 1 - format->bias);
    double significand = rint(magnitude * power_of_two(format->mantissa_bits - exponent));
    uint32_t pattern =
        ((uint32_t)(exponent + format->bias - 1) << format->mantissa_bits) + (uint32_t)significand;
    if (pattern > format->largest) {
        bool overflows = dtype_in(type, T_FLOAT) || (narrowing.overflows && format->nan);
        uint32_t beyond = format->infinity ? format->infinity : format->nan;
        return sign | (overflows ? beyond : format->largest);
    }
    return pattern == 0 && format->nan == format->sign ? 0 : sign | pattern;
}
