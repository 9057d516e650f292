// The register tiles of the 8-bit matrix product.
//
// A tile multiplies the stored values, and the zero points are accounted for apart:
//
//     (A - a_zero) * (B - b_zero) = A * B - a_zero * column_sum(B) - b_zero * row_sum(A - a_zero)
#include "kernels/config/kernel_config.h"
#include "kernels/int8/int8_layout.h"
#include "kernels/int8/int8_sums.h"
#include "kernels/simd/pairs.h"

enum { STEP_UNROLL = 4, MAX_TILE_VECTORS = 4 };

// One band of C, a tile high and a block wide.
typedef struct {
    const uint8_t *a;
    size_t a_stride;
    const int8_t *b;
    size_t panel_size;
    size_t panels;
    const Int8Outlier *outliers;
    const Int8Outlier *outliers_end;
    uint8_t first_column;
    Int8Sums sums;
} Band;

// Every field is a constant in each instance of the tile's body.
typedef struct {
    Int8Form form;
    size_t rows;
    size_t vectors; // Two for each panel.
} TileShape;

typedef u32x4 TileRow[MAX_TILE_VECTORS];

// A step takes four bytes of each row of A: two depths if they are wide, else four.
SIMD_INLINE void add_step(TileShape tile, TileRow *sums, const uint8_t *const *a, size_t offset,
                          const int8_t *b, size_t panel_size, i16x8 ones) {
    i8x16 weights[MAX_TILE_VECTORS];
    SIMD_UNROLL for (size_t i = 0; i < tile.vectors; i += 2, b += panel_size) {
        SIMD_OPAQUE(b);
        FOR_EACH_HALF(half) {
            weights[i + half] = tile.form == INT8_WIDE ? (i8x16)i16x8_load_i8(b + (8 * half))
                                                       : i8x16_load(b + (16 * half));
            SIMD_PIN(weights[i + half]);
        }
    }
    SIMD_UNROLL for (size_t row = 0; row < tile.rows; row++) {
        i32x4 codes = i32x4_load_splat(a[row] + offset);
        SIMD_UNROLL for (size_t i = 0; i < tile.vectors; i++) {
            u32x4 *sum = &sums[row][i];
            if (tile.form == INT8_WIDE) {
                *sum += (u32x4)i32x4_dot_i16x8((i16x8)codes, (i16x8)weights[i]);
            } else if (tile.form == INT8_DOT_PAIRS) {
                *sum += (u32x4)i32x4_dot_i16x8(i16x8_relaxed_dot(weights[i], (u8x16)codes), ones);
            } else {
                *sum = (u32x4)i32x4_relaxed_dot_add(weights[i], (u8x16)codes, (i32x4)*sum);
            }
            SIMD_PIN(*sum);
        }
    }
}

// The exit after every step serves any depth, and keeps optimizers from gathering the loads of
// several steps, which spills the sums.
SIMD_INLINE void add_panels(TileShape tile, TileRow *sums, const uint8_t **a, const int8_t *b,
                            size_t panel_size) {
    const int8_t *end = b + panel_size;
    b += INT8_SUMS_SIZE;
    i16x8 ones = i16x8_constant(1);
    SIMD_NO_UNROLL while (b != end) {
        SIMD_UNROLL for (size_t step = 0; step < STEP_UNROLL; step++) {
            add_step(tile, sums, a, step * sizeof(int32_t), b, panel_size, ones);
            b += tile.form == INT8_WIDE ? 16 : 32;
            SIMD_OPAQUE(b);
            if (b == end) {
                return;
            }
        }
        SIMD_UNROLL for (size_t row = 0; row < tile.rows; row++) {
            a[row] += STEP_UNROLL * sizeof(int32_t);
            SIMD_OPAQUE(a[row]);
        }
    }
}

