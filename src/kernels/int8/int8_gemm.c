// The register tiles of the 8-bit matrix product.
//
// A tile multiplies the stored values, and the zero points are accounted for apart:
//
//     (A - a_zero) * (B - b_zero) = A * B - a_zero * column_sum(B) - b_zero * row_sum(A - a_zero)
#include "kernels/int8/int8_layout.h"
#include "kernels/int8/int8_sums.h"

enum { STEP_UNROLL = 4 };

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

// A step takes four bytes of each row of A: two depths if they are wide, else four.
SIMD_INLINE void add_step(Int8Form form, size_t rows, u32x4 sums[][2], const uint8_t *const *a,
                          size_t offset, const int8_t *b, i16x8 ones) {
    i8x16 low = form == INT8_WIDE ? (i8x16)i16x8_load_i8(b) : i8x16_load(b);
    i8x16 high = form == INT8_WIDE ? (i8x16)i16x8_load_i8(b + 8) : i8x16_load(b + 16);
    SIMD_UNROLL for (size_t row = 0; row < rows; row++) {
        i32x4 codes = i32x4_load_splat(a[row] + offset);
        u32x4 *pair = sums[row];
        if (form == INT8_WIDE) {
            pair[0] += (u32x4)i32x4_dot_i16x8((i16x8)codes, (i16x8)low);
            pair[1] += (u32x4)i32x4_dot_i16x8((i16x8)codes, (i16x8)high);
        } else if (form == INT8_DOT_PAIRS) {
            pair[0] += (u32x4)i32x4_dot_i16x8(i16x8_relaxed_dot(low, (u8x16)codes), ones);
            pair[1] += (u32x4)i32x4_dot_i16x8(i16x8_relaxed_dot(high, (u8x16)codes), ones);
        } else {
            pair[0] = (u32x4)i32x4_relaxed_dot_add(low, (u8x16)codes, (i32x4)pair[0]);
            pair[1] = (u32x4)i32x4_relaxed_dot_add(high, (u8x16)codes, (i32x4)pair[1]);
        }
    }
}

// The exit after every step serves any depth, and keeps optimizers from gathering the loads of
// several steps, which spills the sums.
SIMD_INLINE void add_panel(Int8Form form, size_t rows, u32x4 sums[][2], const uint8_t **a,
                           const int8_t *b, const int8_t *end) {
    i16x8 ones = i16x8_constant(1);
    SIMD_NO_UNROLL while (b != end) {
        SIMD_UNROLL for (size_t step = 0; step < STEP_UNROLL; step++) {
            add_step(form, rows, sums, a, step * sizeof(int32_t), b, ones);
            b += form == INT8_WIDE ? 16 : 32;
            SIMD_OPAQUE(b);
            if (b == end) {
                return;
            }
        }
        SIMD_UNROLL for (size_t row = 0; row < rows; row++) {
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

SIMD_INLINE void multiply_band(Int8Form form, size_t rows, Band *band) {
    SIMD_NO_UNROLL for (size_t panel = 0; panel < band->panels; panel++) {
        u32x4 sums[INT8_TILE_ROWS][2];
        const uint8_t *a[INT8_TILE_ROWS];
        SIMD_UNROLL for (size_t row = 0; row < rows; row++) {
            sums[row][0] = band->sums.initial[2 * panel];
            sums[row][1] = band->sums.initial[(2 * panel) + 1];
            a[row] = band->a + (row * band->a_stride);
        }
        const int8_t *b = band->b + (panel * band->panel_size);
        add_panel(form, rows, sums, a, b + sizeof sums[0], b + band->panel_size);
        SIMD_UNROLL for (size_t row = 0; row < rows; row++) {
            u32x4 *target = int8_sums_row(&band->sums, row) + (2 * panel);
            target[0] = sums[row][0];
            target[1] = sums[row][1];
        }
    }
    if (form == INT8_DOT_PAIRS) {
        add_outliers(form, 0, rows, band);
    }
}

#define DEFINE_TILE(name, form, rows)                                     \
    static SIMD_NOINLINE void int8_##name##_gemm_##rows##x8(Band *band) { \
        multiply_band(form, rows, band);                                  \
    }

#define DEFINE_TILES(rows)                   \
    DEFINE_TILE(wide, INT8_WIDE, rows)       \
    DEFINE_TILE(pairs, INT8_DOT_PAIRS, rows) \
    DEFINE_TILE(dot, INT8_DOT_UNSIGNED, rows)

DEFINE_TILES(1)
DEFINE_TILES(2)
DEFINE_TILES(5)

typedef struct {
    size_t rows;
    void (*by_form[INT8_DOT_SIGNED + 1])(Band *band);
} Tile;

#define RELAXED(tile) (SIMD_RELAXED_DOT ? (tile) : NULL)
#define TILE(rows)                                                                   \
    {                                                                                \
        rows, {                                                                      \
            int8_wide_gemm_##rows##x8, RELAXED(int8_pairs_gemm_##rows##x8),          \
                RELAXED(int8_dot_gemm_##rows##x8), RELAXED(int8_dot_gemm_##rows##x8) \
        }                                                                            \
    }

// Ten sums, two vectors of B, one of A and one product fill all but one of V8's registers on x86.
static const Tile tiles[] = {TILE(5), TILE(2), TILE(1)};

// These are far rarer than those of INT8_DOT_PAIRS, so the tiles do without a copy of this each.
static SIMD_NOINLINE void add_signed_outliers(size_t rows, Band *band) {
    SIMD_NO_UNROLL for (size_t row = 0; row < rows; row++) {
        add_outliers(INT8_DOT_SIGNED, row, 1, band);
    }
}

static SIMD_NOINLINE void subtract_b_zeros(Int8Sums *sums, size_t rows, const int32_t *row_sums) {
    size_t stride = sums->stride;
    SIMD_NO_UNROLL for (size_t vector = 0; vector < stride; vector++) {
        u32x4 zero = (u32x4)i32x4_load(sums->groups[vector / GROUP_VECTORS].zero +
                                       (vector % GROUP_VECTORS * 4));
        SIMD_NO_UNROLL for (size_t row = 0; row < rows; row++) {
            sums->at[(row * stride) + vector] -= zero * (u32x4)i32x4_load_splat(row_sums + row);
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

    const Tile *tile = tiles;
    for (size_t row = 0; row < a->rows; row += tile->rows) {
        while (tile->rows > a->rows - row) {
            tile++;
        }
        band.a = staged + (row * band.a_stride);
        tile->by_form[b->form](&band);
        if (SIMD_RELAXED_DOT && b->form == INT8_DOT_SIGNED) {
            add_signed_outliers(tile->rows, &band);
        }
        if (row_sums) {
            subtract_b_zeros(&band.sums, tile->rows, row_sums + row);
        }
        int8_store_sums(&band.sums, block, row, tile->rows);
    }
}
