#include "kernels/movement/move.h"

#include "kernels/simd/simd.h"

// In WebAssembly a memcpy of unknown size is a call out to the host, which only a long run repays.
enum { VECTOR = 16, LONG_RUN = 1024 };

SIMD_INLINE void copy_sized(char *to, const char *from, size_t size, size_t piece) {
    // The last piece overlaps the one before it, so that there is no remainder.
    size_t last = size - piece;
    SIMD_NO_UNROLL
    for (size_t at = 0; at < last; at += piece) {
        memcpy(to + at, from + at, piece);
        SIMD_OPAQUE(from);
    }
    memcpy(to + last, from + last, piece);
}

SIMD_INLINE void copy_run(char *to, const char *from, size_t size) {
    if (size >= LONG_RUN) {
        memcpy(to, from, size);
    } else if (size >= 2 * VECTOR) {
        copy_sized(to, from, size, 2 * VECTOR);
    } else if (size >= 8) {
        copy_sized(to, from, size, 8);
    } else if (size >= 4) {
        copy_sized(to, from, size, 4);
    } else if (size >= 1) {
        copy_sized(to, from, size, 1);
    }
}

SIMD_INLINE void copy_each(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride,
                           size_t count, size_t size) {
    SIMD_NO_UNROLL
    for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++) {
        copy_run(to + i * to_stride, from + i * from_stride, size);
    }
}

void copy_runs(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride, size_t count,
               size_t size) {
    if (size == 4) {
        copy_each(to, to_stride, from, from_stride, count, 4);
    } else if (size == 1) {
        copy_each(to, to_stride, from, from_stride, count, 1);
    } else if (size == 8) {
        copy_each(to, to_stride, from, from_stride, count, 8);
    } else {
        copy_each(to, to_stride, from, from_stride, count, size);
    }
}

SIMD_INLINE void gather_each(char *to, const char *from, const int32_t *positions, size_t count,
                             size_t size) {
    SIMD_NO_UNROLL
    for (size_t i = 0; i < count; i++) {
        copy_run(to + i * size, from + (size_t)positions[i] * size, size);
    }
}

void gather_runs(char *to, const char *from, const int32_t *positions, size_t count, size_t size) {
    if (size == 4) {
        gather_each(to, from, positions, count, 4);
    } else {
        gather_each(to, from, positions, count, size);
    }
}

SIMD_INLINE void scatter_each(char *to, const char *from, const int32_t *positions, size_t count,
                              size_t size) {
    SIMD_NO_UNROLL
    for (size_t i = 0; i < count; i++) {
        copy_run(to + (size_t)positions[i] * size, from + i * size, size);
    }
}

void scatter_runs(char *to, const char *from, const int32_t *positions, size_t count, size_t size) {
    if (size == 4) {
        scatter_each(to, from, positions, count, 4);
    } else {
        scatter_each(to, from, positions, count, size);
    }
}

void repeat_run(char *to, const char *from, size_t count, size_t size) {
    size_t bytes = count * size;
    if (bytes < 2 * VECTOR || VECTOR % size != 0) {
        copy_runs(to, (ptrdiff_t)size, from, 0, count, size);
        return;
    }
    uint8_t lanes[VECTOR];
    copy_runs((char *)lanes, (ptrdiff_t)size, from, 0, VECTOR / size, size);
    u8x16 pattern = u8x16_load(lanes);
    for (size_t at = 0; at < bytes - VECTOR; at += VECTOR) {
        u8x16_store((uint8_t *)to + at, pattern);
    }
    u8x16_store((uint8_t *)to + bytes - VECTOR, pattern);
}

// Transposition --------------------------------------------------------------------------------

SIMD_INLINE void x32_transpose_4x4(char *to, ptrdiff_t to_stride, const char *from,
                                   ptrdiff_t from_stride) {
    f32x4 rows[4];
    SIMD_UNROLL
    for (int i = 0; i < 4; i++) {
        memcpy(&rows[i], from + i * from_stride, VECTOR);
    }
    f32x4_transpose(rows);
    SIMD_UNROLL
    for (int i = 0; i < 4; i++) {
        memcpy(to + i * to_stride, &rows[i], VECTOR);
    }
}

SIMD_INLINE u8x16 load_half(const char *from) {
    uint64_t half = 0;
    memcpy(&half, from, sizeof half);
    return (u8x16)(u64x2){half, 0};
}

