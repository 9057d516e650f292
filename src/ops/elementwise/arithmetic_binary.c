#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "kernels/elementwise/cast_loops.h"
#include "ops/elementwise/arithmetic.h"

typedef struct {
    BinaryKind kind;
    DType types[2];
    DType computed; // Both operands are converted to this.
    DType result;
    bool has_kernel;
    atomic_bool divided_by_zero;
} Binary;

DType wide_type(DType type) {
    if (dtype_in(type, T_FLOAT | T_SMALL_FLOAT)) {
        return WEFT_FLOAT64;
    }
    return dtype_in(type, T_SIGNED | T_SMALL_SIGNED) ? WEFT_INT64 : WEFT_UINT64;
}

static bool compare(BinaryKind kind, bool is_less, bool is_equal, bool is_greater) {
    switch (kind) {
    case BINARY_LESS:
        return is_less;
    case BINARY_LESS_OR_EQUAL:
        return is_less || is_equal;
    case BINARY_GREATER:
        return is_greater;
    case BINARY_GREATER_OR_EQUAL:
        return is_greater || is_equal;
    default:
        return is_equal;
    }
}

double f64_combine(BinaryKind kind, double a, double b) {
    switch (kind) {
    case BINARY_ADD:
        return a + b;
    case BINARY_SUBTRACT:
        return a - b;
    case BINARY_MULTIPLY:
        return a * b;
    case BINARY_DIVIDE:
        return a / b;
    case BINARY_MIN:
        return b < a || isnan(b) ? b : a;
    case BINARY_MAX:
        return a < b || isnan(b) ? b : a;
    case BINARY_PRELU:
        return a < 0 ? a * b : a;
    case BINARY_POWER:
        return pow(a, b);
    case BINARY_REMAINDER:
        return fmod(a, b);
    default:
        return compare(kind, (a < b), a == b, (a > b));
    }
}

// Integers are held as uint64, in which they wrap around without undefined behaviour.

static uint64_t divide(Binary *binary, uint64_t a, uint64_t b) {
    bool wants_quotient = binary->kind == BINARY_DIVIDE;
    if (b == 0) {
        binary->divided_by_zero = true;
        return 0;
    }
    if (binary->computed == WEFT_UINT64) {
        return wants_quotient ? a / b : a % b;
    }
    // The instruction traps when it divides the lowest integer by -1.
    if ((int64_t)b == -1) {
        return wants_quotient ? 0 - a : 0;
    }
    if (wants_quotient) {
        return (uint64_t)((int64_t)a / (int64_t)b);
    }
    int64_t rest = (int64_t)a % (int64_t)b;
    bool wraps = binary->kind == BINARY_MODULO && rest != 0 && (rest < 0) != ((int64_t)b < 0);
    return (uint64_t)rest + (wraps ? b : 0);
}

static uint64_t power(Binary *binary, uint64_t base, uint64_t exponent) {
    // A negative power is a fraction, which truncates to zero unless the base is 1 or -1.
    bool is_unit = base == 1 || (int64_t)base == -1;
    if (dtype_in(binary->types[1], T_SIGNED) && (int64_t)exponent < 0 && !is_unit) {
        if (base == 0) {
            binary->divided_by_zero = true;
        }
        return 0;
    }
    uint64_t result = 1;
    for (; exponent > 0; exponent >>= 1, base *= base) {
        result *= exponent & 1 ? base : 1;
    }
    return result;
}

