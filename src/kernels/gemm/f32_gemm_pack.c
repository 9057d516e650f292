// Packs the right operand of a matrix product into panels.
#include "kernels/gemm/f32_gemm.h"

#include "kernels/simd/simd.h"

// The vector of a panel's row that starts at column `first`, where only `columns` exist.
SIMD_INLINE f32x4 load_columns(const float *row, size_t first, size_t columns) {
    return columns > first ? f32x4_load_partial(row + first, columns - first) : f32x4_splat(0.0F);
}

SIMD_INLINE void pack_adjacent_columns(float *panel, const float *b, size_t depth, size_t columns,
                                       size_t depth_stride) {
    SIMD_NO_UNROLL for (size_t k = 0; k < depth; k++) {
        SIMD_UNROLL for (size_t column = 0; column < F32_PANEL_WIDTH; column += 4) {
            f32x4_store(panel + (k * F32_PANEL_WIDTH) + column,
                        load_columns(b + (k * depth_stride), column, columns));
        }
    }
}

// `depth` is a multiple of four.
SIMD_INLINE void pack_contiguous_columns(float *panel, const float *b, size_t depth, size_t columns,
                                         size_t column_stride) {
    SIMD_NO_UNROLL for (size_t k = 0; k < depth; k += 4) {
        SIMD_UNROLL for (size_t column = 0; column < F32_PANEL_WIDTH; column += 4) {
            f32x4 block[4];
            SIMD_UNROLL for (size_t i = 0; i < 4; i++) {
                block[i] = column + i < columns ? f32x4_load(b + ((column + i) * column_stride) + k)
                                                : f32x4_splat(0.0F);
            }
            f32x4_transpose(block);
            SIMD_UNROLL for (size_t i = 0; i < 4; i++) {
                f32x4_store(panel + ((k + i) * F32_PANEL_WIDTH) + column, block[i]);
            }
        }
    }
}

SIMD_INLINE void pack_panel(float *panel, const float *b, size_t depth, size_t columns,
                            size_t depth_stride, size_t column_stride) {
    size_t done = 0;
    if (column_stride == 1) {
        done = depth;
        pack_adjacent_columns(panel, b, done, columns, depth_stride);
    } else if (depth_stride == 1) {
        done = depth / 4 * 4;
        pack_contiguous_columns(panel, b, done, columns, column_stride);
    }
    for (size_t k = done; k < depth; k++) {
        SIMD_NO_UNROLL for (size_t column = 0; column < F32_PANEL_WIDTH; column++) {
            panel[(k * F32_PANEL_WIDTH) + column] =
                column < columns ? b[(k * depth_stride) + (column * column_stride)] : 0.0F;
        }
    }
}

F32Panels f32_pack(float *packed, const float *b, size_t depth, size_t columns, size_t depth_stride,
                   size_t column_stride) {
    for (size_t column = 0; column < columns && depth > 0; column += F32_PANEL_WIDTH) {
        float *panel = packed + (column * depth);
        const float *first = b + (column * column_stride);
        // With a constant width, a whole panel's loops have no tests in them.
        if (columns - column >= F32_PANEL_WIDTH) {
            pack_panel(panel, first, depth, F32_PANEL_WIDTH, depth_stride, column_stride);
        } else {
            pack_panel(panel, first, depth, columns - column, depth_stride, column_stride);
        }
    }
    return f32_packed_panels(packed, depth);
}

// Widens eight at a time while all are normal numbers, whose bits only move and whose exponent only
// gains a constant. Gives how many it has widened.
static SIMD_NOINLINE size_t widen_normals(float *output, const uint16_t *input, size_t count) {
    size_t i = 0;
    SIMD_NO_UNROLL for (; i + 8 <= count; i += 8) {
        u16x8 halves = u16x8_load(input + i);
        u16x8 exponents = (halves + (u16x8)i16x8_constant(0x0400)) & (u16x8)i16x8_constant(0x7800);
        if (i32x4_any((i32x4)(exponents == 0))) {
            break;
        }
        u16x8 low = halves << 13;
        u16x8 high = (u16x8)(((i16x8)halves >> 3) & i16x8_constant(0x8FFF)) +
                     (u16x8)i16x8_constant(112 << 7);
        f32x4_store(output + i,
                    (f32x4)__builtin_shufflevector(low, high, 0, 8, 1, 9, 2, 10, 3, 11));
        f32x4_store(output + i + 4,
                    (f32x4)__builtin_shufflevector(low, high, 4, 12, 5, 13, 6, 14, 7, 15));
    }
    return i;
}

void f32_widen_f16(float *output, const uint16_t *input, size_t count) {
    // Zeros come in runs, so the quick way is not tried again at once.
    enum { GENERAL_RUN = 64 };
    size_t i = 0;
    while (i + 4 <= count) {
        i += widen_normals(output + i, input + i, count - i);
        size_t end = count - i < GENERAL_RUN ? count : i + GENERAL_RUN;
        SIMD_NO_UNROLL for (; i + 4 <= end; i += 4) {
            f32x4_store(output + i, f32x4_from_f16_bits(i32x4_load_u16(input + i)));
        }
    }
    SIMD_NO_UNROLL for (; i < count; i++) {
        output[i] = f32x4_from_f16_bits(i32x4_splat(input[i]))[0];
    }
}
