// The two paths of the n-bit matrix product, which give the same bits. A lone row takes the codes
// straight from the pack. For more rows, each panel is first widened to 16 bits.
#include "kernels/nbits_layout.h"

// The highest codes of a lane need no mask.
SIMD_INLINE i16x8 codes_at(uint32_t bits, u16x8 lanes, uint32_t shift, i16x8 mask) {
    return shift + bits == 16 ? (i16x8)(lanes >> shift) : (i16x8)(lanes >> shift) & mask;
}

SIMD_INLINE f32x4 add_block(f32x4 total, i32x4 sums, const uint8_t *b_scales, f32x4 a_scale) {
    return f32x4_madd(f32x4_from_i32x4(sums) * (f32x4)u8x16_load(b_scales), a_scale, total);
}

SIMD_INLINE void add_step(uint32_t bits, i32x4 sums[2], const uint8_t *a, const uint8_t *b,
                          i16x8 mask) {
    u16x8 low = (u16x8)u8x16_load(b);
    u16x8 high = (u16x8)u8x16_load(b + 16);
    SIMD_UNROLL for (uint32_t shift = 0; shift < 16; shift += bits, a += sizeof(int32_t)) {
        i16x8 values = (i16x8)i32x4_load_splat(a);
        sums[0] += i32x4_dot_i16x8(values, codes_at(bits, low, shift, mask));
        sums[1] += i32x4_dot_i16x8(values, codes_at(bits, high, shift, mask));
    }
}

SIMD_INLINE void multiply_row(uint32_t bits, NBitsLayout layout, const uint8_t *a, const uint8_t *b,
                              NBitsRow *result) {
    f32x4 totals[2] = {{0}, {0}};
    i16x8 mask = i16x8_constant((1 << bits) - 1);
    size_t codes_size = nbits_codes_size(&layout);
    SIMD_NO_UNROLL for (uint32_t left = layout.blocks; left > 0; left--) {
        const uint8_t *scales = b;
        b += NBITS_SCALES_SIZE;
        const uint8_t *end = b + codes_size;
        i32x4 sums[2] = {{0}, {0}};
        SIMD_NO_UNROLL while (b != end) {
            add_step(bits, sums, a, b, mask);
            a += 16 / bits * sizeof(int32_t);
            b += NBITS_STEP_SIZE;
            SIMD_OPAQUE(a);
            SIMD_OPAQUE(b);
        }
        f32x4 a_scale = (f32x4)i32x4_load_splat(a + offsetof(RoundedTail, scale));
        i32x4 a_sum = i32x4_load_splat(a + offsetof(RoundedTail, sum));
        if (layout.has_zeros) {
            sums[0] -= u16x8_widen_low(nbits_load_zeros(&layout, b)) * a_sum;
            sums[1] -= u16x8_widen_high(nbits_load_zeros(&layout, b)) * a_sum;
            b += NBITS_PANEL_WIDTH;
        } else {
            sums[0] -= a_sum * (1 << (bits - 1));
            sums[1] -= a_sum * (1 << (bits - 1));
        }
        totals[0] = add_block(totals[0], sums[0], scales, a_scale);
        totals[1] = add_block(totals[1], sums[1], scales + 16, a_scale);
        a += sizeof(RoundedTail);
    }
    *result = (NBitsRow){{totals[0], totals[1]}};
}

#define DEFINE_ROW(bits)                                                                          \
    static SIMD_NOINLINE void nbits##bits##_gemm_1x8(const NBitsLayout *layout, const uint8_t *a, \
                                                     const uint8_t *b, NBitsRow *result) {        \
        multiply_row(bits, *layout, a, b, result);                                                \
    }

DEFINE_ROW(2)
DEFINE_ROW(4)
DEFINE_ROW(8)

// Each widened block is its pairs of (code - zero) in order of depth, and then its scales.
static SIMD_NOINLINE void widen_panel(const NBitsLayout *given, const uint8_t *b, uint8_t *wide) {
    NBitsLayout layout = *given;
    i16x8 mask = i16x8_constant((1 << layout.bits) - 1);
    size_t codes_size = nbits_codes_size(&layout);
    SIMD_NO_UNROLL for (uint32_t block = 0; block < layout.blocks; block++) {
        const uint8_t *codes = b + NBITS_SCALES_SIZE;
        u16x8 zeros = nbits_load_zeros(&layout, codes + codes_size);
        i16x8 low_zeros = (i16x8)__builtin_shufflevector(zeros, zeros, 0, 0, 1, 1, 2, 2, 3, 3);
        i16x8 high_zeros = (i16x8)__builtin_shufflevector(zeros, zeros, 4, 4, 5, 5, 6, 6, 7, 7);
        SIMD_NO_UNROLL for (size_t step = 0; step < codes_size; step += NBITS_STEP_SIZE) {
            u16x8 low = (u16x8)u8x16_load(codes + step);
            u16x8 high = (u16x8)u8x16_load(codes + step + 16);
            SIMD_NO_UNROLL for (uint32_t shift = 0; shift < 16; shift += layout.bits) {
                u8x16_store(wide, (u8x16)(((i16x8)(low >> shift) & mask) - low_zeros));
                u8x16_store(wide + 16, (u8x16)(((i16x8)(high >> shift) & mask) - high_zeros));
                wide += NBITS_STEP_SIZE;
            }
        }
        u8x16_store(wide, u8x16_load(b));
        u8x16_store(wide + 16, u8x16_load(b + 16));
        wide += NBITS_SCALES_SIZE;
        b += nbits_block_bytes(&layout);
    }
}