static uint64_t integer_result(Binary *binary, uint64_t a, uint64_t b) {
    bool is_signed = binary->computed == WEFT_INT64;
    bool is_less = is_signed ? (int64_t)a < (int64_t)b : a < b;
    switch (binary->kind) {
    case BINARY_ADD:
        return a + b;
    case BINARY_SUBTRACT:
        return a - b;
    case BINARY_MULTIPLY:
        return a * b;
    case BINARY_DIVIDE:
    case BINARY_MODULO:
    case BINARY_REMAINDER:
        return divide(binary, a, b);
    case BINARY_MIN:
        return is_less ? a : b;
    case BINARY_MAX:
        return is_less ? b : a;
    case BINARY_PRELU:
        return is_signed && (int64_t)a < 0 ? a * b : a;
    case BINARY_POWER:
        return power(binary, a, b);
    case BINARY_SHIFT_LEFT:
        return b < 64 ? a << b : 0;
    case BINARY_SHIFT_RIGHT:
        return b < 64 ? a >> b : 0;
    default:
        return compare(binary->kind, is_less, a == b, !is_less && a != b);
    }
}

static void scalar_row(Binary *binary, const BlockOperand operands[2], size_t row, size_t columns,
                       void *output) {
    size_t size = dtype_size(binary->computed);
    const void *left = block_operand_row(operands[0], row, columns, size);
    const void *right = block_operand_row(operands[1], row, columns, size);
    for (size_t i = 0, a = 0, b = 0; i < columns; i++) {
        size_t at = row * columns + i;
        if (binary->computed == WEFT_FLOAT64) {
            ((double *)output)[at] =
                f64_combine(binary->kind, ((const double *)left)[a], ((const double *)right)[b]);
        } else if (binary->computed == WEFT_STRING) {
            String x = ((const String *)left)[a];
            String y = ((const String *)right)[b];
            ((uint8_t *)output)[at] =
                x.size == y.size && (x.size == 0 || memcmp(x.data, y.data, x.size) == 0);
        } else {
            ((uint64_t *)output)[at] =
                integer_result(binary, ((const uint64_t *)left)[a], ((const uint64_t *)right)[b]);
        }
        a += operands[0].by_column;
        b += operands[1].by_column;
    }
}

static void binary_task(void *job, const Block *block) {
    Binary *binary = job;
    BlockBuffer buffers[3];
    BlockOperand operands[2];
    for (int i = 0; i < 2; i++) {
        operands[i] = cast_operand(block, i, binary->types[i], binary->computed, &buffers[i]);
    }
    bool gives_booleans =
        binary_compares(binary->kind) && (binary->has_kernel || binary->computed == WEFT_STRING);
    DType given = gives_booleans ? WEFT_BOOL : binary->computed;
    void *output = given == binary->result ? block->output : &buffers[2];
    if (binary->has_kernel) {
        binary_block(binary->kind, binary->computed, operands, output, block->rows, block->columns);
    } else {
        for (size_t row = 0; row < block->rows; row++) {
            scalar_row(binary, operands, row, block->columns, output);
        }
    }
    cast_view(given, output, binary->result, block->output, block->rows * block->columns);
}

static DType computed_type(BinaryKind kind, DType a, DType b) {
    if (a == WEFT_STRING || (a == b && binary_has_kernel(kind, a))) {
        return a;
    }
    // Only a power's operands can differ in type.
    TypeSet narrow = T_F32 | T_F16 | T_BF16;
    if (dtype_in(a, narrow) && dtype_in(b, narrow) && binary_has_kernel(kind, WEFT_FLOAT32)) {
        return WEFT_FLOAT32;
    }
    return wide_type(dtype_in(b, T_FLOAT) ? b : a);
}

Status apply_binary(const Call *call, BinaryKind kind, const Tensor *a, const Tensor *b,
                    const Tensor *output) {
    DType computed = computed_type(kind, a->type, b->type);
    bool has_kernel = binary_has_kernel(kind, computed);
    Binary binary = {kind, {a->type, b->type}, computed, output->type, has_kernel, false};
    Status status =
        for_each_block(call, (const Tensor *[]){a, b}, 2, output,
                       has_kernel && kind != BINARY_POWER ? 4 : 50, binary_task, &binary);
    // The flag would not survive a pause, so it is read before one too.
    REQUIRE(!binary.divided_by_zero, "integer division by zero");
    return status;
}
