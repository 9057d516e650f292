// The n-bit product against a plain loop in double precision.
#include "kernels/nbits_gemm.h"

#include "base/memory.h"
#include "support/check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    NBitsLayout layout;
    RelaxedDot byte_dot;
    size_t depth;
    size_t columns;
    uint8_t *pack;
    float *plain; // A row for each column.
} Weights;

static Random generator = {11};

// Extreme weights have the largest code and the smallest zero point.
static Weights make_weights(NBitsLayout layout, RelaxedDot byte_dot, size_t depth, size_t columns,
                            bool is_extreme) {
    layout.blocks = (uint32_t)divide_up(depth, layout.block_size);
    size_t size =
        divide_up(columns, NBITS_PANEL_WIDTH) * layout.blocks * nbits_block_bytes(&layout);
    Weights weights = {layout,  byte_dot,        depth,
                       columns, calloc(size, 1), malloc(depth * columns * sizeof(float))};
    int32_t top = (1 << layout.bits) - 1;
    for (size_t i = 0; i < columns * layout.blocks; i++) {
        size_t n = i / layout.blocks;
        size_t first = i % layout.blocks * layout.block_size;
        uint8_t codes[NBITS_LARGEST_BLOCK] = {0};
        NBitsBlock block = {.scale = random_float(&generator, -0.1F, 0.1F), .codes = codes};
        block.zero = (uint8_t)(layout.has_zeros ? random_int(&generator, 0, is_extreme ? 0 : top)
                                                : (top + 1) / 2);
        for (size_t k = 0; k < layout.block_size; k++) {
            int32_t code = random_int(&generator, is_extreme ? top : 0, top);
            codes[k * layout.bits / 8] |= (uint8_t)(code << (k * layout.bits % 8));
            if (first + k < depth) {
                weights.plain[(n * depth) + first + k] = (float)(code - block.zero) * block.scale;
            }
        }
        nbits_put(&layout, weights.pack, n, i % layout.blocks, &block);
    }
    return weights;
}

static void free_weights(Weights *weights) {
    free(weights->pack);
    free(weights->plain);
}

static float *multiply(const Weights *weights, const float *a, size_t rows, const float *bias) {
    const NBitsLayout *layout = &weights->layout;
    size_t row_bytes = nbits_row_bytes(layout);
    uint8_t *rounded = malloc(rows * row_bytes);
    for (size_t row = 0; row < rows; row++) {
        nbits_round_row(layout, weights->byte_dot != RELAXED_DOT_ABSENT, a + (row * weights->depth),
                        weights->depth, rounded + (row * row_bytes));
    }
    NBitsGemm gemm = {.layout = *layout,
                      .byte_dot = weights->byte_dot,
                      .rows = rows,
                      .rounded = rounded,
                      .pack = weights->pack,
                      .bias = bias,
                      .c = malloc(rows * weights->columns * sizeof(float)),
                      .c_stride = weights->columns,
                      .scratch = malloc(nbits_scratch_bytes(layout))};
    for (; gemm.first_column < weights->columns; gemm.first_column += gemm.columns) {
        gemm.columns = MIN(weights->columns - gemm.first_column, 2 * (size_t)NBITS_PANEL_WIDTH);
        nbits_gemm(&gemm);
    }
    free(gemm.scratch);
    free(rounded);
    return gemm.c;
}

// No element of `a` is larger than `magnitude`, which bounds the error of rounding it.
static void check_product(const Weights *weights, const float *a, size_t rows, float magnitude) {
    size_t depth = weights->depth;
    size_t columns = weights->columns;
    float *bias = rows % 2 ? malloc(columns * sizeof(float)) : NULL;
    random_floats(&generator, bias, bias ? columns : 0, -magnitude / 64, magnitude / 64);
    float *c = multiply(weights, a, rows, bias);
    for (size_t i = 0; i < rows * columns; i++) {
        double sum = bias ? bias[i % columns] : 0;
        double weight = 0.001;
        for (size_t k = 0; k < depth; k++) {
            float b = weights->plain[(i % columns * depth) + k];
            sum += (double)a[(i / columns * depth) + k] * b;
            weight += fabsf(b);
        }
        CHECK_NEAR(c[i], sum, weight * magnitude * (weights->byte_dot ? 0x1.1p-8 : 0x1.1p-16));
    }
    float *alone = multiply(weights, a, 1, bias);
    CHECK(memcmp(alone, c, columns * sizeof(float)) == 0);
    free(alone);
    free(c);
    free(bias);
}

