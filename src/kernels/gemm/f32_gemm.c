// The register tiles of the float32 matrix product, and the walk that covers C with them.
#include "kernels/gemm/f32_gemm.h"

#include <stdbool.h>

#include "base/status.h"
#include "kernels/config/kernel_config.h"
#include "kernels/gemm/f32_gemm_rows.h"
#include "kernels/simd/pairs.h"

enum {
    MAX_TILE_ROWS = 6,
    MAX_TILE_VECTORS = 8,
    PANEL_VECTORS = F32_PANEL_WIDTH / 4,
    DEPTH_UNROLL = 4,
};

// A band of C, one tile high and a whole number of tiles wide.
typedef struct {
    const float *a[MAX_TILE_ROWS];
    const uint32_t *tap_offsets;
    size_t taps;
    const float *b;
    const float *bias;
    const float *addend;
    size_t addend_stride;
    float *c;
    size_t c_stride;
    size_t columns;
} Band;

typedef struct {
    f32x4 at[MAX_TILE_ROWS][MAX_TILE_VECTORS];
} Sums;

#define FOR_EACH_SUM(row, vector)                       \
    SIMD_UNROLL for (size_t row = 0; row < rows; row++) \
        SIMD_UNROLL for (size_t vector = 0; vector < panels * PANEL_VECTORS; vector++)

// Adds a row of B times value `k` of each row of A: a lane of `quads` if there are such.
SIMD_INLINE void add_outer_product(size_t rows, size_t panels, Sums *sums, const float *const *a,
                                   const f32x4 *quads, size_t k, const float *b,
                                   size_t panel_stride) {
    // Whichever are fewer stay in registers: the vectors of B, or the values of A.
    size_t group = rows > panels ? panels : 1;
    SIMD_UNROLL for (size_t first = 0; first < panels; first += group) {
        f32x4 weights[MAX_TILE_VECTORS];
        SIMD_UNROLL for (size_t i = 0; i < group * PANEL_VECTORS; i++) {
            weights[i] = f32x4_load(b + ((first + (i / 2)) * panel_stride) + (i % 2 * 4));
        }
        SIMD_UNROLL for (size_t row = 0; row < rows; row++) {
            f32x4 factor = quads ? f32x4_splat(quads[row][k]) : f32x4_load_splat(a[row] + k);
            SIMD_UNROLL for (size_t i = 0; i < group * PANEL_VECTORS; i++) {
                f32x4 *sum = &sums->at[row][(first * PANEL_VECTORS) + i];
                *sum = f32x4_madd(factor, weights[i], *sum);
                SIMD_PIN(*sum);
            }
        }
    }
}

// Adds one run of A times the rows of B up to `end`. The exit after every step serves any depth,
// and it also keeps optimizers from gathering the loads of several steps, which spills the sums.
// `by_quads` loads four values of A at once, so then the depth must be a multiple of four.
SIMD_INLINE void add_run(size_t rows, size_t panels, Sums *sums, const float **a, bool by_quads,
                         const float *b, const float *end, const F32Panels *layout) {
    size_t depth_stride = layout->depth_stride;
    size_t panel_stride = layout->panel_stride;
    SIMD_NO_UNROLL while (b != end) {
        f32x4 quads[MAX_TILE_ROWS];
        SIMD_UNROLL for (size_t row = 0; by_quads && row < rows; row++) {
            quads[row] = f32x4_load(a[row]);
        }
        SIMD_UNROLL for (size_t k = 0; k < DEPTH_UNROLL; k++) {
            add_outer_product(rows, panels, sums, a, by_quads ? quads : NULL, k, b, panel_stride);
            b += depth_stride;
            SIMD_OPAQUE(b);
            if (b == end) {
                return;
            }
        }
        SIMD_UNROLL for (size_t row = 0; row < rows; row++) {
            a[row] += DEPTH_UNROLL;
            SIMD_OPAQUE(a[row]);
        }
    }
}

