// Cuts a matrix product into blocks, each of which is one task: small enough for the cache and for
// a pause, and many enough for the threads. The sizes come from the kernels' configuration.
#pragma once

#include "kernels/config/kernel_config.h"

// No size may be zero, but for the depth and the bytes.
typedef struct {
    ProductKind kind;
    size_t matrices;
    size_t rows;
    size_t columns;
    size_t depth;
    // What must stay in the cache while the other operand passes by: so much of each row of A, or
    // of each column of B.
    size_t row_bytes;
    size_t column_bytes;
    bool needs_whole_rows; // Of the result.
} ProductSize;

// The columns are a multiple of 16, which is a cache line of the result, unless rows must be whole.
typedef struct {
    size_t rows;
    size_t columns;
} BlockSize;

BlockSize choose_blocks(const ProductSize *product);