static void check_columns(const Weights *weights) {
    float *column = malloc(weights->depth * sizeof(float));
    for (size_t n = 0; n < weights->columns; n++) {
        nbits_dequantize(&weights->layout, weights->pack, n, weights->depth, column);
        for (size_t k = 0; k < weights->depth; k++) {
            CHECK_NEAR(column[k], weights->plain[(n * weights->depth) + k], 0);
        }
    }
    free(column);
}

static void check_remainders(NBitsLayout layout, RelaxedDot byte_dot) {
    static const float magnitudes[] = {1, 1e-25F, 1e25F};
    for (size_t columns = 1; columns <= 22; columns++) {
        size_t rows = 1 + (columns % 11);
        size_t depth = (size_t)random_int(&generator, 1, 3 * (int32_t)layout.block_size);
        float magnitude = magnitudes[columns % COUNT_OF(magnitudes)];
        Weights weights = make_weights(layout, byte_dot, depth, columns, false);
        float *a = malloc(rows * depth * sizeof(float));
        random_floats(&generator, a, rows * depth, -magnitude, magnitude);
        check_product(&weights, a, rows, magnitude);
        check_columns(&weights);
        free(a);
        free_weights(&weights);
    }
}

static void check_extremes(NBitsLayout layout, RelaxedDot byte_dot) {
    enum { ROWS = 6, DEPTH = 1024 };
    static float a[ROWS * DEPTH];
    Weights weights = make_weights(layout, byte_dot, DEPTH, 3, true);
    for (int value = -1; value <= 1; value++) {
        for (size_t i = 0; i < COUNT_OF(a); i++) {
            a[i] = (float)value;
        }
        check_product(&weights, a, ROWS, (float)abs(value));
    }
    a[DEPTH + 17] = NAN;
    a[(2 * DEPTH) + 300] = -INFINITY;
    float *c = multiply(&weights, a, ROWS, NULL);
    for (size_t i = 0; i < ROWS * weights.columns; i++) {
        size_t row = i / weights.columns;
        CHECK_EQUAL(isnan(c[i]) != 0, row == 1 || row == 2);
    }
    free(c);
    free_weights(&weights);
}

// Where each sixteen values of A are whole numbers and reach 127, rounding to bytes loses nothing.
static void check_exact_bytes(NBitsLayout layout, RelaxedDot byte_dot) {
    enum { ROWS = 7, DEPTH = 256, COLUMNS = 9 };
    static float a[ROWS * DEPTH];
    for (size_t i = 0; i < COUNT_OF(a); i++) {
        a[i] = i % 16 == i / 16 % 16 ? -127 : (float)random_int(&generator, -127, 127);
    }
    Weights weights = make_weights(layout, byte_dot, DEPTH, COLUMNS, false);
    check_product(&weights, a, ROWS, 0.5F);
    free_weights(&weights);
}

// Both forms of the relaxed dot product are defined for 4-bit codes, whatever the CPU.
static void check_layout(NBitsLayout layout) {
    static const RelaxedDot dots[] = {RELAXED_DOT_ABSENT, RELAXED_DOT_SEVEN_BIT,
                                      RELAXED_DOT_SIGNED};
    for (size_t i = 0; i < (nbits_gains_from_bytes(&layout) ? COUNT_OF(dots) : 1); i++) {
        check_remainders(layout, dots[i]);
        check_extremes(layout, dots[i]);
        if (dots[i] != RELAXED_DOT_ABSENT) {
            check_exact_bytes(layout, dots[i]);
        }
    }
}

int main(void) {
    for (uint32_t bits = 2; bits <= 8; bits *= 2) {
        for (uint32_t size = NBITS_SMALLEST_BLOCK; size <= NBITS_LARGEST_BLOCK; size *= 2) {
            for (uint32_t has_zeros = 0; has_zeros <= 1; has_zeros++) {
                NBitsLayout layout = {.bits = bits, .block_size = size, .has_zeros = has_zeros};
                check_layout(layout);
            }
        }
    }
    return 0;
}
