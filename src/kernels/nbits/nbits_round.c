// Rounds a row of A for the n-bit product, and chooses the outliers that are left to float32.
//
// The errors of a row's values are independent, so in an output they add up as squares. The
// output's terms add up as they are, and against even weights they come to at least the row's
// median times the values that reach it. The largest values are taken out until the one is small
// beside the other.
#include "kernels/nbits/nbits_layout.h"

#include <float.h>

#include "base/status.h"
#include "kernels/int8/byte_lanes.h"

// An output's error may be this share of its terms, with this many standard deviations to spare.
#define TOLERANCE 1e-4F
#define DEVIATIONS 4.0F

// Below this, a block's factor would overflow or its scale would be denormal.
#define SMALLEST_RANGE 0x1p-110F

enum {
    MANTISSA_BITS = 23,
    // A block's largest value gets a code of 15 bits.
    CODE_EXPONENT = 14,
    // This many of a row's values may all meet zero weights by chance.
    UNRELIABLE_TERMS = 16,
};

typedef struct {
    NBitsLayout layout;
    const float *values;
    size_t whole_blocks;
    float last_block[NBITS_LARGEST_BLOCK]; // Filled up with zeros, if it is not whole.
    uint8_t *rounded;
} Row;

static int32_t bits_of(float value) {
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static float float_of(int32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

SIMD_INLINE i32x4 load_magnitudes(const float *values) {
    return (i32x4)f32x4_abs(f32x4_load(values));
}

static const float *block_values(const Row *row, size_t block) {
    return block < row->whole_blocks ? row->values + (block * row->layout.block_size)
                                     : row->last_block;
}

static uint8_t *rounded_block(const Row *row, size_t block) {
    return row->rounded + (block * nbits_rounded_block_bytes(&row->layout));
}

static RoundedTail *tail_of(const Row *row, size_t block) {
    return (RoundedTail *)rounded_block(row, block + 1) - 1;
}

// The largest magnitude that is at most `limit`. Both are given as bits, in which magnitudes keep
// their order and NaN is the largest.
static int32_t largest_magnitude(const float *values, size_t count, int32_t limit) {
    i32x4 limits = i32x4_splat(limit);
    i32x4 largest = {0};
    SIMD_NO_UNROLL for (size_t k = 0; k < count; k += 4) {
        i32x4 magnitudes = load_magnitudes(values + k);
        largest = i32x4_max(largest, magnitudes & ~(magnitudes > limits));
    }
    largest = i32x4_max(largest, __builtin_shufflevector(largest, largest, 2, 3, 0, 1));
    return MAX(largest[0], largest[1]);
}

// ---- The terms ----

static void list_exponents(const Row *row, uint8_t *exponents) {
    SIMD_NO_UNROLL for (size_t block = 0; block < row->layout.blocks; block++) {
        const float *values = block_values(row, block);
        const float *end = values + row->layout.block_size;
        SIMD_NO_UNROLL for (; values != end; values += BYTE_LANES, exponents += BYTE_LANES) {
            i32x4 lanes[4];
            SIMD_UNROLL for (size_t i = 0; i < 4; i++) {
                lanes[i] = load_magnitudes(values + (4 * i)) >> MANTISSA_BITS;
            }
            u8x16_store(exponents, u8x16_narrow(i16x8_narrow(lanes[0], lanes[1]),
                                                i16x8_narrow(lanes[2], lanes[3])));
        }
    }
}

static size_t count_at_least(const uint8_t *exponents, size_t count, uint8_t least) {
    u8x16 bound = u8x16_splat(least);
    i16x8 ones = i16x8_constant(1);
    i32x4 total = {0};
    SIMD_NO_UNROLL for (size_t k = 0; k < count;) {
        u8x16 counts = {0};
        size_t end = MIN(k + ((size_t)UINT8_MAX * BYTE_LANES), count);
        SIMD_NO_UNROLL for (; k < end; k += BYTE_LANES) {
            counts -= (u8x16)(u8x16_load(exponents + k) >= bound);
        }
        total += i32x4_dot_i16x8(u8x16_widen_low(counts) + u8x16_widen_high(counts), ones);
    }
    return (size_t)i32x4_sum_lanes(total);
}

// The least that an output's terms can be trusted to add up to, in units of the mean weight. A mean
// would not do: a few huge values that meet zero weights would hide the loss of all the others.
static float reliable_terms(const Row *row) {
    size_t count = (size_t)row->layout.blocks * row->layout.block_size;
    uint8_t *exponents = row->rounded;
    list_exponents(row, exponents);
    size_t half = count_at_least(exponents, count, 1) / 2;
    size_t reached = 0;
    uint8_t median = 0;
    SIMD_NO_UNROLL for (uint8_t bit = 128; bit > 0; bit /= 2) {
        size_t above = count_at_least(exponents, count, median | bit);
        if (above > half) {
            median |= bit;
            reached = above;
        }
    }
    // Values are on average half as large again as the power of two below them.
    float typical = 1.5F * float_of(median << MANTISSA_BITS);
    return reached > UNRELIABLE_TERMS ? (float)(reached - UNRELIABLE_TERMS) * typical : 0;
}

// ---- The errors ----

// It is a power of two, so that whole numbers stay exact.
static float scale_for(int32_t largest) {
    int32_t exponent = MAX(largest, bits_of(SMALLEST_RANGE)) >> MANTISSA_BITS;
    return float_of((exponent - CODE_EXPONENT) << MANTISSA_BITS);
}

// Leaves each block's largest magnitude within `limit` in its tail's sum, which must not be less
// beforehand. Gives the sum of the blocks' squared scales, in units of `unit`.
static float measure_blocks(const Row *row, int32_t limit, float unit) {
    float squares = 0;
    SIMD_NO_UNROLL for (size_t block = 0; block < row->layout.blocks; block++) {
        int32_t *largest = &tail_of(row, block)->sum;
        if (*largest > limit) {
            *largest = largest_magnitude(block_values(row, block), row->layout.block_size, limit);
        }
        float share = *largest ? scale_for(*largest) / unit : 0;
        squares += share * share;
    }
    return squares;
}

// The magnitude, as bits, above which a value is an outlier.
static int32_t choose_limit(const Row *row, float allowed_error) {
    // The scale at which one block would use up the whole tolerance. An error is uniform over a
    // scale, and the weights' root mean square is a quarter more than their mean magnitude.
    float spread = DEVIATIONS * 1.25F * sqrtf((float)row->layout.block_size / 12);
    float widest = allowed_error / spread;
    // Past a scale of 1, whole numbers would be rounded.
    float scale = float_of(bits_of(MIN(widest, 1)) >> MANTISSA_BITS << MANTISSA_BITS);
    for (size_t block = 0; block < row->layout.blocks; block++) {
        tail_of(row, block)->sum = INT32_MAX;
    }
    for (;; scale /= 2) {
        int32_t limit = scale < scale_for(0) ? 0 : bits_of(scale * (2 << CODE_EXPONENT)) - 1;
        if (measure_blocks(row, limit, widest) <= 1) {
            return limit;
        }
    }
}

// ---- Rounding ----

static void list_outliers(const Row *row, size_t block, int32_t limit) {
    NBitsOutliers *outliers = nbits_outliers(&row->layout, row->rounded);
    const float *values = block_values(row, block);
    SIMD_NO_UNROLL for (size_t k = 0; k < row->layout.block_size; k++) {
        if ((bits_of(values[k]) & INT32_MAX) > limit &&
            outliers->count++ < nbits_most_outliers(&row->layout)) {
            outliers->depths[outliers->count - 1] =
                (uint32_t)((block * row->layout.block_size) + k);
        }
    }
}

// Outliers become zeros. Gives the sum of the other values' errors.
static SIMD_NOINLINE float round_block(const Row *row, size_t block, int32_t limit) {
    const float *values = block_values(row, block);
    uint8_t *rounded = rounded_block(row, block);
    RoundedTail *tail = tail_of(row, block);
    float scale = scale_for(tail->sum);
    f32x4 factor = f32x4_splat(1 / scale);
    Rounding rounding = rounding_to((ByteOutput){0});
    i16x8 ones = i16x8_constant(1);
    i32x4 limits = i32x4_splat(limit);
    i32x4 any_outlier = {0};
    i32x4 sums = {0};
    f32x4 errors = {0};
    SIMD_NO_UNROLL for (; rounded != (uint8_t *)tail; rounded += sizeof(i16x8)) {
        f32x4 kept[2];
        SIMD_UNROLL for (size_t half = 0; half < 2; half++, values += 4) {
            i32x4 is_outlier = load_magnitudes(values) > limits;
            any_outlier |= is_outlier;
            kept[half] = (f32x4)((i32x4)f32x4_load(values) & ~is_outlier) * factor;
            errors += f32x4_nearest(kept[half]) - kept[half];
        }
        i16x8 codes = round_to_16_bits(&rounding, kept[0], kept[1]);
        sums += i32x4_dot_i16x8(codes, ones);
        u8x16_store(rounded, (u8x16)codes);
    }
    *tail = (RoundedTail){scale, i32x4_sum_lanes(sums)};
    if (i32x4_any(any_outlier)) {
        list_outliers(row, block, limit);
    }
    return f32x4_sum_lanes(errors) * scale;
}

// Gives the place of the next block. nbits_bytes.c says why the values change their order.
static uint8_t *round_block_to_bytes(const NBitsLayout *layout, const float *values,
                                     uint8_t *rounded) {
    Rounding rounding = rounding_to((ByteOutput){0});
    i16x8 ones = i16x8_constant(1);
    size_t size = group_size(layout);
    SIMD_NO_UNROLL for (const float *end = values + layout->block_size; values != end;) {
        float largest = float_of(largest_magnitude(values, size, INT32_MAX));
        largest = largest < SMALLEST_RANGE ? SMALLEST_RANGE : largest;
        float scale = largest <= FLT_MAX ? largest / INT8_MAX : NAN;
        float factor = INT8_MAX / largest;
        i32x4 sums = {0};
        SIMD_NO_UNROLL for (size_t k = 0; k < size; k += STEP_DEPTH, values += STEP_DEPTH) {
            f32x4 low = f32x4_load(values) * factor;
            f32x4 high = f32x4_load(values + 4) * factor;
            i16x8 codes =
                round_to_16_bits(&rounding, __builtin_shufflevector(low, high, 0, 4, 1, 5),
                                 __builtin_shufflevector(low, high, 2, 6, 3, 7));
            sums += i32x4_dot_i16x8(codes, ones);
            u8x16_store_partial(rounded + k, (u8x16)i8x16_narrow(codes, codes), STEP_DEPTH);
        }
        GroupTail tail = {scale, (float)i32x4_sum_lanes(sums)};
        memcpy(rounded + size, &tail, sizeof tail);
        rounded += size + sizeof tail;
    }
    return rounded;
}

void nbits_round_row(const NBitsLayout *layout, bool to_bytes, const float *values, size_t depth,
                     uint8_t *rounded) {
    Row row;
    row.layout = *layout;
    row.values = values;
    row.whole_blocks = depth / layout->block_size;
    row.rounded = rounded;
    size_t rest = depth % layout->block_size;
    if (rest) {
        memset(row.last_block, 0, sizeof row.last_block);
        memcpy(row.last_block, values + depth - rest, rest * sizeof(float));
    }
    nbits_outliers(layout, rounded)->count = 0;
    if (SIMD_RELAXED_DOT && to_bytes) {
        for (size_t block = 0; block < layout->blocks; block++) {
            rounded = round_block_to_bytes(layout, block_values(&row, block), rounded);
        }
        return;
    }
    float allowed_error = TOLERANCE * reliable_terms(&row);
    int32_t limit = choose_limit(&row, allowed_error);
    float drift = 0;
    for (size_t block = 0; block < layout->blocks; block++) {
        drift += round_block(&row, block, limit);
    }
    // Equal values all round the same way, and against weights of one sign that adds up.
    if (fabsf(drift) > allowed_error) {
        nbits_outliers(layout, row.rounded)->count = UINT32_MAX;
    }
}
