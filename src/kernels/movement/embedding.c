// A group of columns stays in registers while every picked row passes by.
#include "kernels/movement/embedding.h"

#include "kernels/simd/simd.h"

enum { GROUP = 16, VECTORS = GROUP / 4, MOST_GROUP_BYTES = GROUP * sizeof(float) };

// Row i adds factors[i] times its values or codes. All the rows' offsets add up to `bias`.
typedef struct {
    const uint8_t *rows[MOST_PICKS];
    float factors[MOST_PICKS];
    size_t count;
    float bias;
} Terms;

SIMD_INLINE u8x16 load_codes(RowCoding coding, const uint8_t *bytes) {
    if (coding == ROW_BYTES) {
        return u8x16_load(bytes);
    }
    uint64_t pairs = 0;
    memcpy(&pairs, bytes, sizeof pairs);
    u8x16 low = (u8x16)(u64x2){pairs, 0};
    u8x16 high = (u8x16)((u16x8)low >> 4);
    return __builtin_shufflevector(low, high, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7,
                                   23) &
           15;
}

SIMD_INLINE void decode(RowCoding coding, const uint8_t *bytes, f32x4 values[VECTORS]) {
    SIMD_UNROLL
    for (size_t v = 0; v < VECTORS; v++) {
        if (coding == ROW_FLOAT32) {
            values[v] = (f32x4)u8x16_load(bytes + v * sizeof(f32x4));
            continue;
        }
        u16x8 wide;
        if (coding == ROW_FLOAT16) {
            wide = (u16x8)u8x16_load(bytes + v / 2 * sizeof wide);
        } else {
            u8x16 codes = load_codes(coding, bytes);
            wide = (u16x8)(v < 2 ? u8x16_widen_low(codes) : u8x16_widen_high(codes));
        }
        i32x4 lanes = v % 2 ? u16x8_widen_high(wide) : u16x8_widen_low(wide);
        values[v] = coding == ROW_FLOAT16 ? f32x4_from_f16_bits(lanes) : f32x4_from_i32x4(lanes);
    }
}

SIMD_INLINE void pool_group(RowCoding coding, bool takes_maximum, const Terms *terms, size_t offset,
                            float *totals) {
    f32x4 pooled[VECTORS];
    SIMD_UNROLL
    for (size_t v = 0; v < VECTORS; v++) {
        pooled[v] = f32x4_load(totals + 4 * v) + terms->bias;
    }
    SIMD_NO_UNROLL
    for (size_t i = 0; i < terms->count; i++) {
        f32x4 values[VECTORS];
        f32x4 factor = f32x4_load_splat(&terms->factors[i]);
        decode(coding, terms->rows[i] + offset, values);
        SIMD_UNROLL
        for (size_t v = 0; v < VECTORS; v++) {
            pooled[v] = takes_maximum ? f32x4_max(pooled[v], values[v] * factor)
                                      : f32x4_madd(values[v], factor, pooled[v]);
        }
    }
    SIMD_UNROLL
    for (size_t v = 0; v < VECTORS; v++) {
        f32x4_store(totals + 4 * v, pooled[v]);
    }
}

typedef void GroupKernel(const Terms *terms, size_t offset, float *totals);

#define GROUP_KERNEL(name, coding, takes_maximum)                        \
    static void name(const Terms *terms, size_t offset, float *totals) { \
        pool_group(coding, takes_maximum, terms, offset, totals);        \
    }

GROUP_KERNEL(add_float32, ROW_FLOAT32, false)
GROUP_KERNEL(add_float16, ROW_FLOAT16, false)
GROUP_KERNEL(add_bytes, ROW_BYTES, false)
GROUP_KERNEL(add_nibbles, ROW_NIBBLES, false)
GROUP_KERNEL(max_float32, ROW_FLOAT32, true)
GROUP_KERNEL(max_float16, ROW_FLOAT16, true)

