// The n-bit product against a plain loop in double precision.
#include "kernels/nbits/nbits_gemm.h"

#include "base/memory.h"
#include "support/check.h"
#include "support/configs.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    NBitsLayout layout;
    RelaxedDot byte_dot;
    size_t depth;
    size_t columns;
    uint8_t *pack;
    bool *even_panels;
    float *plain; // A row for each column.
} Weights;

static Random generator = {11};

typedef enum {
    RANDOM,
    EXTREME,     // The largest code and the smallest zero point.
    WHOLE,       // Every scale is 1.
    SOME_UNUSED, // Zeros at every sixteenth depth.
    MOST_UNUSED, // Zeros at all the other depths.
} Kind;

static bool is_unused(Kind kind, size_t k) {
    return kind == SOME_UNUSED ? k % 16 == 5 : kind == MOST_UNUSED && k % 16 != 5;
}

static void put_block(Weights *weights, Kind kind, size_t column, size_t index) {
    const NBitsLayout *layout = &weights->layout;
    int32_t top = (1 << layout->bits) - 1;
    int32_t middle = (top + 1) / 2;
    uint8_t codes[NBITS_LARGEST_BLOCK] = {0};
    NBitsBlock block = {.scale = 1, .zero = (uint8_t)middle, .codes = codes};
    if (kind != WHOLE) {
        block.scale = random_float(&generator, 0.03F, 0.1F) * (index % 2 ? -1.0F : 1.0F);
    }
    if (layout->has_zeros) {
        block.zero = kind == EXTREME ? 0 : (uint8_t)(middle - random_int(&generator, 0, 1));
    }
    for (size_t i = 0, k = index * layout->block_size; i < layout->block_size; i++, k++) {
        int32_t code = random_int(&generator, kind == EXTREME ? top : 0, top);
        code = is_unused(kind, k) ? block.zero : code;
        codes[i * layout->bits / 8] |= (uint8_t)(code << (i * layout->bits % 8));
        if (k < weights->depth) {
            weights->plain[(column * weights->depth) + k] =
                (float)(code - block.zero) * block.scale;
        }
    }
    nbits_put(layout, weights->pack, column, index, &block);
}

static Weights make_weights(NBitsLayout layout, RelaxedDot byte_dot, size_t depth, size_t columns,
                            Kind kind) {
    layout.blocks = (uint32_t)divide_up(depth, layout.block_size);
    size_t panels = divide_up(columns, NBITS_PANEL_WIDTH);
    Weights weights = {layout,
                       byte_dot,
                       depth,
                       columns,
                       calloc(panels, nbits_panel_bytes(&layout)),
                       malloc(panels * sizeof(bool)),
                       malloc(depth * columns * sizeof(float))};
    for (size_t i = 0; i < columns * layout.blocks; i++) {
        put_block(&weights, kind, i / layout.blocks, i % layout.blocks);
    }
    for (size_t i = 0; i < panels; i++) {
        weights.even_panels[i] =
            nbits_panel_is_even(&layout, weights.pack + (i * nbits_panel_bytes(&layout)), depth);
    }
    return weights;
}

static void free_weights(Weights *weights) {
    free(weights->pack);
    free(weights->even_panels);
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
                      .depth = weights->depth,
                      .a = a,
                      .rounded = rounded,
                      .pack = weights->pack,
                      .even_panels = weights->even_panels,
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

// An output may err by `tolerance` of its own terms. With bytes, it may err by half a step in each
// term instead, where no element of `a` is larger than `magnitude`.
static void check_product(const Weights *weights, const float *a, size_t rows, float magnitude,
                          double tolerance) {
    size_t depth = weights->depth;
    size_t columns = weights->columns;
    float *bias = rows % 2 && tolerance > 0 ? malloc(columns * sizeof(float)) : NULL;
    random_floats(&generator, bias, bias ? columns : 0, -magnitude / 64, magnitude / 64);
    float *c = multiply(weights, a, rows, bias);
    for (size_t i = 0; i < rows * columns; i++) {
        double sum = bias ? bias[i % columns] : 0;
        double terms = fabs(sum);
        double weight = 0.001;
        for (size_t k = 0; k < depth; k++) {
            float b = weights->plain[(i % columns * depth) + k];
            sum += (double)a[(i / columns * depth) + k] * b;
            terms += fabs((double)a[(i / columns * depth) + k] * b);
            weight += fabsf(b);
        }
        CHECK_NEAR(c[i], sum,
                   weights->byte_dot ? weight * magnitude * 0x1.1p-8 : terms * tolerance);
    }
    for (size_t row = 0; row < rows; row += 3) {
        float *alone = multiply(weights, a + (row * depth), 1, bias);
        for (size_t i = 0; i < columns; i++) {
            CHECK_NEAR(alone[i], c[(row * columns) + i], 0);
        }
        free(alone);
    }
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
        size_t depth = (size_t)random_int(&generator, 1, 3 * NBITS_LARGEST_BLOCK);
        float magnitude = magnitudes[columns % COUNT_OF(magnitudes)];
        Weights weights = make_weights(layout, byte_dot, depth, columns, RANDOM);
        float *a = malloc(rows * depth * sizeof(float));
        random_floats(&generator, a, rows * depth, -magnitude, magnitude);
        check_product(&weights, a, rows, magnitude, 1e-4);
        check_columns(&weights);
        free(a);
        free_weights(&weights);
    }
}

