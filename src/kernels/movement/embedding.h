// Pools rows of an embedding table, decoding them as it goes, so that a table stays as small as it
// is in its file. The caller owns every buffer. It holds no state and is safe on any thread.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    ROW_FLOAT32,
    ROW_FLOAT16,
    ROW_BYTES,   // Unsigned codes, worth scale * code + offset.
    ROW_NIBBLES, // Likewise, with the first of each pair in the low four bits.
} RowCoding;

// Strides count bytes. Nothing need be aligned.
typedef struct {
    RowCoding coding;
    size_t count; // Of rows.
    size_t width; // Values in a row.
    const uint8_t *values;
    size_t stride;

    // For codes: each row's two parameters.
    const uint8_t *scales;
    const uint8_t *offsets;
    size_t parameter_stride;
    bool has_half_parameters;
} RowTable;

enum { MOST_PICKS = 64 };

typedef struct {
    size_t count;
    uint32_t rows[MOST_PICKS];
    float weights[MOST_PICKS];
} Picks;

// The bytes that `width` values take, without any parameters.
static inline uint64_t row_bytes(RowCoding coding, uint64_t width) {
    return ((width * 32 >> coding) + 7) / 8;
}

// Brings the start of each of these rows into the cache. The more there are, the more of the waits
// for memory overlap.
void prefetch_rows(const RowTable *table, const uint32_t *rows, size_t count);

// Adds each picked row, times its weight, to `totals`. With `takes_maximum`, which is for tables of
// floats, it keeps the largest of each column instead, or NaN if there is one.
void pool_rows(const RowTable *table, const Picks *picks, bool takes_maximum, float *totals);