// With `takes_quads`, all but the last few values of each row are loaded four at a time.
SIMD_INLINE void add_tap(size_t rows, size_t panels, bool takes_quads, Sums *sums,
                         const F32Gemm *gemm, const Band *band, size_t tap, const float *b) {
    size_t split = takes_quads ? gemm->depth / DEPTH_UNROLL * DEPTH_UNROLL : 0;
    SIMD_UNROLL for (int by_quads = takes_quads; by_quads >= 0; by_quads--) {
        size_t begin = by_quads ? 0 : split;
        size_t end = by_quads ? split : gemm->depth;
        const float *a[MAX_TILE_ROWS];
        SIMD_UNROLL for (size_t row = 0; row < rows; row++) {
            a[row] = band->a[row] + band->tap_offsets[tap] + begin;
        }
        add_run(rows, panels, sums, a, by_quads, b + (begin * gemm->b.depth_stride),
                b + (end * gemm->b.depth_stride), &gemm->b);
    }
}

SIMD_INLINE void finish_tile(size_t rows, size_t panels, Sums *sums, const F32Gemm *gemm,
                             const Band *band, size_t column) {
    if (gemm->scale != 1.0F) {
        f32x4 scale = f32x4_splat(gemm->scale);
        FOR_EACH_SUM(row, vector) {
            sums->at[row][vector] *= scale;
        }
    }
    if (gemm->divisor != 0.0F) {
        f32x4 divisor = f32x4_splat(gemm->divisor);
        FOR_EACH_SUM(row, vector) {
            sums->at[row][vector] /= divisor;
        }
    }
    if (band->bias) {
        const float *bias = band->bias + column;
        SIMD_OPAQUE(bias);
        FOR_EACH_SUM(row, vector) {
            sums->at[row][vector] += f32x4_load(bias + (4 * vector));
        }
    }
    if (band->addend) {
        const float *addend = band->addend + column;
        size_t stride = band->addend_stride;
        SIMD_UNROLL for (size_t row = 0; row < rows; row++, addend += stride) {
            SIMD_OPAQUE(addend);
            SIMD_UNROLL for (size_t vector = 0; vector < panels * PANEL_VECTORS; vector++) {
                sums->at[row][vector] += f32x4_load(addend + (4 * vector));
            }
        }
    }
    if (gemm->activation.kind == ACTIVATION_CLAMP) {
        f32x4 low = f32x4_splat(gemm->activation.alpha);
        f32x4 high = f32x4_splat(gemm->activation.beta);
        FOR_EACH_SUM(row, vector) {
            sums->at[row][vector] = f32x4_clamp(sums->at[row][vector], low, high);
        }
    }
    float *c = band->c + column;
    size_t stride = band->c_stride;
    SIMD_UNROLL for (size_t row = 0; row < rows; row++, c += stride) {
        SIMD_UNROLL for (size_t panel = 0; panel < panels; panel++) {
            const f32x4 *pair = &sums->at[row][panel * PANEL_VECTORS];
            f32x4_store_pair(c + (panel * F32_PANEL_WIDTH), pair[0], pair[1]);
        }
    }
}

SIMD_INLINE void multiply_band(size_t rows, size_t panels, bool takes_quads, const F32Gemm *gemm,
                               const Band *band) {
    SIMD_NO_UNROLL
    for (size_t column = 0; column < band->columns; column += panels * F32_PANEL_WIDTH) {
        Sums sums;
        FOR_EACH_SUM(row, vector) {
            sums.at[row][vector] = f32x4_splat(0.0F);
        }
        const float *b = band->b + (column / F32_PANEL_WIDTH * gemm->b.panel_stride);
        SIMD_NO_UNROLL for (size_t tap = 0; tap < band->taps; tap++) {
            add_tap(rows, panels, takes_quads, &sums, gemm, band, tap, b);
            b += gemm->depth * gemm->b.depth_stride;
        }
        finish_tile(rows, panels, &sums, gemm, band, column);
    }
}

