#include "ops/product/batched_product.h"

#include "base/memory.h"
#include "kernels/movement/move.h"
#include "ops/core/work.h"
#include "ops/product/blocks.h"

enum {
    // Up to this many rows of A, packing B costs more than it saves.
    FEW_ROWS = 6,
    // Up to this many columns, dot products beat a panel that is mostly empty.
    FEW_COLUMNS = 2,
    SHORTEST_DOT_PRODUCT = 32,
};

DType gemm_type_for(DType type) {
    if (dtype_in(type, T_INTEGER)) {
        return WEFT_INT64;
    }
    return type == WEFT_FLOAT64 ? type : WEFT_FLOAT32;
}

static size_t total_depth(const Gemm *gemm) {
    return gemm->tap_offsets ? gemm->taps * gemm->depth : gemm->depth;
}

static size_t batch_count(const Gemm *gemm) {
    size_t count = 1;
    for (int i = 0; i < gemm->batch_rank; i++) {
        count *= gemm->batch[i].count;
    }
    return count;
}

// Matrices that share B and follow one another are rows of one product.
static void merge_batch_into_rows(Gemm *gemm) {
    for (; gemm->batch_rank > 0; gemm->batch_rank--) {
        const GemmBatchAxis *axis = &gemm->batch[gemm->batch_rank - 1];
        if (axis->count == 1) {
            continue;
        }
        if (axis->b || axis->bias || gemm->row_offsets) {
            return;
        }
        if (gemm->rows == 1) {
            gemm->a_row_stride = axis->a;
            gemm->c_stride = axis->c;
        }
        if (axis->a != gemm->rows * gemm->a_row_stride || axis->c != gemm->rows * gemm->c_stride) {
            return;
        }
        gemm->rows *= axis->count;
    }
}

static GemmMethod choose_method(const Gemm *gemm) {
    if (gemm->type != WEFT_FLOAT32) {
        return GEMM_PLAIN_LOOPS;
    }
    bool is_long = gemm->depth >= SHORTEST_DOT_PRODUCT;
    bool is_narrow = gemm->columns <= FEW_COLUMNS && is_long;
    if (gemm->b_is_packed) {
        return is_narrow && gemm->rows > FEW_ROWS ? GEMM_GATHER_COLUMNS : GEMM_PACKED;
    }
    if (gemm->b_depth_stride == 1 && (is_narrow || (is_long && gemm->rows <= FEW_ROWS / 2))) {
        return GEMM_DOT_PRODUCTS;
    }
    if (is_narrow) {
        return GEMM_GATHER_COLUMNS;
    }
    bool is_row_major = gemm->b_column_stride == 1 && gemm->b_depth_stride > 0;
    bool has_whole_panels = gemm->columns % F32_PANEL_WIDTH == 0;
    return is_row_major && has_whole_panels && gemm->rows <= FEW_ROWS ? GEMM_ROWS_OF_B
                                                                      : GEMM_PACK_BLOCKS;
}

static size_t task_count(const Gemm *gemm) {
    return batch_count(gemm) * divide_up(gemm->rows, gemm->row_block) *
           divide_up(gemm->columns, gemm->column_block);
}

static uint64_t task_cost(const Gemm *gemm) {
    // A lone row is bound by memory, and takes as long as several.
    return (uint64_t)MAX(gemm->row_block, 4) * gemm->column_block * MAX(total_depth(gemm), 1);
}

static bool copies_a(const Gemm *gemm) {
    return gemm->a_depth_stride != 1 && gemm->depth > 1 && gemm->type == WEFT_FLOAT32;
}

static Status reserve_buffers(Call *call, Gemm *gemm) {
    // Whole cache lines, so that workers share none.
    uint64_t depth = round_up(total_depth(gemm), MEMORY_ALIGNMENT / sizeof(float));
    size_t panel_columns = MIN(gemm->column_block, round_up(gemm->columns, F32_PANEL_WIDTH));
    size_t vectors[] = {
        copies_a(gemm) ? gemm->row_block : 0,
        gemm->method == GEMM_PACK_BLOCKS ? panel_columns : 0,
        gemm->b_is_half ? panel_columns : 0,
    };
    if (gemm->method == GEMM_GATHER_COLUMNS) {
        vectors[1] = gemm->columns;
    }
    uint64_t total = 0;
    for (size_t i = 0; i < COUNT_OF(vectors); i++) {
        gemm->buffer_counts[i] = (size_t)(vectors[i] * depth);
        total += vectors[i] * depth;
    }
    return reserve_scratch(call, size_product(total, (uint64_t)thread_count()), sizeof(float),
                           &gemm->scratch);
}

