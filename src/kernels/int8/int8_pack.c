// Lays out both operands of the 8-bit matrix product.
#include "kernels/int8/int8_layout.h"

#include "kernels/simd/simd.h"

#include <stdlib.h>

// The form that suits a dot product, and how large the sum of two adjacent weights may be there.
typedef struct {
    Int8Form form;
    int16_t largest_pair;
} DotUse;

enum { ANY_PAIR = 256 };

// Times 255, a sum of 128 still fits 16 bits. Times -128, every sum does but -256.
static const DotUse dot_uses[] = {
    [RELAXED_DOT_ABSENT] = {INT8_WIDE, ANY_PAIR},
    [RELAXED_DOT_SEVEN_BIT] = {INT8_WIDE, ANY_PAIR},
    [RELAXED_DOT_SATURATING] = {INT8_DOT_PAIRS, 128},
    [RELAXED_DOT_UNSIGNED] = {INT8_DOT_UNSIGNED, ANY_PAIR},
    [RELAXED_DOT_SIGNED] = {INT8_DOT_SIGNED, 255},
};

static uint64_t outlier_room(size_t depth, size_t columns) {
    return depth <= UINT16_MAX ? (uint64_t)depth * columns / INT8_WEIGHTS_PER_OUTLIER : 0;
}

uint64_t int8_pack_size(size_t depth, size_t columns) {
    uint64_t steps = ((uint64_t)depth + INT8_DEPTH_STEP - 1) / INT8_DEPTH_STEP;
    uint64_t panels = int8_panel_count(columns);
    uint64_t list =
        ((panels + 1) * sizeof(uint32_t)) + (outlier_room(depth, columns) * sizeof(Int8Outlier));
    return (panels * (INT8_SUMS_SIZE + (steps * INT8_STEP_SIZE))) +
           (((list / sizeof(Int8Pack)) + 2) * sizeof(Int8Pack));
}

static size_t depth_offset(size_t k) {
    return (k / INT8_DEPTH_STEP * INT8_STEP_SIZE) + (k % INT8_DEPTH_STEP);
}

static size_t column_offset(size_t n, size_t panel_size) {
    return (n / INT8_PANEL_WIDTH * panel_size) + (n % INT8_PANEL_WIDTH * INT8_DEPTH_STEP);
}

void int8_pack_put(Int8Pack *pack, const Int8Piece *piece) {
    Int8Piece own = *piece;
    uint8_t flip = own.is_signed ? 0 : SIGN_FLIP;
    uint8_t *weights = (uint8_t *)pack->panels + INT8_SUMS_SIZE;
    size_t panel_size = int8_panel_size(pack->depth);
    for (size_t n = 0; n < own.columns; n++) {
        uint8_t *target = weights + column_offset(own.first_column + n, panel_size);
        const uint8_t *source = own.data + (n * own.column_stride);
        SIMD_NO_UNROLL for (size_t k = 0; k < own.depth; k++) {
            target[depth_offset(own.first_depth + k)] = source[k * own.depth_stride] ^ flip;
        }
    }
}

// Stores the panel's column sums, and counts the pairs that are too large.
static size_t sum_panel(int8_t *panel, size_t size, int16_t largest_pair) {
    u32x4 sums[2] = {{0}, {0}};
    i32x4 too_large = {0};
    i16x8 ones = i16x8_constant(1);
    i16x8 limit = i16x8_splat(largest_pair);
    SIMD_NO_UNROLL for (size_t step = INT8_SUMS_SIZE; step < size; step += INT8_STEP_SIZE) {
        SIMD_UNROLL for (size_t half = 0; half < 2; half++) {
            i16x8 lanes = (i16x8)i8x16_load(panel + step + (half * sizeof lanes));
            i16x8 pairs = ((i16x8)((u16x8)lanes << 8) >> 8) + (lanes >> 8);
            too_large -= i32x4_dot_i16x8((pairs > limit) | (pairs < -limit), ones);
            sums[half] += (u32x4)i32x4_dot_i16x8(pairs, ones);
        }
    }
    memcpy(panel, sums, INT8_SUMS_SIZE);
    return (uint32_t)i32x4_sum_lanes(too_large);
}

// `starts` has the number of outliers in each panel, one place further on.
static void take_out_outliers(Int8Pack *pack, uint32_t *starts, int16_t largest_pair) {
    size_t size = int8_panel_size(pack->depth);
    Int8Outlier *next = int8_outliers(pack);
    for (size_t panel = 0; panel < int8_panel_count(pack->columns); panel++) {
        int8_t *weights = pack->panels + (panel * size) + INT8_SUMS_SIZE;
        const Int8Outlier *end = next + starts[panel + 1];
        starts[panel + 1] += starts[panel];
        SIMD_NO_UNROLL for (size_t at = 0; next != end; at += 2) {
            if (abs(weights[at] + weights[at + 1]) > largest_pair) {
                size_t depth = (at / INT8_STEP_SIZE * INT8_DEPTH_STEP) + (at % INT8_DEPTH_STEP);
                size_t column =
                    (panel * INT8_PANEL_WIDTH) + (at % INT8_STEP_SIZE / INT8_DEPTH_STEP);
                *next++ = (Int8Outlier){(uint16_t)depth, (uint8_t)column, weights[at]};
                weights[at] = 0;
            }
        }
    }
}