// Cranelift cannot load and spread a value in one instruction, so it does better with quads.
#define DEFINE_TILE(rows, columns)                                                                 \
    static SIMD_NOINLINE void f32_gemm_##rows##x##columns(const F32Gemm *gemm, const Band *band) { \
        multiply_band(rows, (columns) / F32_PANEL_WIDTH, SIMD_FOR_CRANELIFT, gemm, band);          \
    }

DEFINE_TILE(1, 8)
DEFINE_TILE(1, 32)
DEFINE_TILE(2, 8)
DEFINE_TILE(2, 16)
DEFINE_TILE(3, 8)
DEFINE_TILE(4, 8)
DEFINE_TILE(5, 8)
DEFINE_TILE(6, 8)
DEFINE_TILE(3, 16)
DEFINE_TILE(4, 16)
DEFINE_TILE(5, 16)
DEFINE_TILE(6, 16)

// On ARM each load takes an addition for its address, and quads halve those. A fifth row spills.
enum { QUAD_ROWS = 4, QUAD_PANELS = 2 };

static SIMD_NOINLINE void f32_gemm_quads(const F32Gemm *gemm, const Band *band) {
    multiply_band(QUAD_ROWS, QUAD_PANELS, true, gemm, band);
}

// Under Cranelift even the shuffles take a fifth of the time. Its main tile does without them: it
// first spreads each value of A over a vector in memory, for the whole band to load.
enum {
    SPREAD_ROWS = 4,
    SPREAD_DEPTH = 384, // The vectors stay in the first-level cache.
    SPREAD_PANELS = 32,
    // Cranelift's multiply-add overwrites a factor, so the sums move from register to register.
    // With two, four or eight steps to a turn, they spill on their way back.
    SPREAD_UNROLL = 3,
};

typedef f32x4 SpreadStep[SPREAD_ROWS];

static SIMD_NOINLINE void spread_rows(SpreadStep *spread, const Band *band, size_t offset,
                                      size_t depth) {
    size_t k = 0;
    SIMD_NO_UNROLL for (; k + 4 <= depth; k += 4, spread += 4) {
        SIMD_OPAQUE(spread);
        f32x4 quads[SPREAD_ROWS];
        SIMD_UNROLL for (size_t row = 0; row < SPREAD_ROWS; row++) {
            quads[row] = f32x4_load(band->a[row] + offset + k);
        }
        SIMD_UNROLL for (size_t i = 0; i < (size_t)4 * SPREAD_ROWS; i++) {
            spread[i / SPREAD_ROWS][i % SPREAD_ROWS] =
                f32x4_splat(quads[i % SPREAD_ROWS][i / SPREAD_ROWS]);
        }
    }
    SIMD_NO_UNROLL for (; k < depth; k++, spread++) {
        SIMD_UNROLL for (size_t row = 0; row < SPREAD_ROWS; row++) {
            (*spread)[row] = f32x4_load_splat(band->a[row] + offset + k);
        }
    }
}

SIMD_INLINE void add_spread_run(Sums *sums, const SpreadStep *spread, const float *b,
                                const float *end, size_t depth_stride) {
    SIMD_NO_UNROLL for (;; spread += SPREAD_UNROLL) {
        SIMD_OPAQUE(spread);
        SIMD_UNROLL for (size_t k = 0; k < SPREAD_UNROLL; k++) {
            f32x4 low = f32x4_load(b);
            f32x4 high = f32x4_load(b + 4);
            SIMD_UNROLL for (size_t row = 0; row < SPREAD_ROWS; row++) {
                sums->at[row][0] = f32x4_madd(spread[k][row], low, sums->at[row][0]);
                sums->at[row][1] = f32x4_madd(spread[k][row], high, sums->at[row][1]);
            }
            b += depth_stride;
            SIMD_OPAQUE(b);
            if (b == end) {
                return;
            }
        }
    }
}

