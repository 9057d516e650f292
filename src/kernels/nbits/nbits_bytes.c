// The n-bit product with A rounded to 8 bits, for 4-bit weights and relaxed SIMD.
//
// Codes of four bits suit the relaxed dot product on every CPU. A mask leaves each column's codes
// for depths 0, 4, 1 and 5 of a step, and a shift those for 2, 6, 3 and 7, so A is stored in that
// order. It is rounded a group at a time, and a group is short enough for sums in 16 bits.
#include "kernels/nbits/nbits_layout.h"

#include "kernels/simd/pairs.h"
#include "kernels/simd/relaxed_dot.h"

bool nbits_gains_from_bytes(const NBitsLayout *layout) {
    return SIMD_RELAXED_DOT && layout->bits == 4;
}

#define FOR_EACH_ROW(row) SIMD_UNROLL for (size_t row = 0; row < rows; row++)

// Without a CPU's own instruction for it, four products are slower to add up than two are, so
// there the sums are 16-bit pairs.
SIMD_INLINE void add_codes(bool in_pairs, size_t rows, i32x4 sums[][2], const uint8_t *const *a,
                           size_t offset, u8x16 low, u8x16 high) {
    FOR_EACH_ROW(row) {
        i8x16 values = (i8x16)i32x4_load_splat(a[row] + offset);
        SIMD_UNROLL for (size_t half = 0; half < 2; half++) {
            i32x4 *sum = &sums[row][half];
            u8x16 codes = half ? high : low;
            *sum = in_pairs ? (i32x4)((i16x8)*sum + i16x8_relaxed_dot(values, codes))
                            : i32x4_relaxed_dot_add(values, codes, *sum);
        }
    }
}

// The exit in the middle of a step is never taken. It keeps optimizers from gathering the loads of
// both halves, which spills the sums.
SIMD_INLINE void add_group(bool in_pairs, size_t rows, i32x4 sums[][2], const uint8_t **a,
                           const uint8_t *b, const uint8_t *end, u8x16 mask) {
    SIMD_NO_UNROLL while (b != end) {
        add_codes(in_pairs, rows, sums, a, 0, u8x16_load(b) & mask, u8x16_load(b + 16) & mask);
        SIMD_OPAQUE(b);
        if (rows > 1 && b == end) {
            return;
        }
        add_codes(in_pairs, rows, sums, a, sizeof(int32_t),
                  (u8x16)((u16x8)u8x16_load(b) >> 4) & mask,
                  (u8x16)((u16x8)u8x16_load(b + 16) >> 4) & mask);
        b += NBITS_STEP_SIZE;
        FOR_EACH_ROW(row) {
            a[row] += STEP_DEPTH;
            SIMD_OPAQUE(a[row]);
        }
    }
}

SIMD_INLINE void add_to_totals(bool in_pairs, size_t rows, i32x4 sums[][2], const uint8_t **a,
                               const uint8_t *scales, u16x8 zeros, NBitsRow *totals) {
    i16x8 ones = i16x8_constant(1);
    f32x8 zero = f32x8_join(f32x4_from_i32x4(u16x8_widen_low(zeros)),
                            f32x4_from_i32x4(u16x8_widen_high(zeros)));
    f32x8 scale = f32x8_load((const float *)scales);
    FOR_EACH_ROW(row) {
        f32x4 halves[2];
        FOR_EACH_HALF(half) {
            i32x4 sum = sums[row][half];
            halves[half] = f32x4_from_i32x4(in_pairs ? i32x4_dot_i16x8((i16x8)sum, ones) : sum);
        }
        f32x8 a_sum = f32x8_both((f32x4)i32x4_load_splat(a[row] + offsetof(GroupTail, sum)));
        f32x8 a_scale = f32x8_both((f32x4)i32x4_load_splat(a[row] + offsetof(GroupTail, scale)));
        f32x8 product = f32x8_nmadd(zero, a_sum, f32x8_join(halves[0], halves[1])) * scale;
        float *total = (float *)&totals[row];
        f32x8_store(total, f32x8_madd(product, a_scale, f32x8_load(total)));
    }
    FOR_EACH_ROW(row) {
        a[row] += sizeof(GroupTail);
    }
}

SIMD_INLINE void multiply_rows(bool in_pairs, size_t rows, NBitsLayout layout,
                               const uint8_t *first_row, const uint8_t *b, NBitsRow *totals) {
    u8x16 mask = (u8x16)i16x8_constant(0x0F0F);
    size_t group_bytes = group_size(&layout) / STEP_DEPTH * NBITS_STEP_SIZE;
    const uint8_t *a[NBITS_TILE_ROWS];
    FOR_EACH_ROW(row) {
        a[row] = first_row + (row * nbits_row_bytes(&layout));
        totals[row] = (NBitsRow){0};
    }
    SIMD_NO_UNROLL for (uint32_t left = layout.blocks; left > 0; left--) {
        const uint8_t *end = b + NBITS_SCALES_SIZE + nbits_codes_size(&layout);
        SIMD_NO_UNROLL for (const uint8_t *group = b + NBITS_SCALES_SIZE; group != end;
                            group += group_bytes) {
            i32x4 sums[NBITS_TILE_ROWS][2] = {0};
            add_group(in_pairs, rows, sums, a, group, group + group_bytes, mask);
            add_to_totals(in_pairs, rows, sums, a, b, nbits_load_zeros(&layout, end), totals);
        }
        b += nbits_block_bytes(&layout);
    }
}

#define DEFINE_TILE(name, in_pairs, rows)                                                  \
    static SIMD_NOINLINE void nbits4_##name##_gemm_##rows##x8(                             \
        const NBitsLayout *layout, const uint8_t *a, const uint8_t *b, NBitsRow *totals) { \
        multiply_rows(in_pairs, rows, *layout, a, b, totals);                              \
    }

DEFINE_TILE(pairs, true, 1)
DEFINE_TILE(pairs, true, 5)
DEFINE_TILE(dot, false, 1)
DEFINE_TILE(dot, false, 5)

NBitsTiles nbits_byte_tiles(RelaxedDot dot) {
    if (!SIMD_RELAXED_DOT) {
        return (NBitsTiles){0};
    }
    if (dot == RELAXED_DOT_UNSIGNED || dot == RELAXED_DOT_SIGNED) {
        return (NBitsTiles){nbits4_dot_gemm_1x8, nbits4_dot_gemm_5x8};
    }
    return (NBitsTiles){nbits4_pairs_gemm_1x8, nbits4_pairs_gemm_5x8};
}
