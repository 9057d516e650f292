// The tiles of the n-bit matrix product, which give the same bits, and the walk over a panel's
// rows. A lone row takes the codes straight from the pack. For more rows, each panel is first
// widened to 16 bits; for rows that are not rounded, it is decoded.
#include "kernels/nbits/nbits_layout.h"

#include "base/status.h"
#include "kernels/gemm/f32_gemm.h"
#include "kernels/simd/pairs.h"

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
    size_t zeros_size = layout.has_zeros ? NBITS_PANEL_WIDTH : 0;
    SIMD_NO_UNROLL for (uint32_t left = layout.blocks; left > 0; left--) {
        const uint8_t *scales = b;
        b += NBITS_SCALES_SIZE;
        const uint8_t *end = b + codes_size;
        const uint8_t *tail = a + (layout.block_size * sizeof(int16_t));
        int32_t a_sum = 0;
        memcpy(&a_sum, tail + offsetof(RoundedTail, sum), sizeof a_sum);
        i32x4 middle = i32x4_splat(-a_sum * (1 << (bits - 1)));
        i32x4 sums[2] = {middle, middle};
        if (layout.has_zeros) {
            sums[0] = u16x8_widen_low(nbits_load_zeros(&layout, end)) * -a_sum;
            sums[1] = u16x8_widen_high(nbits_load_zeros(&layout, end)) * -a_sum;
        }
        SIMD_NO_UNROLL while (b != end) {
            add_step(bits, sums, a, b, mask);
            a += 16 / bits * sizeof(int32_t);
            b += NBITS_STEP_SIZE;
            SIMD_OPAQUE(a);
            SIMD_OPAQUE(b);
        }
        f32x4 a_scale = (f32x4)i32x4_load_splat(a + offsetof(RoundedTail, scale));
        b += zeros_size;
        SIMD_OPAQUE(scales);
        totals[0] = add_block(totals[0], sums[0], scales, a_scale);
        totals[1] = add_block(totals[1], sums[1], scales + 16, a_scale);
        SIMD_PIN(totals[0]);
        SIMD_PIN(totals[1]);
        a += sizeof(RoundedTail);
    }
    f32x4_store_pair((float *)result, totals[0], totals[1]);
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
                simd_store_pair(wide, (u8x16)(((i16x8)(low >> shift) & mask) - zeros[0]),
                                (u8x16)(((i16x8)(high >> shift) & mask) - zeros[1]));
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

// The widened panels of a tile lie `stride` bytes apart.
typedef struct {
    size_t count; // A constant in each instance of the tile's body.
    size_t stride;
} Panels;

typedef i32x4 TileSums[NBITS_TILE_ROWS][NBITS_TILE_PANELS][2];

#define FOR_EACH_PANEL(panel) SIMD_UNROLL for (size_t panel = 0; (panel) < panels.count; (panel)++)

SIMD_INLINE void add_wide_step(Panels panels, TileSums sums, const uint8_t *const *a, size_t offset,
                               const uint8_t *b) {
    i16x8 weights[NBITS_TILE_PANELS][2];
    FOR_EACH_PANEL(panel) {
        SIMD_OPAQUE(b);
        weights[panel][0] = (i16x8)u8x16_load(b);
        weights[panel][1] = (i16x8)u8x16_load(b + 16);
        b += panels.stride;
    }
    FOR_EACH_TILE_ROW(row) {
        i16x8 values = (i16x8)i32x4_load_splat(a[row] + offset);
        FOR_EACH_PANEL(panel) FOR_EACH_HALF(half) {
            sums[row][panel][half] += i32x4_dot_i16x8(values, weights[panel][half]);
            SIMD_PIN(sums[row][panel][half]);
        }
    }
}