static void split_into_pairs(int8_t *panel, size_t size) {
    for (size_t step = INT8_SUMS_SIZE; step < size; step += INT8_STEP_SIZE) {
        i16x8 low = (i16x8)i8x16_load(panel + step);
        i16x8 high = (i16x8)i8x16_load(panel + step + sizeof low);
        i8x16_store(panel + step,
                    (i8x16)__builtin_shufflevector(low, high, 0, 2, 4, 6, 8, 10, 12, 14));
        i8x16_store(panel + step + sizeof low,
                    (i8x16)__builtin_shufflevector(low, high, 1, 3, 5, 7, 9, 11, 13, 15));
    }
}

void int8_pack_finish(Int8Pack *pack, RelaxedDot dot) {
    DotUse use = dot_uses[dot];
    size_t size = int8_panel_size(pack->depth);
    size_t count = int8_panel_count(pack->columns);
    uint32_t *starts = int8_outlier_starts(pack);
    size_t outliers = 0;
    for (size_t panel = 0; panel < count; panel++) {
        starts[panel + 1] =
            (uint32_t)sum_panel(pack->panels + (panel * size), size, use.largest_pair);
        outliers += starts[panel + 1];
    }
    pack->form = outliers <= outlier_room(pack->depth, pack->columns) ? use.form : INT8_WIDE;
    if (pack->form != INT8_WIDE) {
        take_out_outliers(pack, starts, use.largest_pair);
        return;
    }
    for (size_t panel = 0; panel < count; panel++) {
        split_into_pairs(pack->panels + (panel * size), size);
    }
}

// Copies eight or sixteen bytes, as bytes or as 16-bit values.
SIMD_INLINE void stage_vector(size_t width, size_t count, const uint8_t *source, uint8_t flip,
                              uint8_t *target) {
    uint64_t half;
    memcpy(&half, source, sizeof half);
    u8x16 codes = (count == sizeof half ? (u8x16)(u64x2){half, half} : u8x16_load(source)) ^ flip;
    if (width == 1) {
        u8x16_store_partial(target, codes, count);
        return;
    }
    u8x16_store(target, (u8x16)u8x16_widen_low(codes));
    if (count == sizeof codes) {
        u8x16_store(target + sizeof codes, (u8x16)u8x16_widen_high(codes));
    }
}

// The last vector of a run overlaps the one before it.
SIMD_INLINE void stage_run(size_t width, const uint8_t *source, size_t run, uint8_t flip,
                           uint8_t *target) {
    if (run >= 16) {
        SIMD_NO_UNROLL for (size_t i = 0; i + 16 < run; i += 16) {
            stage_vector(width, 16, source + i, flip, target + (i * width));
        }
        stage_vector(width, 16, source + run - 16, flip, target + ((run - 16) * width));
    } else if (run >= 8) {
        stage_vector(width, 8, source, flip, target);
        stage_vector(width, 8, source + run - 8, flip, target + ((run - 8) * width));
    } else {
        for (size_t i = 0; i < run; i++) {
            uint16_t code = source[i] ^ flip;
            memcpy(target + (i * width), &code, width);
        }
    }
}

// The padding at the end of a row is left as it is: its weights are zero.
SIMD_INLINE void stage_rows(size_t width, Int8Rows a, uint8_t flip, uint8_t *staged,
                            size_t stride) {
    SIMD_NO_UNROLL for (size_t row = 0; row < a.rows; row++) {
        SIMD_NO_UNROLL for (size_t tap = 0; tap < a.taps; tap++) {
            stage_run(width, int8_row(&a, row) + a.tap_offsets[tap], a.run, flip,
                      staged + (row * stride) + (tap * a.run * width));
        }
    }
}

void int8_stage(const Int8Rows *a, const Int8Pack *b, uint8_t *staged) {
    uint8_t flip = a->coding.flip ^ (b->form == INT8_DOT_SIGNED ? SIGN_FLIP : 0);
    if (b->form == INT8_WIDE) {
        stage_rows(sizeof(int16_t), *a, flip, staged, int8_staged_stride(b));
    } else {
        stage_rows(1, *a, flip, staged, int8_staged_stride(b));
    }
}

static uint32_t sum_run(const uint8_t *source, size_t run, uint8_t flip) {
    u32x4 sums = {0};
    size_t i = 0;
    SIMD_NO_UNROLL for (; i + 16 <= run; i += 16) {
        u16x8 lanes = (u16x8)(u8x16_load(source + i) ^ flip);
        sums += (u32x4)i32x4_dot_i16x8((i16x8)((lanes & 0xFF) + (lanes >> 8)), i16x8_splat(1));
    }
    uint32_t sum = (uint32_t)i32x4_sum_lanes((i32x4)sums);
    for (size_t rest = 0; rest < run % 16; rest++) {
        sum += source[i + rest] ^ flip;
    }
    return sum;
}

void int8_sum_rows(const Int8Rows *a, int32_t *row_sums) {
    for (size_t row = 0; row < a->rows; row++) {
        uint32_t sum = 0;
        for (size_t tap = 0; tap < a->taps; tap++) {
            sum += sum_run(int8_row(a, row) + a->tap_offsets[tap], a->run, a->coding.flip);
        }
        row_sums[row] = (int32_t)(sum - ((uint32_t)(a->taps * a->run) * a->coding.zero));
    }
}