Status gemm_plan(Call *call, Gemm *gemm) {
    merge_batch_into_rows(gemm);
    gemm->row_block = 1;
    gemm->column_block = 1;
    if (task_count(gemm) == 0) {
        return OK;
    }
    call->flops += 2.0 * (double)task_count(gemm) * (double)total_depth(gemm);
    gemm->method = choose_method(gemm);
    BlockSize block =
        choose_blocks(&(ProductSize){.kind = PRODUCT_F32,
                                     .matrices = batch_count(gemm),
                                     .rows = gemm->rows,
                                     .columns = gemm->columns,
                                     .depth = total_depth(gemm),
                                     .column_bytes = total_depth(gemm) * sizeof(float)});
    gemm->row_block = block.rows;
    gemm->column_block = block.columns;
    return reserve_buffers(call, gemm);
}

typedef struct {
    const Gemm *gemm;
    const GemmOperands *operands;
    float *buffers;
} Job;

// One task's part of one matrix. The offsets are those of the whole matrix.
typedef struct {
    size_t row;
    size_t rows;
    size_t column;
    size_t columns;
    GemmBatchAxis offsets;
} Block;

static Block locate_block(const Gemm *gemm, size_t index) {
    size_t column_blocks = divide_up(gemm->columns, gemm->column_block);
    size_t row_blocks = divide_up(gemm->rows, gemm->row_block);
    Block block = {
        .row = index / column_blocks % row_blocks * gemm->row_block,
        .column = index % column_blocks * gemm->column_block,
    };
    block.rows = MIN(gemm->row_block, gemm->rows - block.row);
    block.columns = MIN(gemm->column_block, gemm->columns - block.column);
    index /= column_blocks * row_blocks;
    for (int i = gemm->batch_rank - 1; i >= 0; i--) {
        const GemmBatchAxis *axis = &gemm->batch[i];
        size_t position = index % axis->count;
        index /= axis->count;
        block.offsets.a += position * axis->a;
        block.offsets.b += position * axis->b;
        block.offsets.c += position * axis->c;
        block.offsets.bias += position * axis->bias;
    }
    return block;
}

static void multiply_plainly(const Job *job, const Block *block) {
    typedef union {
        double real;
        uint64_t integer;
    } Wide;
    const Gemm *gemm = job->gemm;
    const Wide *a = job->operands->a;
    const Wide *b = job->operands->b;
    Wide *c = job->operands->c;
    for (size_t row = block->row; row < block->row + block->rows; row++) {
        for (size_t column = block->column; column < block->column + block->columns; column++) {
            size_t a_start = block->offsets.a + (row * gemm->a_row_stride);
            size_t b_start = block->offsets.b + (column * gemm->b_column_stride);
            Wide sum = {0};
            for (size_t k = 0; k < gemm->depth; k++) {
                Wide left = a[a_start + (k * gemm->a_depth_stride)];
                Wide right = b[b_start + (k * gemm->b_depth_stride)];
                if (gemm->type == WEFT_FLOAT64) {
                    sum.real += left.real * right.real;
                } else {
                    sum.integer += left.integer * right.integer;
                }
            }
            if (gemm->type == WEFT_FLOAT64) {
                sum.real *= job->operands->scale;
            } else {
                sum.integer *= (uint64_t)(int64_t)job->operands->scale;
            }
            c[block->offsets.c + (row * gemm->c_stride) + column] = sum;
        }
    }
}

