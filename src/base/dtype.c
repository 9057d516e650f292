#include "base/dtype.h"

static const struct {
    const char *name;
    uint8_t bits;
} traits[DTYPE_COUNT] = {
    [WEFT_UNDEFINED] = {"undefined", 0},
    [WEFT_FLOAT32] = {"float32", 32},
    [WEFT_UINT8] = {"uint8", 8},
    [WEFT_INT8] = {"int8", 8},
    [WEFT_UINT16] = {"uint16", 16},
    [WEFT_INT16] = {"int16", 16},
    [WEFT_INT32] = {"int32", 32},
    [WEFT_INT64] = {"int64", 64},
    [WEFT_STRING] = {"string", sizeof(String) * 8},
    [WEFT_BOOL] = {"bool", 8},
    [WEFT_FLOAT16] = {"float16", 16},
    [WEFT_FLOAT64] = {"float64", 64},
    [WEFT_UINT32] = {"uint32", 32},
    [WEFT_UINT64] = {"uint64", 64},
    [14] = {"complex64", 0},
    [15] = {"complex128", 0},
    [WEFT_BFLOAT16] = {"bfloat16", 16},
    [WEFT_FLOAT8_E4M3FN] = {"float8e4m3fn", 8},
    [WEFT_FLOAT8_E4M3FNUZ] = {"float8e4m3fnuz", 8},
    [WEFT_FLOAT8_E5M2] = {"float8e5m2", 8},
    [WEFT_FLOAT8_E5M2FNUZ] = {"float8e5m2fnuz", 8},
    [WEFT_UINT4] = {"uint4", 4},
    [WEFT_INT4] = {"int4", 4},
    [WEFT_FLOAT4_E2M1] = {"float4e2m1", 4},
    [WEFT_FLOAT8_E8M0] = {"float8e8m0", 8},
    [WEFT_UINT2] = {"uint2", 2},
    [WEFT_INT2] = {"int2", 2},
};

size_t dtype_size(DType type) {
    return (traits[type].bits + 7U) / 8;
}

int dtype_bits(DType type) {
    return traits[type].bits;
}

const char *dtype_name(DType type) {
    return traits[type].name;
}

Status dtype_from_number(int64_t number, DType *type) {
    REQUIRE(number > 0, "%lld is not an element type", (long long)number);
    if (number >= DTYPE_COUNT) {
        return unsupported("element type %lld is newer than this version of Weft",
                           (long long)number);
    }
    if (!dtype_in((DType)number, T_ANY)) {
        return unsupported("%s tensors are not supported", traits[number].name);
    }
    *type = (DType)number;
    return OK;
}

const char *weft_type_name(weft_type type) {
    return dtype_name((unsigned)type < DTYPE_COUNT ? type : WEFT_UNDEFINED);
}

size_t weft_type_size(weft_type type) {
    return (unsigned)type < DTYPE_COUNT ? dtype_size(type) : 0;
}
