// Conversion between numeric element types. Cast is this, and so is every operator's path for the
// types that have no kernel: convert a chunk to a wide type, compute, convert back.
//
// Floats round to nearest even. A float becomes an integer by truncation, with NaN as 0; it
// saturates at 32 and 64 bits and then wraps to narrower types. Integers wrap. Nothing here traps,
// fails or allocates, so pool tasks may call it. Strings are not numeric.
#pragma once

#include "base/dtype.h"

typedef enum { E8M0_UP, E8M0_DOWN, E8M0_NEAREST } E8M0Rounding;

// How values become 8-bit floats. Zero-initialized is ONNX's default.
typedef struct {
    bool overflows; // Out-of-range values become infinity or NaN, instead of the largest value.
    E8M0Rounding e8m0_rounding;
} Narrowing;

// A good number of elements for a chunk on the stack.
enum { CONVERT_CHUNK = 256 };

void convert(DType from, const void *source, DType to, void *destination, size_t count);
void convert_narrowing(DType from, const void *source, DType to, void *destination, size_t count,
                       Narrowing narrowing);

// Between a byte for each element, and the packed form of the 4-bit and 2-bit types, which has the
// first element in the lowest bits. unpack_bits may work in place; so may pack_bits.
void unpack_bits(DType type, const void *packed, void *elements, size_t count);
void pack_bits(DType type, const void *elements, void *packed, size_t count);
