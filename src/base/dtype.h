// Element types: their traits, and sets of them.
//
// In memory every element takes at least a byte. The 4-bit and 2-bit integers are held as int8_t or
// uint8_t, and float4 in the low bits of a byte; they are packed only in files and in weight packs.
#pragma once

#include "base/status.h"

typedef weft_type DType;
typedef weft_string String;

enum { DTYPE_COUNT = WEFT_INT2 + 1 };

// A set has one bit for each type.
typedef uint32_t TypeSet;
#define TYPE_BIT(type) ((TypeSet)1 << (type))

enum {
    T_F32 = TYPE_BIT(WEFT_FLOAT32),
    T_F16 = TYPE_BIT(WEFT_FLOAT16),
    T_F64 = TYPE_BIT(WEFT_FLOAT64),
    T_BF16 = TYPE_BIT(WEFT_BFLOAT16),
    T_U8 = TYPE_BIT(WEFT_UINT8),
    T_I8 = TYPE_BIT(WEFT_INT8),
    T_U16 = TYPE_BIT(WEFT_UINT16),
    T_I16 = TYPE_BIT(WEFT_INT16),
    T_I32 = TYPE_BIT(WEFT_INT32),
    T_I64 = TYPE_BIT(WEFT_INT64),
    T_BOOL = TYPE_BIT(WEFT_BOOL),
    T_STRING = TYPE_BIT(WEFT_STRING),

    T_FLOAT = T_F32 | T_F16 | T_F64 | T_BF16,
    T_SMALL_FLOAT = TYPE_BIT(WEFT_FLOAT8_E4M3FN) | TYPE_BIT(WEFT_FLOAT8_E4M3FNUZ) |
                    TYPE_BIT(WEFT_FLOAT8_E5M2) | TYPE_BIT(WEFT_FLOAT8_E5M2FNUZ) |
                    TYPE_BIT(WEFT_FLOAT4_E2M1) | TYPE_BIT(WEFT_FLOAT8_E8M0),
    T_SIGNED = T_I8 | T_I16 | T_I32 | T_I64,
    T_UNSIGNED = T_U8 | T_U16 | TYPE_BIT(WEFT_UINT32) | TYPE_BIT(WEFT_UINT64),
    T_SMALL_SIGNED = TYPE_BIT(WEFT_INT4) | TYPE_BIT(WEFT_INT2),
    T_SMALL_INTEGER = T_SMALL_SIGNED | TYPE_BIT(WEFT_UINT4) | TYPE_BIT(WEFT_UINT2),
    T_INTEGER = T_SIGNED | T_UNSIGNED,
    T_INDEX = T_I32 | T_I64,
    T_NUMBER = T_FLOAT | T_INTEGER,
    T_ANY = T_NUMBER | T_SMALL_FLOAT | T_SMALL_INTEGER | T_BOOL | T_STRING,
};

static inline bool dtype_in(DType type, TypeSet set) {
    return (TYPE_BIT(type) & set) != 0;
}

size_t dtype_size(DType type);
// The width of an element in a file: 2 or 4 for the packed types.
int dtype_bits(DType type);
const char *dtype_name(DType type);

// Checks a type number that comes from a file or a caller.
Status dtype_from_number(int64_t number, DType *type);