// Makes `count` strided vectors of `length` values contiguous.
static void gather_vectors(float *target, const float *source, size_t count, size_t vector_stride,
                           size_t length, size_t value_stride) {
    ptrdiff_t size = sizeof(float);
    if (vector_stride == 1) {
        transpose_runs((char *)target, (ptrdiff_t)length * size, (const char *)source,
                       (ptrdiff_t)value_stride * size, count, length, sizeof(float));
        return;
    }
    for (size_t i = 0; i < count; i++) {
        copy_runs((char *)(target + (i * length)), size,
                  (const char *)(source + (i * vector_stride)), (ptrdiff_t)value_stride * size,
                  length, sizeof(float));
    }
}

static void multiply_by_b(const Job *job, const Block *block, F32Gemm *product, float *buffer) {
    const Gemm *gemm = job->gemm;
    size_t depth = total_depth(gemm);
    bool is_packed = gemm->b_is_packed;
    PackedWeights stored = {job->operands->b, gemm->b_is_half ? WEFT_FLOAT16 : WEFT_FLOAT32};
    const float *b = widened_weights(
        &stored, block->offsets.b + (block->column * (is_packed ? depth : gemm->b_column_stride)),
        is_packed ? f32_packed_count(depth, block->columns) : depth * block->columns,
        buffer + gemm->buffer_counts[1]);
    // Columns are gathered from a pack only if it has one panel, which is a row-major matrix.
    size_t depth_stride = is_packed ? F32_PANEL_WIDTH : gemm->b_depth_stride;
    size_t column_stride = is_packed ? 1 : gemm->b_column_stride;
    if (gemm->method == GEMM_PACKED) {
        product->b = f32_packed_panels(b, depth);
        f32_gemm(product);
    } else if (gemm->method == GEMM_DOT_PRODUCTS) {
        f32_gemm_transposed(product, b, column_stride);
    } else if (gemm->method == GEMM_GATHER_COLUMNS) {
        gather_vectors(buffer, b, block->columns, column_stride, depth, depth_stride);
        f32_gemm_transposed(product, buffer, depth);
    } else {
        product->b = gemm->method == GEMM_ROWS_OF_B
                         ? (F32Panels){b, depth_stride, F32_PANEL_WIDTH}
                         : f32_pack(buffer, b, depth, block->columns, depth_stride, column_stride);
        f32_gemm(product);
    }
}

static void multiply_block(void *context, size_t index, int worker) {
    const Job *job = context;
    const Gemm *gemm = job->gemm;
    const GemmOperands *operands = job->operands;
    Block block = locate_block(gemm, index);
    if (gemm->method == GEMM_PLAIN_LOOPS) {
        multiply_plainly(job, &block);
        return;
    }
    size_t a_offset = block.offsets.a + (gemm->row_offsets ? 0 : block.row * gemm->a_row_stride);
    size_t c_offset = block.offsets.c + (block.row * gemm->c_stride) + block.column;
    F32Gemm product = {
        .rows = block.rows,
        .columns = block.columns,
        .depth = gemm->depth,
        .a = (const float *)operands->a + a_offset,
        .a_stride = gemm->a_row_stride,
        .row_offsets = gemm->row_offsets ? gemm->row_offsets + block.row : NULL,
        .taps = gemm->taps,
        .tap_offsets = gemm->tap_offsets,
        .c = (float *)operands->c + c_offset,
        .c_stride = gemm->c_stride,
        .scale = operands->scale,
        .divisor = operands->divisor,
        .bias = operands->bias ? operands->bias + block.offsets.bias + block.column : NULL,
        .addend = operands->addend ? operands->addend + c_offset : NULL,
        .addend_stride = gemm->c_stride,
        .activation = operands->activation,
    };
    const size_t *counts = gemm->buffer_counts;
    float *buffer = job->buffers + ((size_t)worker * (counts[0] + counts[1] + counts[2]));
    if (copies_a(gemm)) {
        gather_vectors(buffer, product.a, block.rows, gemm->a_row_stride, gemm->depth,
                       gemm->a_depth_stride);
        product.a = buffer;
        product.a_stride = gemm->depth;
    }
    multiply_by_b(job, &block, &product, buffer + counts[0]);
}

Status gemm_run(const Call *call, const Gemm *gemm, const GemmOperands *operands) {
    Job job = {gemm, operands, scratch_at(call, gemm->scratch)};
    return work_tasks(call, task_count(gemm), task_cost(gemm), multiply_block, &job);
}
