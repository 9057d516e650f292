// NumPy's .npy format. Nothing in a file is trusted.
#pragma once

#include "base/dtype.h"
#include "base/memory.h"

#include <stdio.h>

#define NPY_MAGIC "\x93NUMPY"
enum { NPY_MAGIC_SIZE = sizeof NPY_MAGIC - 1 };

// Reads format versions 1 to 3, in either byte order and in C or Fortran order. The tensor is
// row-major and lives in `arena`.
Status npy_parse(const void *bytes, size_t size, Arena *arena, weft_value *tensor);

// A type that NumPy lacks is widened, exactly, to float32, int8 or uint8. The caller checks `file`
// for errors.
Status npy_write(FILE *file, const weft_value *tensor);

// NumPy's letter for a numeric type, which with its size identifies it; 0 if NumPy lacks the type.
static inline char npy_kind(DType type) {
    if (dtype_in(type, T_F16 | T_F32 | T_F64)) {
        return 'f';
    }
    if (dtype_in(type, T_INTEGER)) {
        return dtype_in(type, T_SIGNED) ? 'i' : 'u';
    }
    return type == WEFT_BOOL ? 'b' : 0;
}
