// The binary and selecting kernels against plain loops, for every broadcast and remainder. Buffers
// have their exact sizes, so the sanitizer sees any access past them.
#include "kernels/elementwise/binary_loops.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/convert.h"
#include "support/check.h"

enum { FORMS = 4, MOST_COLUMNS = 37 };

static Random random_source = {3};

// Small whole numbers, so that equal pairs are common and every result is exact; and some NaN.
static BlockOperand make_operand(DType type, int form, size_t rows, size_t columns) {
    BlockOperand operand = {.by_row = form & 1, .by_column = form & 2};
    size_t count = block_operand_count(operand, rows, columns);
    char *data = malloc(count * dtype_size(type));
    for (size_t i = 0; i < count; i++) {
        double value = random_int(&random_source, type == WEFT_UINT16 ? 0 : -3, 3);
        value = type == WEFT_FLOAT32 && random_int(&random_source, 0, 15) == 0 ? NAN : value;
        convert(WEFT_FLOAT64, &value, type, data + i * dtype_size(type), 1);
    }
    operand.data = data;
    return operand;
}

static double value_at(DType type, BlockOperand operand, size_t position, size_t columns) {
    size_t row = operand.by_row ? position / columns : 0;
    size_t index = operand.by_column ? row * columns + position % columns : row;
    double value = 0;
    convert(type, (const char *)operand.data + index * dtype_size(type), WEFT_FLOAT64, &value, 1);
    return value;
}

static double expected_value(BinaryKind kind, double a, double b) {
    bool has_nan = isnan(a) || isnan(b);
    int x = has_nan ? 0 : (int)a;
    int y = has_nan ? 0 : (int)b;
    const double values[BINARY_KIND_COUNT] = {
        [BINARY_ADD] = a + b,
        [BINARY_SUBTRACT] = a - b,
        [BINARY_MULTIPLY] = a * b,
        [BINARY_DIVIDE] = (float)(a / b),
        [BINARY_MIN] = has_nan ? NAN : fmin(a, b),
        [BINARY_MAX] = has_nan ? NAN : fmax(a, b),
        [BINARY_PRELU] = a < 0 ? a * b : a,
        [BINARY_POWER] = (float)pow(a, b),
        [BINARY_AND] = x & y,
        [BINARY_OR] = x | y,
        [BINARY_XOR] = x ^ y,
        [BINARY_EQUAL] = a == b,
        [BINARY_LESS] = (a < b),
        [BINARY_LESS_OR_EQUAL] = a <= b,
        [BINARY_GREATER] = (a > b),
        [BINARY_GREATER_OR_EQUAL] = a >= b,
    };
    return values[kind];
}

// It works in place on the first operand whenever that is allowed.
static void check_binary(BinaryKind kind, DType type, int forms, size_t rows, size_t columns) {
    DType result = binary_compares(kind) ? WEFT_BOOL : type;
    BlockOperand a = make_operand(type, forms % FORMS, rows, columns);
    BlockOperand b = make_operand(type, forms / FORMS, rows, columns);
    size_t bytes = rows * columns * dtype_size(result);
    BlockOperand output = {malloc(bytes), true, true};
    BlockOperand operands[] = {a, b};
    if (a.by_row && a.by_column && result == type) {
        operands[0].data = memcpy((void *)output.data, a.data, bytes);
    }
    binary_block(kind, type, operands, (void *)output.data, rows, columns);
    for (size_t i = 0; i < rows * columns; i++) {
        CHECK_NEAR(
            value_at(result, output, i, columns),
            expected_value(kind, value_at(type, a, i, columns), value_at(type, b, i, columns)), 0);
    }
    free((void *)a.data);
    free((void *)b.data);
    free((void *)output.data);
}

static void test_binary(BinaryKind kind, DType type) {
    bool is_bitwise = kind >= BINARY_AND && kind <= BINARY_XOR;
    if (!binary_has_kernel(kind, type) || (is_bitwise && type == WEFT_FLOAT32)) {
        return;
    }
    for (int forms = 0; forms < FORMS * FORMS; forms++) {
        for (size_t columns = 1; columns <= MOST_COLUMNS; columns++) {
            check_binary(kind, type, forms, 1 + columns % 3, columns);
        }
        check_binary(kind, type, forms, 200, 3);
        check_binary(kind, type, forms, 81, 13);
    }
}

static void check_select(DType type, int forms, size_t rows, size_t columns) {
    BlockOperand operands[] = {make_operand(WEFT_BOOL, forms % FORMS, rows, columns),
                               make_operand(type, forms / FORMS % FORMS, rows, columns),
                               make_operand(type, forms / FORMS / FORMS, rows, columns)};
    BlockOperand output = {malloc(rows * columns * dtype_size(type)), true, true};
    select_block(dtype_size(type), operands, (void *)output.data, rows, columns);
    for (size_t i = 0; i < rows * columns; i++) {
        BlockOperand chosen = operands[value_at(WEFT_BOOL, operands[0], i, columns) != 0 ? 1 : 2];
        CHECK_NEAR(value_at(type, output, i, columns), value_at(type, chosen, i, columns), 0);
    }
    for (int i = 0; i < 3; i++) {
        free((void *)operands[i].data);
    }
    free((void *)output.data);
}

int main(void) {
    static const DType types[] = {WEFT_FLOAT32, WEFT_INT32, WEFT_INT64, WEFT_UINT16, WEFT_INT8};
    CHECK(binary_has_kernel(BINARY_ADD, WEFT_FLOAT32));
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        for (int kind = 0; kind < BINARY_KIND_COUNT; kind++) {
            test_binary((BinaryKind)kind, types[i]);
        }
        for (int forms = 0; forms < FORMS * FORMS * FORMS; forms++) {
            for (size_t columns = 1; columns <= 9; columns++) {
                check_select(types[i], forms, 2, columns);
            }
        }
    }
    return 0;
}
