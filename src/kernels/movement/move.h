// Kernels that move bytes without looking at them. Strides are in bytes and may be zero or
// negative, nothing need be aligned, and what is written must not overlap what is read. They are
// pure, and safe on any thread.
#pragma once

#include <stddef.h>
#include <stdint.h>

// `count` runs of `size` bytes.
void copy_runs(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride, size_t count,
               size_t size);

// Packs `count` runs of `size` bytes together. Run i starts at `from + positions[i] * size`.
void gather_runs(char *to, const char *from, const int32_t *positions, size_t count, size_t size);

// The reverse. Where positions repeat, the last run stays.
void scatter_runs(char *to, const char *from, const int32_t *positions, size_t count, size_t size);

// `count` copies of one run of `size` bytes, side by side.
void repeat_run(char *to, const char *from, size_t count, size_t size);

// Writes `rows` rows of `columns` elements of `size` bytes. Element j of row i is element i of the
// source's row j. It works in whole cache lines when `rows` is a multiple of TRANSPOSE_BAND.
void transpose_runs(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride,
                    size_t rows, size_t columns, size_t size);

enum { TRANSPOSE_BAND = 16 };