// Leaves `a` at the block's tails. The exit after each step keeps optimizers from gathering the
// loads of several steps, which spills the sums.
SIMD_INLINE void add_wide_block(Panels panels, TileSums sums, const uint8_t **a, const uint8_t *b,
                                const uint8_t *end) {
    SIMD_NO_UNROLL while (b != end) {
        SIMD_UNROLL for (size_t step = 0; step < STEP_UNROLL; step++) {
            add_wide_step(panels, sums, a, step * sizeof(int32_t), b);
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

// The integer sums fill the registers, so the totals stay in memory: each panel's rows in turn.
SIMD_INLINE void multiply_wide(Panels panels, const NBitsLayout *layout, const uint8_t *first_row,
                               const uint8_t *b, NBitsRow *totals) {
    size_t block_bytes = (size_t)layout->block_size / 2 * NBITS_STEP_SIZE;
    const uint8_t *a[NBITS_TILE_ROWS];
    FOR_EACH_TILE_ROW(row) {
        a[row] = first_row + (row * nbits_row_bytes(layout));
        FOR_EACH_PANEL(panel) {
            totals[(panel * NBITS_TILE_ROWS) + row] = (NBitsRow){0};
        }
    }
    SIMD_NO_UNROLL for (uint32_t left = layout->blocks; left > 0; left--) {
        TileSums sums = {0};
        add_wide_block(panels, sums, a, b, b + block_bytes);
        b += block_bytes;
        SIMD_BARRIER();
        FOR_EACH_TILE_ROW(row) {
            f32x4 a_scale = (f32x4)i32x4_load_splat(a[row] + offsetof(RoundedTail, scale));
            FOR_EACH_PANEL(panel) {
                const uint8_t *scales = b + (panel * panels.stride);
                f32x4 *total = totals[(panel * NBITS_TILE_ROWS) + row].half;
                SIMD_OPAQUE(scales);
                SIMD_OPAQUE(total);
                f32x4_store_pair((float *)total,
                                 add_block(total[0], sums[row][panel][0], scales, a_scale),
                                 add_block(total[1], sums[row][panel][1], scales + 16, a_scale));
            }
            a[row] += sizeof(RoundedTail);
        }
        b += NBITS_SCALES_SIZE;
    }
}

static SIMD_NOINLINE void nbits_gemm_5x8(const NBitsLayout *layout, const uint8_t *a,
                                         const uint8_t *b, NBitsRow *totals) {
    multiply_wide((Panels){1, 0}, layout, a, b, totals);
}

static SIMD_NOINLINE void nbits_gemm_5x16(const NBitsLayout *layout, const uint8_t *a,
                                          const uint8_t *b, NBitsRow *totals) {
    multiply_wide((Panels){2, (size_t)nbits_widened_bytes(layout)}, layout, a, b, totals);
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

// The panels that one tile spans, and the forms of them that rows have needed so far.
typedef struct {
    NBitsTiles tiles;
    size_t column;
    size_t panels;
    const uint8_t *packed;
    const uint8_t *widened;
    const float *decoded;
} Strip;

static void widen_strip(const NBitsGemm *gemm, Strip *strip) {
    const NBitsLayout *layout = &gemm->layout;
    uint8_t *widened = (uint8_t *)gemm->scratch + (NBITS_TILE_PANELS * nbits_decoded_bytes(layout));
    SIMD_NO_UNROLL for (size_t i = 0; i < strip->panels; i++) {
        widen_panel(layout, strip->packed + (i * nbits_panel_bytes(layout)),
                    widened + (i * nbits_widened_bytes(layout)));
    }
    strip->widened = widened;
}

static void multiply_rounded(const NBitsGemm *gemm, Strip *strip, size_t row, size_t end) {
    const NBitsLayout *layout = &gemm->layout;
    size_t row_bytes = nbits_row_bytes(layout);
    if (end - row >= NBITS_TILE_ROWS && !strip->widened) {
        widen_strip(gemm, strip);
    }
    for (size_t rows = 0; row < end; row += rows) {
        NBitsRow totals[NBITS_TILE_PANELS][NBITS_TILE_ROWS];
        const uint8_t *rounded = gemm->rounded + (row * row_bytes);
        rows = end - row < NBITS_TILE_ROWS ? 1 : NBITS_TILE_ROWS;
        if (rows > 1) {
            strip->tiles.all_rows(layout, rounded, strip->widened, totals[0]);
        }
        SIMD_NO_UNROLL for (size_t panel = 0; panel < strip->panels; panel++) {
            const uint8_t *packed = strip->packed + (panel * nbits_panel_bytes(layout));
            if (rows == 1) {
                strip->tiles.one_row(layout, rounded, packed, totals[panel]);
            }
            SIMD_NO_UNROLL for (size_t i = 0; i < rows; i++) {
                const NBitsOutliers *outliers = nbits_outliers(layout, rounded + (i * row_bytes));
                if (outliers->count) {
                    add_outliers(layout, outliers, gemm->a + ((row + i) * gemm->depth), packed,
                                 &totals[panel][i]);
                }
                store_row(gemm, row + i, strip->column + (panel * NBITS_PANEL_WIDTH),
                          &totals[panel][i]);
            }
        }
    }
}

static void multiply_floats(const NBitsGemm *gemm, Strip *strip, size_t row, size_t end) {
    const NBitsLayout *layout = &gemm->layout;
    if (!strip->decoded) {
        nbits_decode_blocks(layout, strip->packed, strip->panels * layout->blocks, gemm->scratch);
        strip->decoded = gemm->scratch;
    }
    f32_gemm(&(F32Gemm){
        .rows = end - row,
        .columns = MIN(gemm->first_column + gemm->columns - strip->column,
                       strip->panels * NBITS_PANEL_WIDTH),
        .depth = gemm->depth,
        .a = gemm->a + (row * gemm->depth),
        .a_stride = gemm->depth,
        .b = f32_packed_panels(strip->decoded, (size_t)layout->blocks * layout->block_size),
        .c = gemm->c + (row * gemm->c_stride) + strip->column,
        .c_stride = gemm->c_stride,
        .scale = 1,
        .bias = gemm->bias ? gemm->bias + strip->column : NULL,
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

static bool takes_rounded_rows(const NBitsGemm *gemm, size_t panel) {
    return gemm->rounded && (gemm->byte_dot != RELAXED_DOT_ABSENT || gemm->even_panels[panel]);
}

static Strip strip_at(const NBitsGemm *gemm, size_t column, size_t most_panels) {
    static NBitsTile *const by_bits[] = {nbits2_gemm_1x8, nbits4_gemm_1x8, nbits8_gemm_1x8};
    size_t panel = column / NBITS_PANEL_WIDTH;
    const uint8_t *packed = gemm->pack + (panel * nbits_panel_bytes(&gemm->layout));
    if (gemm->byte_dot != RELAXED_DOT_ABSENT) {
        // These tiles read the pack as it is.
        return (Strip){nbits_byte_tiles(gemm->byte_dot), column, 1, packed, packed, NULL};
    }
    bool takes_two = most_panels == 2 &&
                     column + NBITS_PANEL_WIDTH < gemm->first_column + gemm->columns &&
                     takes_rounded_rows(gemm, panel) == takes_rounded_rows(gemm, panel + 1);
    NBitsTiles tiles = {by_bits[gemm->layout.bits / 4],
                        takes_two ? nbits_gemm_5x16 : nbits_gemm_5x8};
    return (Strip){tiles, column, takes_two ? 2 : 1, packed, NULL, NULL};
}

void nbits_gemm(const NBitsGemm *gemm) {
    size_t most_panels = product_config(PRODUCT_NBITS)->tile_panels;
    size_t first_run = gemm->rounded ? end_of_run(gemm, 0, true) : 0;
    for (size_t column = gemm->first_column; column < gemm->first_column + gemm->columns;) {
        Strip strip = strip_at(gemm, column, most_panels);
        column += strip.panels * NBITS_PANEL_WIDTH;
        if (!takes_rounded_rows(gemm, strip.column / NBITS_PANEL_WIDTH)) {
            multiply_floats(gemm, &strip, 0, gemm->rows);
            continue;
        }
        multiply_rounded(gemm, &strip, 0, first_run);
        for (size_t row = first_run; row < gemm->rows;) {
            size_t middle = end_of_run(gemm, row, false);
            multiply_floats(gemm, &strip, row, middle);
            row = end_of_run(gemm, middle, true);
            multiply_rounded(gemm, &strip, middle, row);
        }
    }
}