SIMD_INLINE u8x16 zip_low(u8x16 a, u8x16 b) {
    return __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
}

SIMD_INLINE u8x16 zip_high(u8x16 a, u8x16 b) {
    return __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15,
                                   31);
}

// Three perfect shuffles of 64 bytes transpose them.
SIMD_INLINE void x8_transpose_8x8(char *to, ptrdiff_t to_stride, const char *from,
                                  ptrdiff_t from_stride) {
    u8x16 a[4];
    SIMD_UNROLL
    for (int i = 0; i < 4; i++) {
        a[i] = zip_low(load_half(from + i * from_stride), load_half(from + (i + 4) * from_stride));
    }
    u8x16 b[4] = {zip_low(a[0], a[2]), zip_high(a[0], a[2]), zip_low(a[1], a[3]),
                  zip_high(a[1], a[3])};
    u8x16 c[4] = {zip_low(b[0], b[2]), zip_high(b[0], b[2]), zip_low(b[1], b[3]),
                  zip_high(b[1], b[3])};
    SIMD_UNROLL
    for (int i = 0; i < 8; i++) {
        uint64_t half = ((u64x2)c[i / 2])[i % 2];
        memcpy(to + i * to_stride, &half, sizeof half);
    }
}

// Needs at least one whole tile. The last tile each way steps back over its neighbour, so that
// there are no remainders.
SIMD_INLINE void transpose_tiles(char *to, ptrdiff_t to_stride, const char *from,
                                 ptrdiff_t from_stride, ptrdiff_t rows, ptrdiff_t columns,
                                 ptrdiff_t size) {
    ptrdiff_t tile = size == 4 ? 4 : 8;
    for (ptrdiff_t band = 0; band < rows; band += TRANSPOSE_BAND) {
        ptrdiff_t band_end = band + TRANSPOSE_BAND < rows ? band + TRANSPOSE_BAND : rows;
        for (ptrdiff_t next_column = 0; next_column < columns; next_column += tile) {
            ptrdiff_t column = next_column + tile <= columns ? next_column : columns - tile;
            SIMD_NO_UNROLL
            for (ptrdiff_t next_row = band; next_row < band_end; next_row += tile) {
                ptrdiff_t row = next_row + tile <= rows ? next_row : rows - tile;
                char *target = to + row * to_stride + column * size;
                const char *source = from + column * from_stride + row * size;
                if (size == 4) {
                    x32_transpose_4x4(target, to_stride, source, from_stride);
                } else {
                    x8_transpose_8x8(target, to_stride, source, from_stride);
                }
            }
        }
    }
}

// Element by element, in blocks that stay in the cache, each along its longer side.
static void transpose_elements(char *to, ptrdiff_t to_stride, const char *from,
                               ptrdiff_t from_stride, ptrdiff_t rows, ptrdiff_t columns,
                               ptrdiff_t size) {
    enum { BLOCK = 256 };
    if (rows > columns) {
        for (ptrdiff_t row = 0; row < rows; row += BLOCK) {
            size_t count = (size_t)(rows - row < BLOCK ? rows - row : BLOCK);
            for (ptrdiff_t column = 0; column < columns; column++) {
                copy_runs(to + row * to_stride + column * size, to_stride,
                          from + column * from_stride + row * size, size, count, (size_t)size);
            }
        }
        return;
    }
    for (ptrdiff_t column = 0; column < columns; column += BLOCK) {
        size_t count = (size_t)(columns - column < BLOCK ? columns - column : BLOCK);
        for (ptrdiff_t row = 0; row < rows; row++) {
            copy_runs(to + row * to_stride + column * size, size,
                      from + column * from_stride + row * size, from_stride, count, (size_t)size);
        }
    }
}

void transpose_runs(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride,
                    size_t rows, size_t columns, size_t size) {
    ptrdiff_t height = (ptrdiff_t)rows;
    ptrdiff_t width = (ptrdiff_t)columns;
    if (size == 4 && rows >= 4 && columns >= 4) {
        transpose_tiles(to, to_stride, from, from_stride, height, width, 4);
    } else if (size == 1 && rows >= 8 && columns >= 8) {
        transpose_tiles(to, to_stride, from, from_stride, height, width, 1);
    } else {
        transpose_elements(to, to_stride, from, from_stride, height, width, (ptrdiff_t)size);
    }
}