static void check_extremes(NBitsLayout layout, RelaxedDot byte_dot) {
    enum { ROWS = 6, DEPTH = 1024 };
    static float a[ROWS * DEPTH];
    Weights weights = make_weights(layout, byte_dot, DEPTH, 3, EXTREME);
    for (int value = -1; value <= 1; value++) {
        for (size_t i = 0; i < COUNT_OF(a); i++) {
            a[i] = (float)value;
        }
        check_product(&weights, a, ROWS, (float)abs(value), 1e-4);
    }
    a[DEPTH + 17] = NAN;
    a[(2 * DEPTH) + 300] = -INFINITY;
    float *c = multiply(&weights, a, ROWS, NULL);
    for (size_t i = 0; i < ROWS * weights.columns; i++) {
        size_t row = i / weights.columns;
        CHECK_EQUAL(!isfinite(c[i]), row == 1 || row == 2);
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
    Weights weights = make_weights(layout, byte_dot, DEPTH, COLUMNS, RANDOM);
    check_product(&weights, a, ROWS, 0.5F, 1e-4);
    free_weights(&weights);
}

// Rows take turns at being gentle, so that tiles hold rows of both kinds.
static void check_outliers(NBitsLayout layout, Kind kind) {
    enum { ROWS = 14, DEPTH = 500, COLUMNS = 12 };
    static const float outliers[] = {30, 1e3F, -1e5F, 1e9F, 1e20F, -1e33F, INFINITY};
    static float a[ROWS * DEPTH];
    Weights weights = make_weights(layout, RELAXED_DOT_ABSENT, DEPTH, COLUMNS, kind);
    CHECK(layout.bits == 2 || weights.even_panels[0] == (kind != MOST_UNUSED));
    for (size_t period = 1; period <= 64; period *= 8) {
        random_floats(&generator, a, COUNT_OF(a), -1, 1);
        for (size_t i = 0; i < COUNT_OF(a); i++) {
            size_t row = i / DEPTH;
            bool is_place = kind == RANDOM ? i % 7 == 0 : is_unused(kind, i % DEPTH);
            if (row % 2 && is_place && random_int(&generator, 1, (int32_t)period) == 1) {
                a[i] *= outliers[row / 2];
            }
        }
        check_product(&weights, a, ROWS, 1, 1e-4);
    }
    free_weights(&weights);
}

// Equal values all round the same way, so their errors do not average out against equal weights.
static void check_constants(NBitsLayout layout) {
    enum { DEPTH = 2048 };
    static float a[DEPTH];
    Weights weights = make_weights(layout, RELAXED_DOT_ABSENT, DEPTH, 3, EXTREME);
    for (size_t k = 0; k < DEPTH; k++) {
        a[k] = k % 16 ? 0.10003F : 2;
    }
    check_product(&weights, a, 1, 1, 1e-4);
    free_weights(&weights);
}

static void check_whole_numbers(NBitsLayout layout) {
    enum { ROWS = 6, DEPTH = 256, COLUMNS = 9 };
    static float a[ROWS * DEPTH];
    for (size_t i = 0; i < COUNT_OF(a); i++) {
        a[i] = i % DEPTH == 77 ? 40001 : (float)random_int(&generator, -300, 300);
    }
    Weights weights = make_weights(layout, RELAXED_DOT_ABSENT, DEPTH, COLUMNS, WHOLE);
    check_product(&weights, a, ROWS, 0, 0);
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
    check_outliers(layout, RANDOM);
    check_outliers(layout, SOME_UNUSED);
    check_outliers(layout, MOST_UNUSED);
    check_constants(layout);
    check_whole_numbers(layout);
}

static void test_tiles(void) {
    for (uint32_t bits = 2; bits <= 8; bits *= 2) {
        for (uint32_t size = NBITS_SMALLEST_BLOCK; size <= NBITS_LARGEST_BLOCK; size *= 2) {
            for (uint32_t has_zeros = 0; has_zeros <= 1; has_zeros++) {
                NBitsLayout layout = {.bits = bits, .block_size = size, .has_zeros = has_zeros};
                check_layout(layout);
            }
        }
    }
}

int main(void) {
    with_each_config(test_tiles);
    return 0;
}