static SIMD_NOINLINE void add_spread(Sums *kept, const SpreadStep *spread, const float *b,
                                     size_t depth, size_t depth_stride) {
    size_t rows = SPREAD_ROWS;
    size_t panels = 1;
    Sums sums;
    FOR_EACH_SUM(row, vector) {
        sums.at[row][vector] = kept->at[row][vector];
    }
    add_spread_run(&sums, spread, b, b + (depth * depth_stride), depth_stride);
    FOR_EACH_SUM(row, vector) {
        kept->at[row][vector] = sums.at[row][vector];
    }
}

static SIMD_NOINLINE void f32_gemm_spread(const F32Gemm *gemm, const Band *band) {
    size_t rows = SPREAD_ROWS;
    size_t panels = 1;
    const F32Panels *layout = &gemm->b;
    _Alignas(64) SpreadStep spread[SPREAD_DEPTH];
    Sums sums[SPREAD_PANELS];
    size_t total = band->columns / F32_PANEL_WIDTH;
    for (size_t first = 0; first < total; first += SPREAD_PANELS) {
        size_t count = MIN(total - first, SPREAD_PANELS);
        SIMD_NO_UNROLL for (size_t panel = 0; panel < count; panel++) {
            FOR_EACH_SUM(row, vector) {
                sums[panel].at[row][vector] = f32x4_splat(0.0F);
            }
        }
        const float *b = band->b + (first * layout->panel_stride);
        for (size_t tap = 0; tap < band->taps; tap++) {
            for (size_t k = 0; k < gemm->depth; k += SPREAD_DEPTH) {
                size_t depth = MIN(gemm->depth - k, SPREAD_DEPTH);
                spread_rows(spread, band, band->tap_offsets[tap] + k, depth);
                SIMD_NO_UNROLL for (size_t panel = 0; panel < count; panel++) {
                    add_spread(&sums[panel], spread, b + (panel * layout->panel_stride), depth,
                               layout->depth_stride);
                }
                b += depth * layout->depth_stride;
            }
        }
        SIMD_NO_UNROLL for (size_t panel = 0; panel < count; panel++) {
            finish_tile(rows, panels, &sums[panel], gemm, band, (first + panel) * F32_PANEL_WIDTH);
        }
    }
}

typedef void TileKernel(const F32Gemm *gemm, const Band *band);

typedef struct {
    TileKernel *kernel;
    size_t columns;
} Tile;

// The tiles of each height, for configurations of one panel and of two. Eight sums keep two
// multipliers busy, so the lowest tiles span more panels.
static const struct {
    TileKernel *one_panel;
    Tile widest[2];
} tiles[MAX_TILE_ROWS] = {
    {f32_gemm_1x8, {{f32_gemm_1x32, 32}, {f32_gemm_1x32, 32}}},
    {f32_gemm_2x8, {{f32_gemm_2x16, 16}, {f32_gemm_2x16, 16}}},
    {f32_gemm_3x8, {{f32_gemm_3x8, 8}, {f32_gemm_3x16, 16}}},
    {f32_gemm_4x8, {{f32_gemm_4x8, 8}, {f32_gemm_4x16, 16}}},
    {f32_gemm_5x8, {{f32_gemm_5x8, 8}, {f32_gemm_5x16, 16}}},
    {f32_gemm_6x8, {{f32_gemm_6x8, 8}, {f32_gemm_6x16, 16}}},
};

// Moves on to the `columns` that follow the band's own.
static void advance_band(const F32Gemm *gemm, Band *band, size_t columns) {
    band->b += band->columns / F32_PANEL_WIDTH * gemm->b.panel_stride;
    band->bias = band->bias ? band->bias + band->columns : NULL;
    band->addend = band->addend ? band->addend + band->columns : NULL;
    band->c += band->columns;
    band->columns = columns;
}

// Fills rows of fewer columns than a panel up with zeros.
static void widen_rows(float *target, const float *source, size_t stride, size_t rows,
                       size_t columns) {
    SIMD_NO_UNROLL for (size_t row = 0; row < rows; row++, source += stride) {
        f32x8_store(target + (row * F32_PANEL_WIDTH), f32x8_load_partial(source, columns));
    }
}

