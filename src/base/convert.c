#include "base/convert.h"

#include <math.h>
#include <string.h>

#include "base/minifloat.h"

// Every conversion passes through one of two exact forms: double for floats, int64_t for integers.
// A uint64 travels as its bit pattern.
typedef union {
    double floats[CONVERT_CHUNK];
    int64_t integers[CONVERT_CHUNK];
} Chunk;

#define FOR_ALL(statement)               \
    for (size_t i = 0; i < count; i++) { \
        statement;                       \
    }

static bool is_float(DType type) {
    return dtype_in(type, T_FLOAT | T_SMALL_FLOAT);
}

static void load_floats(DType type, const void *source, double *values, size_t count) {
    if (type == WEFT_FLOAT64) {
        memcpy(values, source, count * sizeof(double));
    } else if (type == WEFT_FLOAT32) {
        FOR_ALL(values[i] = ((const float *)source)[i])
    } else if (dtype_size(type) == 2) {
        FOR_ALL(values[i] = minifloat_decode(type, ((const uint16_t *)source)[i]))
    } else {
        FOR_ALL(values[i] = minifloat_decode(type, ((const uint8_t *)source)[i]))
    }
}

static void store_floats(DType type, const double *values, void *destination, size_t count,
                         Narrowing narrowing) {
    if (type == WEFT_FLOAT64) {
        memcpy(destination, values, count * sizeof(double));
    } else if (type == WEFT_FLOAT32) {
        FOR_ALL(((float *)destination)[i] = (float)values[i])
    } else if (dtype_size(type) == 2) {
        uint16_t *patterns = destination;
        FOR_ALL(patterns[i] = (uint16_t)minifloat_encode(type, values[i], narrowing))
    } else {
        uint8_t *patterns = destination;
        FOR_ALL(patterns[i] = (uint8_t)minifloat_encode(type, values[i], narrowing))
    }
}

static void load_integers(DType type, const void *source, int64_t *values, size_t count) {
    bool is_signed = dtype_in(type, T_SIGNED | T_SMALL_SIGNED);
    size_t size = dtype_size(type);
    if (size == 8) {
        memcpy(values, source, count * sizeof(int64_t));
        return;
    }
    // Flipping and subtracting the sign bit extends it.
    int64_t sign = is_signed ? (int64_t)1 << (size * 8 - 1) : 0;
    if (size == 4) {
        FOR_ALL(values[i] = (((const uint32_t *)source)[i] ^ sign) - sign)
    } else if (size == 2) {
        FOR_ALL(values[i] = (((const uint16_t *)source)[i] ^ sign) - sign)
    } else {
        FOR_ALL(values[i] = (((const uint8_t *)source)[i] ^ sign) - sign)
    }
}

static uint8_t wrap_to_bits(DType type, uint64_t value) {
    int bits = dtype_bits(type);
    uint32_t sign = dtype_in(type, T_SMALL_SIGNED) ? 1U << (bits - 1) : 0;
    return (uint8_t)(((value & ((1U << bits) - 1)) ^ sign) - sign);
}

static void store_integers(DType type, const int64_t *values, void *destination, size_t count) {
    int bits = dtype_bits(type);
    if (type == WEFT_BOOL) {
        FOR_ALL(((uint8_t *)destination)[i] = values[i] != 0)
    } else if (bits == 64) {
        memcpy(destination, values, count * sizeof(int64_t));
    } else if (bits == 32) {
        FOR_ALL(((uint32_t *)destination)[i] = (uint32_t)values[i])
    } else if (bits == 16) {
        FOR_ALL(((uint16_t *)destination)[i] = (uint16_t)values[i])
    } else if (bits == 8) {
        FOR_ALL(((uint8_t *)destination)[i] = (uint8_t)values[i])
    } else {
        FOR_ALL(((uint8_t *)destination)[i] = wrap_to_bits(type, (uint64_t)values[i]))
    }
}

static int64_t truncate_float(double value, DType to) {
    if (to == WEFT_BOOL) {
        return value != 0;
    }
    if (isnan(value)) {
        return 0;
    }
    if (to == WEFT_UINT64 && value >= 0x1p63) {
        return value >= 0x1p64 ? -1 : (int64_t)(uint64_t)value;
    }
    if (dtype_size(to) == 8) {
        return value >= 0x1p63 ? INT64_MAX : (int64_t)MAX(value, -0x1p63);
    }
    double largest = to == WEFT_UINT32 ? UINT32_MAX : INT32_MAX;
    return (int64_t)MIN(MAX(value, (double)INT32_MIN), largest);
}

static double widen_integer(int64_t value, DType from, DType to) {
    // Rounding to double first could round a second time on the way to float32.
    if (to == WEFT_FLOAT32) {
        return from == WEFT_UINT64 ? (float)(uint64_t)value : (float)value;
    }
    return from == WEFT_UINT64 ? (double)(uint64_t)value : (double)value;
}

static void convert_chunk(DType from, const void *source, DType to, void *destination, size_t count,
                          Narrowing narrowing) {
    Chunk chunk;
    if (is_float(from)) {
        load_floats(from, source, chunk.floats, count);
        if (!is_float(to)) {
            FOR_ALL(chunk.integers[i] = truncate_float(chunk.floats[i], to))
        }
    } else {
        load_integers(from, source, chunk.integers, count);
        if (is_float(to)) {
            FOR_ALL(chunk.floats[i] = widen_integer(chunk.integers[i], from, to))
        }
    }
    if (is_float(to)) {
        store_floats(to, chunk.floats, destination, count, narrowing);
    } else {
        store_integers(to, chunk.integers, destination, count);
    }
}

void convert_narrowing(DType from, const void *source, DType to, void *destination, size_t count,
                       Narrowing narrowing) {
    size_t from_size = dtype_size(from);
    size_t to_size = dtype_size(to);
    if (from == to && count > 0) {
        memmove(destination, source, count * to_size);
        return;
    }
    for (size_t done = 0; done < count; done += CONVERT_CHUNK) {
        convert_chunk(from, (const char *)source + done * from_size, to,
                      (char *)destination + done * to_size, MIN(count - done, CONVERT_CHUNK),
                      narrowing);
    }
}

void convert(DType from, const void *source, DType to, void *destination, size_t count) {
    convert_narrowing(from, source, to, destination, count, (Narrowing){0});
}

void unpack_bits(DType type, const void *packed, void *elements, size_t count) {
    size_t bits = (size_t)dtype_bits(type);
    size_t per_byte = 8 / bits;
    // Backwards, so that no byte is overwritten before it is read.
    for (size_t i = count; i-- > 0;) {
        uint8_t byte = ((const uint8_t *)packed)[i / per_byte];
        ((uint8_t *)elements)[i] = wrap_to_bits(type, byte >> (i % per_byte * bits));
    }
}

void pack_bits(DType type, const void *elements, void *packed, size_t count) {
    size_t bits = (size_t)dtype_bits(type);
    size_t per_byte = 8 / bits;
    for (size_t i = 0; i < count; i++) {
        uint32_t code = ((const uint8_t *)elements)[i] & ((1U << bits) - 1);
        uint8_t *byte = (uint8_t *)packed + i / per_byte;
        *byte = (uint8_t)((i % per_byte ? *byte : 0) | code << (i % per_byte * bits));
    }
}