// The row's scale and offset, in the first two lanes.
static f32x4 load_parameters(const RowTable *table, size_t row) {
    const uint8_t *scale = table->scales + row * table->parameter_stride;
    const uint8_t *offset = table->offsets + row * table->parameter_stride;
    if (table->has_half_parameters) {
        return f32x4_from_f16_bits((i32x4){scale[0] | scale[1] << 8, offset[0] | offset[1] << 8});
    }
    float pair[2];
    memcpy(&pair[0], scale, sizeof(float));
    memcpy(&pair[1], offset, sizeof(float));
    return (f32x4){pair[0], pair[1]};
}

// The last columns are read as a whole group. That runs into the next row, which does no harm, or
// off the end of the table, and those few rows are copied first.
static void pool_tail(const RowTable *table, GroupKernel *kernel, Terms *terms, size_t column,
                      float *totals) {
    uint8_t copies[MOST_PICKS][MOST_GROUP_BYTES];
    float pooled[GROUP] = {0};
    size_t columns = table->width - column;
    size_t offset = (size_t)row_bytes(table->coding, column);
    size_t size = (size_t)row_bytes(table->coding, columns);
    const uint8_t *end = table->values + (table->count - 1) * table->stride + offset + size;
    SIMD_NO_UNROLL
    for (size_t i = 0; i < terms->count; i++) {
        terms->rows[i] += offset;
        if (end - terms->rows[i] < MOST_GROUP_BYTES) {
            memset(copies[i], 0, MOST_GROUP_BYTES);
            terms->rows[i] = memcpy(copies[i], terms->rows[i], size);
        }
    }
    memcpy(pooled, totals + column, columns * sizeof(float));
    kernel(terms, 0, pooled);
    memcpy(totals + column, pooled, columns * sizeof(float));
}

// WebAssembly has no prefetch, but a loop that does nothing except read a byte of each cache line
// has many more misses in flight than one that computes. The fewer instructions it has for a row,
// the more rows the processor can run ahead, so it takes four lines without an inner loop.
void prefetch_rows(const RowTable *table, const uint32_t *rows, size_t count) {
    enum { LINE = 64, LINES = 4, STEP = LINES * LINE, MOST_BYTES = 2 * STEP };
    size_t size = (size_t)row_bytes(table->coding, table->width);
    size_t stride = table->stride;
    SIMD_NO_UNROLL
    for (size_t first = 0; first < size && first < MOST_BYTES; first += STEP) {
        const volatile uint8_t *columns[LINES];
        SIMD_UNROLL
        for (size_t i = 0; i < LINES; i++) {
            columns[i] = table->values + (first + i * LINE < size ? first + i * LINE : size - 1);
        }
        SIMD_NO_UNROLL
        for (const uint32_t *row = rows; row < rows + count; row++) {
            size_t offset = *row * stride;
            SIMD_UNROLL
            for (size_t i = 0; i < LINES; i++) {
                (void)columns[i][offset];
            }
        }
    }
}

void pool_rows(const RowTable *table, const Picks *picks, bool takes_maximum, float *totals) {
    static GroupKernel *const kernels[][ROW_NIBBLES + 1] = {
        {add_float32, add_float16, add_bytes, add_nibbles},
        {max_float32, max_float16},
    };
    if (picks->count == 0) {
        return;
    }
    Terms terms;
    terms.count = picks->count;
    terms.bias = 0;
    SIMD_NO_UNROLL
    for (size_t i = 0; i < picks->count; i++) {
        terms.rows[i] = table->values + picks->rows[i] * table->stride;
        terms.factors[i] = picks->weights[i];
        if (table->coding >= ROW_BYTES) {
            f32x4 parameters = load_parameters(table, picks->rows[i]) * picks->weights[i];
            terms.factors[i] = parameters[0];
            terms.bias += parameters[1];
        }
    }
    GroupKernel *kernel = kernels[takes_maximum][table->coding];
    size_t column = 0;
    for (; table->width - column >= GROUP; column += GROUP) {
        kernel(&terms, (size_t)row_bytes(table->coding, column), totals + column);
    }
    if (column < table->width) {
        pool_tail(table, kernel, &terms, column, totals);
    }
}
