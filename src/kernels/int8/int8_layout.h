// Where things lie inside an Int8Pack. Private to src/kernels.
//
// A panel is the sums of its eight columns, and then steps of four depths. For the relaxed dot
// product each column's four bytes are adjacent. For dot_i16x8 a step is two halves, each with a
// pair from every column.
//
// Most dot products are exact only while the products of two adjacent weights fit 16 bits together.
// With unsigned codes that fails if the weights add up to more than 128 either way, and with signed
// codes if both are -128. In trained weights either is rare. One weight of each such pair is taken
// out of its panel and listed as an outlier, to be multiplied on its own. The list follows the
// panels.
#pragma once

#include "kernels/int8/int8_gemm.h"

enum {
    INT8_SUMS_SIZE = INT8_PANEL_WIDTH * sizeof(int32_t),
    INT8_STEP_SIZE = INT8_PANEL_WIDTH * INT8_DEPTH_STEP,
    // The list has room for one in this many weights. With more, dot_i16x8 is as fast on x86.
    INT8_WEIGHTS_PER_OUTLIER = 128,
};

typedef struct {
    uint16_t depth;
    uint8_t column; // Modulo 256, which tells it apart within a block.
    int8_t weight;
} Int8Outlier;

static inline size_t int8_panel_size(size_t depth) {
    return INT8_SUMS_SIZE + ((depth + INT8_DEPTH_STEP - 1) / INT8_DEPTH_STEP * INT8_STEP_SIZE);
}

static inline size_t int8_panel_count(size_t columns) {
    return (columns + INT8_PANEL_WIDTH - 1) / INT8_PANEL_WIDTH;
}

// The outliers of panel p are those from starts[p] up to starts[p + 1].
static inline uint32_t *int8_outlier_starts(const Int8Pack *pack) {
    return (uint32_t *)(pack->panels +
                        (int8_panel_count(pack->columns) * int8_panel_size(pack->depth)));
}

static inline Int8Outlier *int8_outliers(const Int8Pack *pack) {
    return (Int8Outlier *)(int8_outlier_starts(pack) + int8_panel_count(pack->columns) + 1);
}
