// The exact 8-bit matrix product and depthwise convolution on one thread, for every mix of signs
// and zero points.
//
//     sums = (A - a_zero) * (B - b_zero) + integer_bias      in 32 bits, wrapping
//
// B is packed once, as signed bytes. A is staged a block of rows at a time, in the form that B's
// pack has chosen for this CPU. Every form gives the same sums. The caller owns every buffer and
// cuts large products into blocks. The functions hold no state and are safe on any thread.
#pragma once

#include "kernels/elementwise/activation.h"
#include "kernels/int8/quantize_loops.h"
#include "kernels/simd/relaxed_dot.h"

#include <stdbool.h>

enum {
    INT8_PANEL_WIDTH = 8,
    INT8_DEPTH_STEP = 4,
    INT8_TILE_ROWS = 5,
    // A block starts at a multiple of the first, and is at most as wide as the second.
    INT8_COLUMN_GROUP = 16,
    INT8_BLOCK_COLUMNS = 256,
};

typedef enum {
    INT8_WIDE,         // A in 16 bits, for dot_i16x8.
    INT8_DOT_PAIRS,    // A in unsigned bytes, for a relaxed dot product that saturates at 16 bits.
    INT8_DOT_UNSIGNED, // A in unsigned bytes, for the relaxed dot product.
    INT8_DOT_SIGNED,   // A in signed bytes, likewise.
} Int8Form;

// ---- B ----

// The caller sets `depth` and `columns`. The rest belongs to the kernels.
typedef struct {
    Int8Form form;
    uint32_t depth;
    uint32_t columns;
    _Alignas(32) int8_t panels[];
} Int8Pack;

// Bytes, and a multiple of the pack's alignment.
uint64_t int8_pack_size(size_t depth, size_t columns);

// Part of B, whose element (k, n) is data[k * depth_stride + n * column_stride].
typedef struct {
    const uint8_t *data;
    bool is_signed;
    size_t first_depth;
    size_t depth;
    size_t depth_stride;
    size_t first_column;
    size_t columns;
    size_t column_stride;
} Int8Piece;

// A pack is made in zeroed memory: set its depth and columns, put every piece, and finish it.
void int8_pack_put(Int8Pack *pack, const Int8Piece *piece);
// Chooses the fastest form that is exact for these weights, given what the CPU's `dot` does.
void int8_pack_finish(Int8Pack *pack, RelaxedDot dot);

// What a group of columns needs beside its weights. Columns past the last are zero.
typedef struct {
    int32_t zero[INT8_COLUMN_GROUP]; // Of the packed weights: 128 less than that of uint8 ones.
    int32_t integer_bias[INT8_COLUMN_GROUP];
    float scale[INT8_COLUMN_GROUP];
    float bias[INT8_COLUMN_GROUP];
} Int8Columns;

// ---- A ----

// A row is `taps` runs of `run` bytes, each at its offset from the row's start, which for row r is
// data[r * row_stride], or data[row_offsets[r]] if there is such a table.
typedef struct {
    const uint8_t *data;
    ByteCoding coding;
    size_t rows;
    size_t row_stride;
    const uint32_t *row_offsets;
    size_t taps;
    const uint32_t *tap_offsets;
    size_t run;
} Int8Rows;

// The rows of a dense matrix.
static inline Int8Rows int8_dense_rows(const uint8_t *data, ByteCoding coding, size_t rows,
                                       size_t depth) {
    static const uint32_t whole_row = 0;
    return (Int8Rows){data, coding, rows, depth, NULL, 1, &whole_row, depth};
}

static inline const uint8_t *int8_row(const Int8Rows *a, size_t row) {
    return a->data + (a->row_offsets ? a->row_offsets[row] : row * a->row_stride);
}

// The most bytes that a staged row takes, in any form.
static inline size_t int8_staged_row_size(size_t depth) {
    return (depth + INT8_DEPTH_STEP - 1) / INT8_DEPTH_STEP * INT8_DEPTH_STEP * sizeof(int16_t);
}

static inline size_t int8_staged_stride(const Int8Pack *b) {
    return int8_staged_row_size(b->depth) / (b->form == INT8_WIDE ? 1 : 2);
}

void int8_stage(const Int8Rows *a, const Int8Pack *b, uint8_t *staged);
// Each row's sum of (A - a_zero), which a product needs if any column has a zero point.
void int8_sum_rows(const Int8Rows *a, int32_t *row_sums);

// ---- The product ----

typedef enum {
    INT8_TO_SUMS,   // int32: the sums.
    INT8_TO_FLOATS, // float32: activation(sums * (a_scale * b_scale) + bias + addend)
    INT8_TO_BYTES,  // sums * (a_scale * b_scale / c_scale) + bias / c_scale, as `output` says.
} Int8Target;

// A block of C, and how sums become it. The pointers all start at column zero.
typedef struct {
    size_t first_column;
    size_t columns;
    const Int8Columns *groups;

    Int8Target target;
    void *c;
    size_t c_stride;     // In elements.
    const float *addend; // NULL, or laid out like `c`, which it may be.
    Activation activation;
    ByteOutput output;
} Int8Block;

// Of `a`, only the rows and the coding are read. `row_sums` is NULL if no column has a zero point.
void int8_gemm(const Int8Rows *a, const uint8_t *staged, const int32_t *row_sums, const Int8Pack *b,
               const Int8Block *block);

// ---- Depthwise convolution: column n of C takes only byte n of each run ----

// The weights of a group of columns at two taps, less their zero points. An odd tap's partner is 0.
typedef struct {
    int16_t at[INT8_COLUMN_GROUP][2];
} Int8TapPair;

// Each group's pairs follow each other. Runs are read in whole groups, so `a` must be that long.
void int8_depthwise(const Int8Rows *a, const Int8TapPair *weights, const Int8Block *block);