#define FOR_EACH_TILE_ROW(row) SIMD_UNROLL for (size_t row = 0; row < NBITS_TILE_ROWS; row++)

enum { STEP_UNROLL = 4 };

SIMD_INLINE void add_wide_step(i32x4 sums[][2], const uint8_t *const *a, size_t offset,
                               const uint8_t *b) {
    i16x8 low = (i16x8)u8x16_load(b);
    i16x8 high = (i16x8)u8x16_load(b + 16);
    FOR_EACH_TILE_ROW(row) {
        i16x8 values = (i16x8)i32x4_load_splat(a[row] + offset);
        sums[row][0] += i32x4_dot_i16x8(values, low);
        sums[row][1] += i32x4_dot_i16x8(values, high);
    }
}

// Leaves `a` at the block's tails. The exit after each step keeps optimizers from gathering the
// loads of several steps, which spills the sums.
SIMD_INLINE void add_wide_block(i32x4 sums[][2], const uint8_t **a, const uint8_t *b,
                                const uint8_t *end) {
    SIMD_NO_UNROLL while (b != end) {
        SIMD_UNROLL for (size_t step = 0; step < STEP_UNROLL; step++) {
            add_wide_step(sums, a, step * sizeof(int32_t), b);
            b += NBITS_STEP_SIZE;
            SIMD_OPAQUE(b);
            if (b == end) {
                break;
            }
        }
        FOR_EACH_TILE_ROW(row) {
            a[row] += STEP_UNROLL * sizeof(int32_t);
            SIMD_OPAQUE(a[row]);
        }
    }
}

// The integer sums fill the registers, so the totals stay in memory.
static SIMD_NOINLINE void nbits_gemm_5x8(const NBitsLayout *layout, const uint8_t *first_row,
                                         const uint8_t *b, NBitsRow *totals) {
    size_t block_bytes = (size_t)layout->block_size / 2 * NBITS_STEP_SIZE;
    const uint8_t *a[NBITS_TILE_ROWS];
    FOR_EACH_TILE_ROW(row) {
        a[row] = first_row + (row * nbits_row_bytes(layout));
        totals[row] = (NBitsRow){0};
    }
    SIMD_NO_UNROLL for (uint32_t left = layout->blocks; left > 0; left--) {
        i32x4 sums[NBITS_TILE_ROWS][2] = {0};
        add_wide_block(sums, a, b, b + block_bytes);
        b += block_bytes;
        SIMD_BARRIER();
        FOR_EACH_TILE_ROW(row) {
            f32x4 a_scale = (f32x4)i32x4_load_splat(a[row] + offsetof(RoundedTail, scale));
            f32x4 *total = totals[row].half;
            total[0] = add_block(total[0], sums[row][0], b, a_scale);
            total[1] = add_block(total[1], sums[row][1], b + 16, a_scale);
            a[row] += sizeof(RoundedTail);
        }
        b += NBITS_SCALES_SIZE;
    }
}

static void store_row(const NBitsGemm *gemm, size_t row, size_t first, const NBitsRow *totals) {
    size_t end = gemm->first_column + gemm->columns;
    for (size_t half = 0, column = first; half < 2 && column < end; half++, column += 4) {
        f32x4 value = totals->half[half];
        if (gemm->bias) {
            value += f32x4_load_partial(gemm->bias + column, end - column);
        }
        f32x4_store_partial(gemm->c + (row * gemm->c_stride) + column, value, end - column);
    }
}

static void multiply_panel(const NBitsGemm *gemm, NBitsTiles tiles, size_t column,
                           const uint8_t *panel) {
    const NBitsLayout *layout = &gemm->layout;
    size_t row_bytes = nbits_row_bytes(layout);
    const uint8_t *shared_panel = panel;
    if (gemm->rows >= NBITS_TILE_ROWS && gemm->byte_dot == RELAXED_DOT_ABSENT) {
        widen_panel(layout, panel, gemm->scratch);
        shared_panel = gemm->scratch;
    }
    for (size_t row = 0; row < gemm->rows;) {
        NBitsRow totals[NBITS_TILE_ROWS];
        size_t rows = gemm->rows - row < NBITS_TILE_ROWS ? 1 : NBITS_TILE_ROWS;
        if (rows == 1) {
            tiles.one_row(layout, gemm->rounded + (row * row_bytes), panel, totals);
        } else {
            tiles.all_rows(layout, gemm->rounded + (row * row_bytes), shared_panel, totals);
        }
        SIMD_NO_UNROLL for (size_t i = 0; i < rows; i++) {
            store_row(gemm, row++, column, &totals[i]);
        }
    }
}

void nbits_gemm(const NBitsGemm *gemm) {
    static NBitsTile *const by_bits[] = {nbits2_gemm_1x8, nbits4_gemm_1x8, nbits8_gemm_1x8};
    NBitsTiles tiles = gemm->byte_dot == RELAXED_DOT_ABSENT
                           ? (NBitsTiles){by_bits[gemm->layout.bits / 4], nbits_gemm_5x8}
                           : nbits_byte_tiles(gemm->byte_dot);
    size_t panel_size = gemm->layout.blocks * nbits_block_bytes(&gemm->layout);
    size_t end = gemm->first_column + gemm->columns;
    for (size_t column = gemm->first_column; column < end; column += NBITS_PANEL_WIDTH) {
        multiply_panel(gemm, tiles, column, gemm->pack + (column / NBITS_PANEL_WIDTH * panel_size));
    }
}
