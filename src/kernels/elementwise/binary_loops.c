#include "kernels/elementwise/binary_loops.h"

#include "kernels/simd/simd.h"

enum { VECTOR_BYTES = 16 };

// Each function is one loop over whole vectors. An operand that does not vary along the row is one
// vector of equal lanes with a step of zero, so that one loop serves every broadcast.
typedef void Sweep(const uint8_t *left, size_t left_step, const uint8_t *right, size_t right_step,
                   uint8_t *output, size_t vectors);

// Defines a Sweep from an expression in a and b, of whose result it stores `bytes` bytes.
#define SWEEP(name, type, bytes, expression)                                      \
    static void name(const uint8_t *left, size_t left_step, const uint8_t *right, \
                     size_t right_step, uint8_t *output, size_t vectors) {        \
        SIMD_NO_UNROLL for (; vectors > 0; vectors--) {                           \
            type a = (type)u8x16_load(left);                                      \
            type b = (type)u8x16_load(right);                                     \
            u8x16_store_partial(output, (u8x16)(expression), (bytes));            \
            left += left_step;                                                    \
            right += right_step;                                                  \
            output += (bytes);                                                    \
        }                                                                         \
    }

// These turn a comparison's lanes into booleans in the first bytes.
SIMD_INLINE u8x16 four_booleans(i32x4 mask) {
    u8x16 bytes = (u8x16)((u32x4)mask >> 31);
    return __builtin_shufflevector(bytes, bytes, 0, 4, 8, 12, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
}

SIMD_INLINE u8x16 two_booleans(i64x2 mask) {
    u8x16 bytes = (u8x16)((u64x2)mask >> 63);
    return __builtin_shufflevector(bytes, bytes, 0, 8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
}

static SIMD_NOINLINE f32x4 powers(f32x4 a, f32x4 b) {
    return (f32x4){powf(a[0], b[0]), powf(a[1], b[1]), powf(a[2], b[2]), powf(a[3], b[3])};
}

SWEEP(f32_add, f32x4, 16, a + b)
SWEEP(f32_subtract, f32x4, 16, a - b)
SWEEP(f32_multiply, f32x4, 16, (a * b))
SWEEP(f32_divide, f32x4, 16, a / b)
SWEEP(f32_min, f32x4, 16, f32x4_min(a, b))
SWEEP(f32_max, f32x4, 16, f32x4_max(a, b))
SWEEP(f32_prelu, f32x4, 16, f32x4_select(a < 0.0F, (a * b), a))
SWEEP(f32_power, f32x4, 16, powers(a, b))
SWEEP(f32_equal, f32x4, 4, four_booleans(a == b))
SWEEP(f32_less, f32x4, 4, four_booleans(a < b))
SWEEP(f32_less_or_equal, f32x4, 4, four_booleans(a <= b))

SWEEP(i32_add, u32x4, 16, a + b)
SWEEP(i32_subtract, u32x4, 16, a - b)
SWEEP(i32_multiply, u32x4, 16, (a * b))
SWEEP(i32_min, i32x4, 16, i32x4_min(a, b))
SWEEP(i32_max, i32x4, 16, i32x4_max(a, b))
SWEEP(i32_equal, i32x4, 4, four_booleans(a == b))
SWEEP(i32_less, i32x4, 4, four_booleans(a < b))
SWEEP(i32_less_or_equal, i32x4, 4, four_booleans(a <= b))

// Positions and attention masks are computed in int64.
SWEEP(i64_add, u64x2, 16, a + b)
SWEEP(i64_subtract, u64x2, 16, a - b)
SWEEP(i64_multiply, u64x2, 16, (a * b))
SWEEP(i64_equal, i64x2, 2, two_booleans((i64x2)(a == b)))
SWEEP(i64_less, i64x2, 2, two_booleans((i64x2)(a < b)))
SWEEP(i64_less_or_equal, i64x2, 2, two_booleans((i64x2)(a <= b)))

SWEEP(bits_and, u8x16, 16, (a & b))
SWEEP(bits_or, u8x16, 16, a | b)
SWEEP(bits_xor, u8x16, 16, a ^ b)

// The columns are float32, int32, int64 and any other type. "Greater" is "less" turned round.
static Sweep *const sweeps[BINARY_KIND_COUNT][4] = {
    [BINARY_ADD] = {f32_add, i32_add, i64_add},
    [BINARY_SUBTRACT] = {f32_subtract, i32_subtract, i64_subtract},
    [BINARY_MULTIPLY] = {f32_multiply, i32_multiply, i64_multiply},
    [BINARY_DIVIDE] = {f32_divide},
    [BINARY_MIN] = {f32_min, i32_min},
    [BINARY_MAX] = {f32_max, i32_max},
    [BINARY_PRELU] = {f32_prelu},
    [BINARY_POWER] = {f32_power},
    [BINARY_AND] = {bits_and, bits_and, bits_and, bits_and},
    [BINARY_OR] = {bits_or, bits_or, bits_or, bits_or},
    [BINARY_XOR] = {bits_xor, bits_xor, bits_xor, bits_xor},
    [BINARY_EQUAL] = {f32_equal, i32_equal, i64_equal},
    [BINARY_LESS] = {f32_less, i32_less, i64_less},
    [BINARY_LESS_OR_EQUAL] = {f32_less_or_equal, i32_less_or_equal, i64_less_or_equal},
    [BINARY_GREATER] = {f32_less, i32_less, i64_less},
    [BINARY_GREATER_OR_EQUAL] = {f32_less_or_equal, i32_less_or_equal, i64_less_or_equal},
};

static Sweep *find_sweep(BinaryKind kind, DType type) {
    switch (type) {
    case WEFT_FLOAT32:
        return sweeps[kind][0];
    case WEFT_INT32:
        return sweeps[kind][1];
    case WEFT_INT64:
        return sweeps[kind][2];
    default:
        return sweeps[kind][3];
    }
}

bool binary_has_kernel(BinaryKind kind, DType type) {
    return find_sweep(kind, type) != NULL;
}

// A memcpy of a variable size would be a call into the engine.
SIMD_INLINE void copy_element(void *target, const void *source, size_t size) {
    if (size == 4) {
        memcpy(target, source, 4);
    } else if (size == 8) {
        memcpy(target, source, 8);
    } else if (size == 1) {
        memcpy(target, source, 1);
    } else if (size == 2) {
        memcpy(target, source, 2);
    } else {
        memcpy(target, source, size);
    }
}

SIMD_INLINE void spread(BlockOperand operand, size_t size, uint8_t *target, size_t rows,
                        size_t columns) {
    size_t step = operand.by_column ? size : 0;
    SIMD_NO_UNROLL for (size_t row = 0; row < rows; row++) {
        const uint8_t *source = block_operand_row(operand, row, columns, size);
        SIMD_NO_UNROLL for (size_t i = 0; i < columns; i++, source += step, target += size) {
            copy_element(target, source, size);
        }
    }
}

SIMD_NOINLINE void spread_operand(BlockOperand operand, size_t size, void *output, size_t rows,
                                  size_t columns) {
    if (size == 4) {
        spread(operand, 4, output, rows, columns);
    } else {
        spread(operand, size, output, rows, columns);
    }
}

SIMD_INLINE u8x16 splat_element(const void *element, size_t size) {
    switch (size) {
    case 4:
        return (u8x16)u32x4_splat(u32x4_load_partial(element, 1)[0]);
    case 8: {
        u32x4 halves = u32x4_load_partial(element, 2);
        return (u8x16)__builtin_shufflevector(halves, halves, 0, 1, 0, 1);
    }
    case 2:
        return (u8x16)u16x8_splat(*(const uint16_t *)element);
    default:
        return u8x16_splat(*(const uint8_t *)element);
    }
}

typedef struct {
    Sweep *sweep;
    size_t size;
    size_t result_size;
} Function;

// For rows of one vector or more.
static SIMD_NOINLINE void sweep_rows(const Function *function, const BlockOperand operands[2],
                                     uint8_t *output, size_t rows, size_t columns) {
    size_t size = function->size;
    size_t vectors = columns * size / VECTOR_BYTES;
    size_t last = columns * size - VECTOR_BYTES;
    bool has_rest = last % VECTOR_BYTES != 0;
    bool holds = has_rest && function->result_size == size;
    u8x16 splats[2];
    const uint8_t *row[2];
    size_t strides[2];
    size_t steps[2];
    SIMD_UNROLL for (int i = 0; i < 2; i++) {
        row[i] = operands[i].data;
        strides[i] = operands[i].by_row ? block_operand_count(operands[i], 1, columns) * size : 0;
        steps[i] = operands[i].by_column ? VECTOR_BYTES : 0;
    }
    SIMD_NO_UNROLL for (; rows > 0; rows--, output += columns * function->result_size) {
        const uint8_t *starts[2];
        SIMD_UNROLL for (int i = 0; i < 2; i++) {
            starts[i] = row[i];
            row[i] += strides[i];
            if (!steps[i]) {
                splats[i] = splat_element(starts[i], size);
                starts[i] = (const uint8_t *)&splats[i];
            }
        }
        // The last vector overlaps the one before it. In place, that would overwrite its operands,
        // so it is computed first and held back.
        uint8_t held[VECTOR_BYTES];
        if (has_rest) {
            function->sweep(starts[0] + (steps[0] ? last : 0), 0, starts[1] + (steps[1] ? last : 0),
                            0, holds ? held : output + last / size, 1);
        }
        function->sweep(starts[0], steps[0], starts[1], steps[1], output, vectors);
        if (holds) {
            memcpy(output + last, held, VECTOR_BYTES);
        }
    }
}

static bool is_flat(BlockOperand operand) {
    return operand.by_row == operand.by_column;
}

// For operands that are each dense or a single value.
static SIMD_NOINLINE void sweep_flat(const Function *function, const BlockOperand operands[2],
                                     uint8_t *output, size_t count) {
    if (count * function->size >= VECTOR_BYTES) {
        sweep_rows(function, operands, output, 1, count);
        return;
    }
    u8x16 padded[2] = {{0}, {0}};
    spread_operand(operands[0], function->size, &padded[0], 1, count);
    spread_operand(operands[1], function->size, &padded[1], 1, count);
    uint8_t *results = (uint8_t *)&padded[0];
    function->sweep(results, 0, (const uint8_t *)&padded[1], 0, results, 1);
    spread_operand((BlockOperand){results, true, true}, function->result_size, output, 1, count);
}

enum { SHORT_ROW_BYTES = 32, SHORT_SHARED_ROW_BYTES = 128, SPREAD_BYTES = 512 };

// Rows that would not pay for a sweep each are swept in groups, with broadcast operands spread out
// to match. An operand that every row shares is spread only once, so longer rows gain from that.
static void sweep_short_rows(const Function *function, const BlockOperand operands[2],
                             uint8_t *output, size_t rows, size_t columns) {
    size_t size = function->size;
    size_t group = SPREAD_BYTES / (columns * size);
    u8x16 spread[2][SPREAD_BYTES / VECTOR_BYTES];
    for (size_t row = 0; row < rows; row += group) {
        size_t height = MIN(rows - row, group);
        BlockOperand parts[2];
        SIMD_NO_UNROLL for (int i = 0; i < 2; i++) {
            parts[i] = operands[i];
            parts[i].data = block_operand_row(operands[i], row, columns, size);
            if (is_flat(parts[i])) {
                continue;
            }
            if (row == 0 || parts[i].by_row) {
                spread_operand(parts[i], size, spread[i], height, columns);
            }
            parts[i] = (BlockOperand){spread[i], true, true};
        }
        sweep_flat(function, parts, output + row * columns * function->result_size,
                   height * columns);
    }
}

void binary_block(BinaryKind kind, DType type, const BlockOperand operands[2], void *output,
                  size_t rows, size_t columns) {
    size_t size = dtype_size(type);
    Function function = {find_sweep(kind, type), size, binary_compares(kind) ? 1 : size};
    bool is_turned = kind >= BINARY_GREATER;
    BlockOperand ordered[2] = {operands[is_turned], operands[!is_turned]};
    bool has_row_values = (ordered[0].by_row && !ordered[0].by_column) ||
                          (ordered[1].by_row && !ordered[1].by_column);
    bool shares_row = !has_row_values && rows * columns * size >= (size_t)8 * SPREAD_BYTES;
    if (is_flat(ordered[0]) && is_flat(ordered[1])) {
        sweep_flat(&function, ordered, output, rows * columns);
    } else if (columns * size >= (shares_row ? SHORT_SHARED_ROW_BYTES : SHORT_ROW_BYTES)) {
        sweep_rows(&function, ordered, output, rows, columns);
    } else if (columns > 0) {
        sweep_short_rows(&function, ordered, output, rows, columns);
    }
}

// Selects whole vectors of 4-byte elements, and gives the number of elements done.
static size_t select_words(const uint8_t *const starts[3], const size_t steps[3], uint8_t *output,
                           size_t count) {
    u8x16 splats[] = {splat_element(starts[0], 1), splat_element(starts[1], 4),
                      splat_element(starts[2], 4)};
    const uint8_t *flags = steps[0] ? starts[0] : (const uint8_t *)&splats[0];
    const uint8_t *if_set = steps[1] ? starts[1] : (const uint8_t *)&splats[1];
    const uint8_t *if_clear = steps[2] ? starts[2] : (const uint8_t *)&splats[2];
    size_t strides[] = {steps[0] * 4, steps[1] * 4, steps[2] * 4};
    SIMD_NO_UNROLL for (size_t left = count / 4; left > 0; left--, output += VECTOR_BYTES) {
        i32x4 is_clear = i16x8_widen_low(u8x16_widen_low(u8x16_load_partial(flags, 4))) == 0;
        f32x4 chosen =
            f32x4_select(is_clear, (f32x4)u8x16_load(if_clear), (f32x4)u8x16_load(if_set));
        u8x16_store(output, (u8x16)chosen);
        flags += strides[0];
        if_set += strides[1];
        if_clear += strides[2];
    }
    return count / 4 * 4;
}

void select_block(size_t size, const BlockOperand operands[3], void *output, size_t rows,
                  size_t columns) {
    uint8_t *target = output;
    for (size_t row = 0; row < rows; row++, target += columns * size) {
        const uint8_t *starts[3];
        size_t steps[3];
        for (int i = 0; i < 3; i++) {
            size_t width = i == 0 ? 1 : size;
            starts[i] = block_operand_row(operands[i], row, columns, width);
            steps[i] = operands[i].by_column ? width : 0;
        }
        size_t done = size == 4 && columns >= 4 ? select_words(starts, steps, target, columns) : 0;
        SIMD_NO_UNROLL for (size_t i = done; i < columns; i++) {
            const uint8_t *chosen =
                starts[0][i * steps[0]] ? starts[1] + i * steps[1] : starts[2] + i * steps[2];
            if (chosen != target + i * size) {
                copy_element(target + i * size, chosen, size);
            }
        }
    }
}