// The last columns go through a whole panel on the stack, so that tiles need no partial accesses.
static SIMD_NOINLINE void multiply_edge(const F32Gemm *gemm, Band *band, size_t rows) {
    float bias[F32_PANEL_WIDTH];
    float block[MAX_TILE_ROWS * F32_PANEL_WIDTH];
    float *c = band->c;
    if (band->bias) {
        widen_rows(bias, band->bias, 0, 1, band->columns);
        band->bias = bias;
    }
    if (band->addend) {
        widen_rows(block, band->addend, band->addend_stride, rows, band->columns);
        band->addend = block;
        band->addend_stride = F32_PANEL_WIDTH;
    }
    band->c = block;
    band->c_stride = F32_PANEL_WIDTH;
    tiles[rows - 1].one_panel(gemm, band);
    SIMD_NO_UNROLL for (size_t row = 0; row < rows; row++, c += gemm->c_stride) {
        f32x8_store_partial(c, f32x8_load(block + (row * F32_PANEL_WIDTH)), band->columns);
    }
}

static void multiply_rows(const F32Gemm *gemm, size_t first, size_t rows, Tile widest) {
    size_t whole = gemm->columns / F32_PANEL_WIDTH * F32_PANEL_WIDTH;
    size_t wide = gemm->columns & -widest.columns;
    Band band;
    band.tap_offsets = f32_gemm_tap_offsets(gemm);
    band.taps = f32_gemm_taps(gemm);
    band.b = gemm->b.data;
    band.bias = gemm->bias;
    band.addend = gemm->addend ? gemm->addend + (first * gemm->addend_stride) : NULL;
    band.addend_stride = gemm->addend_stride;
    band.c = gemm->c + (first * gemm->c_stride);
    band.c_stride = gemm->c_stride;
    band.columns = wide;
    SIMD_NO_UNROLL for (size_t row = 0; row < rows; row++) {
        band.a[row] = f32_gemm_row(gemm, first + row);
    }
    widest.kernel(gemm, &band);
    if (wide < whole) {
        advance_band(gemm, &band, whole - wide);
        tiles[rows - 1].one_panel(gemm, &band);
    }
    if (whole < gemm->columns) {
        advance_band(gemm, &band, gemm->columns - whole);
        multiply_edge(gemm, &band, rows);
    }
}

// Shares the last rows evenly among the last three tiles, so that none is much lower than the rest.
static size_t next_tile_rows(size_t remaining, size_t most) {
    if (remaining >= 3 * most) {
        return most;
    }
    if (remaining <= most) {
        return remaining;
    }
    size_t count = (remaining + most - 1) / most;
    return (remaining + count - 1) / count;
}

static Tile widest_tile(FactorSource source, size_t rows, size_t panels) {
    if (SIMD_FOR_CRANELIFT && source == FACTORS_SPREAD && rows == SPREAD_ROWS) {
        return (Tile){f32_gemm_spread, F32_PANEL_WIDTH};
    }
    if (source == FACTORS_IN_QUADS && rows == QUAD_ROWS) {
        return (Tile){f32_gemm_quads, (size_t)QUAD_PANELS * F32_PANEL_WIDTH};
    }
    return tiles[rows - 1].widest[panels - 1];
}

void f32_gemm_with(const KernelConfig *config, const F32Gemm *gemm) {
    const ProductConfig *product = &config->products[PRODUCT_F32];
    for (size_t row = 0; row < gemm->rows && gemm->columns > 0;) {
        size_t rows = next_tile_rows(gemm->rows - row, product->tile_rows);
        multiply_rows(gemm, row, rows, widest_tile(config->factors, rows, product->tile_panels));
        if (gemm->activation.kind > ACTIVATION_CLAMP) {
            f32_activate_rows(&gemm->activation, gemm->c + (row * gemm->c_stride), gemm->c_stride,
                              rows, gemm->columns);
        }
        row += rows;
    }
}

void f32_gemm(const F32Gemm *gemm) {
    f32_gemm_with(kernel_config(), gemm);
}