SIMD_INLINE void add_outliers(Int8Form form, size_t first_row, size_t rows, Band *band) {
    const uint8_t *a = band->a + (first_row * band->a_stride);
    size_t a_stride = band->a_stride;
    size_t stride = band->sums.stride * sizeof(u32x4);
    uint8_t first_column = band->first_column;
    const Int8Outlier *end = band->outliers_end;
    SIMD_NO_UNROLL for (const Int8Outlier *next = band->outliers; next != end; next++) {
        Int8Outlier outlier = *next;
        char *column = (char *)band->sums.at + (first_row * stride) +
                       ((uint8_t)(outlier.column - first_column) * sizeof(uint32_t));
        SIMD_UNROLL for (size_t row = 0; row < rows; row++) {
            uint32_t sum;
            memcpy(&sum, column + (row * stride), sizeof sum);
            uint8_t code = a[(row * a_stride) + outlier.depth];
            sum += (uint32_t)((form == INT8_DOT_SIGNED ? (int8_t)code : code) * outlier.weight);
            memcpy(column + (row * stride), &sum, sizeof sum);
        }
    }
}

// Covers the band's panels from `first` on, as far as whole tiles go.
SIMD_INLINE void multiply_band(TileShape tile, Band *band, size_t first) {
    size_t step = tile.vectors / 2;
    SIMD_NO_UNROLL for (size_t panel = first; panel + step <= band->panels; panel += step) {
        TileRow sums[INT8_TILE_ROWS];
        const uint8_t *a[INT8_TILE_ROWS];
        SIMD_UNROLL for (size_t row = 0; row < tile.rows; row++) {
            const u32x4 *initial = band->sums.initial + (2 * panel);
            SIMD_OPAQUE(initial);
            SIMD_UNROLL for (size_t i = 0; i < tile.vectors; i++) {
                sums[row][i] = initial[i];
            }
            a[row] = band->a + (row * band->a_stride);
        }
        add_panels(tile, sums, a, band->b + (panel * band->panel_size), band->panel_size);
        SIMD_UNROLL for (size_t row = 0; row < tile.rows; row++) {
            u32x4 *target = int8_sums_row(&band->sums, row) + (2 * panel);
            SIMD_UNROLL for (size_t i = 0; i < tile.vectors; i += 2) {
                simd_store_pair(target + i, (u8x16)sums[row][i], (u8x16)sums[row][i + 1]);
            }
        }
    }
    if (tile.form == INT8_DOT_PAIRS && step == 1) {
        add_outliers(tile.form, 0, tile.rows, band);
    }
}

#define DEFINE_TILE(name, form, rows, columns)                                                  \
    static SIMD_NOINLINE void int8_##name##_gemm_##rows##x##columns(Band *band, size_t first) { \
        multiply_band((TileShape){form, rows, (columns) / 4}, band, first);                     \
    }

#define DEFINE_TILES(rows, columns)                   \
    DEFINE_TILE(wide, INT8_WIDE, rows, columns)       \
    DEFINE_TILE(pairs, INT8_DOT_PAIRS, rows, columns) \
    DEFINE_TILE(dot, INT8_DOT_UNSIGNED, rows, columns)

DEFINE_TILES(1, 8)
DEFINE_TILES(2, 8)
DEFINE_TILES(5, 8)
DEFINE_TILES(5, 16)

typedef struct {
    size_t rows;
    void (*by_form[INT8_DOT_SIGNED + 1])(Band *band, size_t first);
} Tile;

