// Pooled rows against plain loops, for every coding and every remainder of a group of columns. The
// table ends where its allocation does, and starts on an odd address.
#include "kernels/movement/embedding.h"

#include <math.h>
#include <stdlib.h>

#include "base/convert.h"
#include "support/check.h"

enum { ROWS = 5, WIDEST = 50 };

// Puts a random value at one place of a row, and gives it.
static double put_value(Random *random, RowCoding coding, uint8_t *row, size_t column) {
    if (coding == ROW_BYTES) {
        return row[column] = (uint8_t)random_int(random, 0, 255);
    }
    if (coding == ROW_NIBBLES) {
        int code = random_int(random, 0, 15);
        row[column / 2] |= (uint8_t)(code << (column % 2 * 4));
        return code;
    }
    DType type = coding == ROW_FLOAT32 ? WEFT_FLOAT32 : WEFT_FLOAT16;
    double value = random_int(random, -1000, 1000) / 8.0;
    uint32_t bits = 0;
    convert(WEFT_FLOAT64, &value, type, &bits, 1);
    for (size_t i = 0; i < dtype_size(type); i++) {
        row[column * dtype_size(type) + i] = (uint8_t)(bits >> (8 * i));
    }
    return value;
}

static void test_table(Random *random, RowCoding coding, size_t width, bool takes_maximum) {
    bool has_halves = width % 3 == 0;
    RowCoding parameter_coding = has_halves ? ROW_FLOAT16 : ROW_FLOAT32;
    size_t stride = (size_t)row_bytes(coding, width);
    uint8_t parameters[ROWS][8];
    uint8_t *memory = calloc(1 + ROWS * stride, 1);
    CHECK(memory);
    double values[ROWS][WIDEST];
    for (size_t row = 0; row < ROWS; row++) {
        double scale = put_value(random, parameter_coding, parameters[row], 0);
        double offset = put_value(random, parameter_coding, parameters[row] + 4, 0);
        for (size_t i = 0; i < width; i++) {
            double code = put_value(random, coding, memory + 1 + row * stride, i);
            values[row][i] = coding >= ROW_BYTES ? scale * code + offset : code;
        }
    }
    RowTable table = {coding,
                      ROWS,
                      width,
                      memory + 1,
                      stride,
                      parameters[0],
                      parameters[0] + 4,
                      sizeof parameters[0],
                      has_halves};

    // Small whole weights keep every sum exact.
    Picks picks = {.count = (size_t)random_int(random, 0, MOST_PICKS)};
    for (size_t p = 0; p < picks.count; p++) {
        picks.rows[p] = (uint32_t)random_int(random, 0, ROWS - 1);
        picks.weights[p] = (float)random_int(random, -1, 1);
    }
    float totals[WIDEST + 1];
    for (size_t i = 0; i <= width; i++) {
        totals[i] = 7;
    }
    pool_rows(&table, &picks, takes_maximum, totals);
    for (size_t i = 0; i <= width; i++) {
        double expected = 7;
        for (size_t p = 0; p < picks.count && i < width; p++) {
            double term = picks.weights[p] * values[picks.rows[p]][i];
            expected = takes_maximum ? fmax(expected, term) : expected + term;
        }
        CHECK_NEAR(totals[i], expected, 0);
    }
    free(memory);
}

int main(void) {
    Random random = {1};
    for (size_t width = 1; width <= WIDEST; width++) {
        for (RowCoding coding = ROW_FLOAT32; coding <= ROW_NIBBLES; coding++) {
            test_table(&random, coding, width, false);
        }
        test_table(&random, ROW_FLOAT32, width, true);
        test_table(&random, ROW_FLOAT16, width, true);
    }
    return 0;
}
