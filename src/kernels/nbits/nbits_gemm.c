// The tiles of the n-bit matrix product, which give the same bits, and the walk over a panel's
// rows. A lone row takes the codes straight from the pack. For more rows, each panel is first
// widened to 16 bits; for rows that are not rounded, it is decoded.
#include "kernels/nbits/nbits_layout.h"

#include "base/status.h"
#include "kernels/gemm/f32_gemm.h"

_Static_assert((int)NBITS_PANEL_WIDTH == (int)F32_PANEL_WIDTH, "a decoded panel is a float32 one");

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
        i16x8 zeros[2];
        nbits_load_zero_pairs(&layout, codes + codes_size, zeros);
        SIMD_NO_UNROLL for (size_t step = 0; step < codes_size; step += NBITS_STEP_SIZE) {
            u16x8 low = (u16x8)u8x16_load(codes + step);
            u16x8 high = (u16x8)u8x16_load(codes + step + 16);
            SIMD_NO_UNROLL for (uint32_t shift = 0; shift < 16; shift += layout.bits) {
                u8x16_store(wide, (u8x16)(((i16x8)(low >> shift) & mask) - zeros[0]));
                u8x16_store(wide + 16, (u8x16)(((i16x8)(high >> shift) & mask) - zeros[1]));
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

static SIMD_NOINLINE void add_outliers(const NBitsLayout *given, const NBitsOutliers *outliers,
                                       const float *a, const uint8_t *panel, NBitsRow *totals) {
    NBitsLayout layout = *given;
    size_t block_bytes = nbits_block_bytes(&layout);
    int block_bits = __builtin_ctz(layout.block_size);
    NBitsRow sums = *totals;
    SIMD_NO_UNROLL for (uint32_t i = 0; i < outliers->count; i++) {
        uint32_t k = outliers->depths[i];
        NBitsRow weights = nbits_weights_at(&layout, panel + ((k >> block_bits) * block_bytes),
                                            k & (layout.block_size - 1));
        f32x4 value = f32x4_load_splat(a + k);
        sums.half[0] = f32x4_madd(value, weights.half[0], sums.half[0]);
        sums.half[1] = f32x4_madd(value, weights.half[1], sums.half[1]);
    }
    *totals = sums;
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

// One panel of the weights, and the forms of it that rows have needed so far.
typedef struct {
    size_t column;
    const uint8_t *packed;
    const uint8_t *widened;
    const float *decoded;
} Panel;

static void multiply_rounded(const NBitsGemm *gemm, NBitsTiles tiles, Panel *panel, size_t row,
                             size_t end) {
    const NBitsLayout *layout = &gemm->layout;
    size_t row_bytes = nbits_row_bytes(layout);
    if (end - row >= NBITS_TILE_ROWS && !panel->widened) {
        uint8_t *widened = (uint8_t *)gemm->scratch +
                           ((size_t)layout->blocks * layout->block_size * sizeof(NBitsRow));
        widen_panel(layout, panel->packed, widened);
        panel->widened = widened;
    }
    while (row < end) {
        NBitsRow totals[NBITS_TILE_ROWS];
        const uint8_t *rounded = gemm->rounded + (row * row_bytes);
        size_t rows = end - row < NBITS_TILE_ROWS ? 1 : NBITS_TILE_ROWS;
        if (rows == 1) {
            tiles.one_row(layout, rounded, panel->packed, totals);
        } else {
            tiles.all_rows(layout, rounded, panel->widened, totals);
        }
        SIMD_NO_UNROLL for (size_t i = 0; i < rows; i++, row++, rounded += row_bytes) {
            const NBitsOutliers *outliers = nbits_outliers(layout, rounded);
            if (outliers->count) {
                add_outliers(layout, outliers, gemm->a + (row * gemm->depth), panel->packed,
                             &totals[i]);
            }
            store_row(gemm, row, panel->column, &totals[i]);
        }
    }
}

static void multiply_floats(const NBitsGemm *gemm, Panel *panel, size_t row, size_t end) {
    if (!panel->decoded) {
        nbits_decode_blocks(&gemm->layout, panel->packed, gemm->layout.blocks, gemm->scratch);
        panel->decoded = gemm->scratch;
    }
    f32_gemm(&(F32Gemm){
        .rows = end - row,
        .columns = MIN(gemm->first_column + gemm->columns - panel->column, NBITS_PANEL_WIDTH),
        .depth = gemm->depth,
        .a = gemm->a + (row * gemm->depth),
        .a_stride = gemm->depth,
        .b = f32_packed_panels(panel->decoded, gemm->depth),
        .c = gemm->c + (row * gemm->c_stride) + panel->column,
        .c_stride = gemm->c_stride,
        .scale = 1,
        .bias = gemm->bias ? gemm->bias + panel->column : NULL,
    });
}

// The first row from `row` on that is not of the given kind.
static size_t end_of_run(const NBitsGemm *gemm, size_t row, bool are_rounded) {
    const NBitsLayout *layout = &gemm->layout;
    for (; row < gemm->rows; row++) {
        const uint8_t *rounded = gemm->rounded + (row * nbits_row_bytes(layout));
        if ((nbits_outliers(layout, rounded)->count <= nbits_most_outliers(layout)) !=
            are_rounded) {
            break;
        }
    }
    return row;
}

void nbits_gemm(const NBitsGemm *gemm) {
    static NBitsTile *const by_bits[] = {nbits2_gemm_1x8, nbits4_gemm_1x8, nbits8_gemm_1x8};
    bool has_bytes = gemm->byte_dot != RELAXED_DOT_ABSENT;
    NBitsTiles tiles = has_bytes ? nbits_byte_tiles(gemm->byte_dot)
                                 : (NBitsTiles){by_bits[gemm->layout.bits / 4], nbits_gemm_5x8};
    size_t first_run = gemm->rounded ? end_of_run(gemm, 0, true) : 0;
    size_t end = gemm->first_column + gemm->columns;
    for (size_t column = gemm->first_column; column < end; column += NBITS_PANEL_WIDTH) {
        size_t index = column / NBITS_PANEL_WIDTH;
        const uint8_t *packed = gemm->pack + (index * nbits_panel_bytes(&gemm->layout));
        // The tiles for bytes read the pack as it is.
        Panel panel = {column, packed, has_bytes ? packed : NULL, NULL};
        if (!gemm->rounded || !(has_bytes || gemm->even_panels[index])) {
            multiply_floats(gemm, &panel, 0, gemm->rows);
            continue;
        }
        multiply_rounded(gemm, tiles, &panel, 0, first_run);
        for (size_t row = first_run; row < gemm->rows;) {
            size_t middle = end_of_run(gemm, row, false);
            multiply_floats(gemm, &panel, row, middle);
            row = end_of_run(gemm, middle, true);
            multiply_rounded(gemm, tiles, &panel, middle, row);
        }
    }
}