#define RELAXED(tile) (SIMD_RELAXED_DOT ? (tile) : NULL)
#define TILE(rows, size)                                                                           \
    {                                                                                              \
        rows, {                                                                                    \
            int8_wide_gemm_##size, RELAXED(int8_pairs_gemm_##size), RELAXED(int8_dot_gemm_##size), \
                RELAXED(int8_dot_gemm_##size)                                                      \
        }                                                                                          \
    }

// A band ends with a tile of one panel, even if none is left, as that also adds its outliers.
static const Tile tiles[] = {TILE(5, 5x8), TILE(2, 2x8), TILE(1, 1x8)};
static const Tile two_panel_tile = TILE(5, 5x16);

// These are far rarer than those of INT8_DOT_PAIRS, so the tiles do without a copy of this each.
static SIMD_NOINLINE void add_signed_outliers(size_t rows, Band *band) {
    SIMD_NO_UNROLL for (size_t row = 0; row < rows; row++) {
        add_outliers(INT8_DOT_SIGNED, row, 1, band);
    }
}

static SIMD_NOINLINE void subtract_b_zeros(Int8Sums *sums, size_t rows, const int32_t *row_sums) {
    size_t stride = sums->stride;
    SIMD_NO_UNROLL for (size_t vector = 0; vector < stride; vector += 2) {
        const int32_t *zeros =
            sums->groups[vector / GROUP_VECTORS].zero + (vector % GROUP_VECTORS * 4);
        SIMD_OPAQUE(zeros);
        u32x4 low = (u32x4)i32x4_load(zeros);
        u32x4 high = (u32x4)i32x4_load(zeros + 4);
        SIMD_NO_UNROLL for (size_t row = 0; row < rows; row++) {
            u32x4 *pair = &sums->at[(row * stride) + vector];
            u32x4 row_sum = (u32x4)i32x4_load_splat(row_sums + row);
            SIMD_OPAQUE(pair);
            simd_store_pair(pair, (u8x16)(pair[0] - (low * row_sum)),
                            (u8x16)(pair[1] - (high * row_sum)));
        }
    }
}

void int8_gemm(const Int8Rows *a, const uint8_t *staged, const int32_t *row_sums, const Int8Pack *b,
               const Int8Block *block) {
    Band band;
    band.a_stride = int8_staged_stride(b);
    band.panel_size = int8_panel_size(b->depth);
    band.b = b->panels + (block->first_column / INT8_PANEL_WIDTH * band.panel_size);
    band.panels = int8_panel_count(block->columns);
    int8_start_sums(&band.sums, block, a->coding.scale);

    uint32_t a_zero = a->coding.zero - (b->form == INT8_DOT_SIGNED ? 128U : 0U);
    SIMD_NO_UNROLL for (size_t vector = 0; vector < 2 * band.panels; vector++) {
        const int8_t *column_sums = band.b + (vector / 2 * band.panel_size) + (vector % 2 * 16);
        band.sums.initial[vector] -= a_zero * (u32x4)i8x16_load(column_sums);
    }
    // Sums are stored two panels at a time, so an odd panel needs a harmless partner.
    for (size_t row = 0; row < INT8_TILE_ROWS; row++) {
        memset(int8_sums_row(&band.sums, row + 1) - 2, 0, 2 * sizeof(u32x4));
    }

    if (b->form != INT8_WIDE) {
        const uint32_t *starts = int8_outlier_starts(b) + (block->first_column / INT8_PANEL_WIDTH);
        band.outliers = int8_outliers(b) + starts[0];
        band.outliers_end = int8_outliers(b) + starts[band.panels];
        band.first_column = (uint8_t)block->first_column;
    }

    const ProductConfig *config = product_config(PRODUCT_INT8);
    const Tile *tile = tiles;
    for (size_t row = 0; row < a->rows; row += tile->rows) {
        while (tile->rows > a->rows - row) {
            tile++;
        }
        band.a = staged + (row * band.a_stride);
        bool takes_two = config->tile_panels == 2 && tile->rows == two_panel_tile.rows;
        if (takes_two) {
            two_panel_tile.by_form[b->form](&band, 0);
        }
        tile->by_form[b->form](&band, takes_two ? band.panels / 2 * 2 : 0);
        if (SIMD_RELAXED_DOT && b->form == INT8_DOT_SIGNED) {
            add_signed_outliers(tile->rows, &band);
        }
        if (row_sums) {
            subtract_b_zeros(&band.sums, tile->rows, row_sums + row);
        }
        int8_store_sums(&band.sums, block, row, tile->rows);
    }
}
