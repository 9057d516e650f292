// Conversions between float32 and 8-bit codes, and arithmetic on such codes.
//
// Every kernel works on unsigned codes. An int8 is the uint8 with its top bit flipped and a zero
// point that is 128 higher, so one routine serves both. The caller owns every buffer. The functions
// hold no state and are safe on any thread, and a result never depends on its position.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { SIGN_FLIP = 0x80 };

// A stored byte stands for ((byte ^ flip) - zero) * scale.
typedef struct {
    float scale;
    uint8_t zero;
    uint8_t flip; // SIGN_FLIP for int8, else 0.
} ByteCoding;

// Divides by the scale, rounds to nearest even and saturates. NaN gives the lowest code.
void f32_quantize(ByteCoding coding, const float *input, uint8_t *output, size_t count);
void f32_dequantize(ByteCoding coding, const uint8_t *input, float *output, size_t count);

// Looks up 4-bit codes in a table of sixteen and scales them: `count` codes, `step` apart, from
// code `first` on. A byte has its first code in its high bits.
void f32_look_up_nibbles(const float *table, float scale, const uint8_t *codes, size_t first,
                         size_t step, float *output, size_t count);

typedef struct {
    float low;
    float high;
} FloatRange;

// The smallest range that holds zero and every value but NaN.
FloatRange f32_range(const float *input, size_t count);

// How results are stored as bytes: they are clamped to the codes from `low` to `high`, which are
// unsigned like the zero point.
typedef struct {
    ByteCoding coding;
    uint8_t low;
    uint8_t high;
} ByteOutput;

// The sum of two coded operands.
typedef struct {
    ByteCoding a;
    ByteCoding b;
    ByteOutput output;
} ByteSum;

// `output` may be either operand.
void bytes_add(const ByteSum *sum, const uint8_t *a, const uint8_t *b, uint8_t *output,
               size_t count);
