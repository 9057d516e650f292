#include "ops/shared/block_product.h"

#include <inttypes.h>
#include <string.h>

#include "kernels/cast.h"
#include "kernels/gemm.h"
#include "threads/pool.h"

enum {
    // The rows that meet one panel after another stay in the second-level cache.
    BLOCK_BYTES = 256 << 10,
    // A panel is widened once for each block of rows, so a block has at least this many.
    FEWEST_BLOCK_ROWS = 8 * NBITS_TILE_ROWS,
    // Whole cache lines of the output.
    COLUMN_STEP = 16,
    TASKS_PER_THREAD = 4,
    // Up to this many rows, decoded columns are not worth packing.
    MOST_UNPACKED_ROWS = 3,
};

Status read_matrix_size(Node *node, BlockWeights *weights) {
    TRY(node_require(node, "K"));
    TRY(node_require(node, "N"));
    int64_t depth = node_int(node, "K", 0);
    int64_t columns = node_int(node, "N", 0);
    REQUIRE(depth >= 0 && depth <= MAX_ELEMENTS / 8 && columns >= 0 && columns <= MAX_ELEMENTS,
            "K and N cannot be %" PRId64 " and %" PRId64, depth, columns);
    *weights = (BlockWeights){.depth = (size_t)depth, .columns = (size_t)columns};
    return OK;
}

void choose_nbits_layout(BlockWeights *weights, size_t bits, size_t period, bool has_zeros) {
    size_t size = NBITS_LARGEST_BLOCK;
    while (period % size != 0) {
        size /= 2;
    }
    weights->layout = (NBitsLayout){(uint32_t)bits, (uint32_t)size,
                                    (uint32_t)divide_up(weights->depth, size), has_zeros};
}

uint64_t nbits_pack_size(const BlockWeights *weights) {
    return size_product(divide_up(weights->columns, NBITS_PANEL_WIDTH),
                        (uint64_t)weights->layout.blocks * nbits_block_bytes(&weights->layout));
}

void infer_block_product(Node *node, int64_t columns) {
    Shape shape = input_fact(node, 0)->shape;
    infer_same_type(node);
    if (shape.rank >= 1 && columns >= 0 && columns <= MAX_ELEMENTS) {
        shape.dims[shape.rank - 1] = columns;
        infer_shape(node, 0, &shape);
    }
}

static Status plan_tasks(Call *call, BlockPlan *plan) {
    const BlockWeights *weights = &plan->weights;
    uint64_t worker_size = (uint64_t)weights->depth * 2 * F32_PANEL_WIDTH * sizeof(float);
    size_t row_blocks = 1;
    if (weights->layout.bits) {
        size_t row_bytes = nbits_row_bytes(&weights->layout);
        TRY(reserve_scratch(call, plan->rows, row_bytes, &plan->rounded));
        worker_size = nbits_scratch_bytes(&weights->layout);
        row_blocks += plan->rows / MAX(BLOCK_BYTES / MAX(row_bytes, 1), FEWEST_BLOCK_ROWS);
    }
    size_t tasks = thread_count() > 1 ? (size_t)thread_count() * TASKS_PER_THREAD : 1;
    size_t column_parts = divide_up(tasks, row_blocks);
    plan->block_rows = round_up(divide_up(MAX(plan->rows, 1), row_blocks), NBITS_TILE_ROWS);
    plan->task_columns = round_up(divide_up(MAX(weights->columns, 1), column_parts), COLUMN_STEP);
    uint64_t lines = (worker_size / MEMORY_ALIGNMENT) + 1;
    plan->worker_size = (size_t)lines * MEMORY_ALIGNMENT;
    return reserve_scratch(call, lines * (uint64_t)thread_count(), MEMORY_ALIGNMENT,
                           &plan->workers);
}

Status plan_block_product(Call *call, const BlockWeights *weights, int bias_index,
                          BlockPlan *plan) {
    Shape shape = call->in[0]->shape;
    REQUIRE(shape.rank >= 1 && shape.dims[shape.rank - 1] == (int64_t)weights->depth,
            "the input has shape %s, but the weights take rows of %zu", shape_text(&shape).text,
            weights->depth);
    *plan = (BlockPlan){.weights = *weights, .rows = shape_span(&shape, 0, shape.rank - 1)};
    if (bias_index) {
        TRY(check_type(call, bias_index, T_SCALE));
        TRY(check_count(call, bias_index, weights->columns));
        TRY(plan_input(call, bias_index, WEFT_FLOAT32, false, &plan->bias));
    }
    shape.dims[shape.rank - 1] = (int64_t)weights->columns;
    plan->result = (ResultAdapter){.shape = shape, .type = WEFT_FLOAT32};
    TRY(plan_input(call, 0, WEFT_FLOAT32, false, &plan->input));
    TRY(plan_result(call, &plan->result));
    call->flops = 2.0 * (double)shape_count(&shape) * (double)weights->depth;
    return plan_tasks(call, plan);
}

typedef struct {
    const Call *call;
    const BlockPlan *plan;
    const uint8_t *pack;
    ColumnDecoder *decode;
    const float *input;
    const float *bias;
    float *output;
    size_t column_parts;
} Product;

static void *worker_scratch(const Product *product, int worker) {
    const BlockPlan *plan = product->plan;
    return scratch_at(product->call, plan->workers + ((size_t)worker * plan->worker_size));
}

static uint8_t *rounded_row(const Product *product, size_t row) {
    const BlockPlan *plan = product->plan;
    return scratch_at(product->call,
                      plan->rounded + (row * nbits_row_bytes(&plan->weights.layout)));
}

static void round_rows(void *job, size_t begin, size_t end, int worker) {
    (void)worker;
    const Product *product = job;
    const BlockWeights *weights = &product->plan->weights;
    for (size_t row = begin; row < end; row++) {
        nbits_round_row(&weights->layout, product->plan->byte_dot != RELAXED_DOT_ABSENT,
                        product->input + (row * weights->depth), weights->depth,
                        rounded_row(product, row));
    }
}

static void multiply_codes(void *job, size_t index, int worker) {
    const Product *product = job;
    const BlockPlan *plan = product->plan;
    size_t row = index / product->column_parts * plan->block_rows;
    size_t column = index % product->column_parts * plan->task_columns;
    nbits_gemm(&(NBitsGemm){.layout = plan->weights.layout,
                            .byte_dot = plan->byte_dot,
                            .rows = MIN(plan->rows - row, plan->block_rows),
                            .first_column = column,
                            .columns = MIN(plan->weights.columns - column, plan->task_columns),
                            .rounded = rounded_row(product, row),
                            .pack = product->pack,
                            .bias = product->bias,
                            .c = product->output + (row * plan->weights.columns),
                            .c_stride = plan->weights.columns,
                            .scratch = worker_scratch(product, worker)});
}

static void multiply_decoded(void *job, size_t index, int worker) {
    const Product *product = job;
    const BlockWeights *weights = &product->plan->weights;
    size_t first = index * F32_PANEL_WIDTH;
    float *decoded = worker_scratch(product, worker);
    F32Gemm gemm = {.rows = product->plan->rows,
                    .columns = MIN(weights->columns - first, F32_PANEL_WIDTH),
                    .depth = weights->depth,
                    .a = product->input,
                    .a_stride = weights->depth,
                    .c = product->output + first,
                    .c_stride = weights->columns,
                    .scale = 1,
                    .bias = product->bias ? product->bias + first : NULL};
    for (size_t column = 0; column < gemm.columns; column++) {
        product->decode(product->call, first + column, decoded + (column * gemm.depth));
    }
    if (gemm.rows <= MOST_UNPACKED_ROWS) {
        f32_gemm_transposed(&gemm, decoded, gemm.depth);
        return;
    }
    gemm.b = f32_pack(decoded + (F32_PANEL_WIDTH * gemm.depth), decoded, gemm.depth, gemm.columns,
                      1, gemm.depth);
    f32_gemm(&gemm);
}

void run_block_product(const Call *call, const BlockPlan *plan, const uint8_t *pack,
                       ColumnDecoder *decode) {
    const BlockWeights *weights = &plan->weights;
    Product product = {.call = call,
                       .plan = plan,
                       .pack = pack,
                       .decode = decode,
                       .input = adapt_input(call, &plan->input),
                       .bias = plan->bias.index ? adapt_input(call, &plan->bias) : NULL,
                       .output = begin_result(call, &plan->result).output,
                       .column_parts = divide_up(weights->columns, plan->task_columns)};
    // Reading a weight costs about as much as two rows' use of it, and decoding one as twenty.
    if (weights->layout.bits) {
        parallel_ranges(plan->rows, (uint64_t)weights->depth * 8, round_rows, &product);
        parallel_for(divide_up(plan->rows, plan->block_rows) * product.column_parts,
                     (uint64_t)(MIN(plan->rows, plan->block_rows) + 2) * plan->task_columns *
                         weights->depth,
                     multiply_codes, &product);
    } else {
        parallel_for(divide_up(weights->columns, F32_PANEL_WIDTH),
                     (uint64_t)(plan->rows + 20) * F32_PANEL_WIDTH * weights->depth,
                     multiply_decoded, &product);
    }
    finish_result(call, &plan->result);
}

static Status column_shape(const Shape *indices, int64_t depth, Shape *shape) {
    TRY(check_rank_limit(indices->rank + 1));
    *shape = *indices;
    shape->dims[shape->rank++] = depth;
    return OK;
}

void infer_column_gather(Node *node, int64_t depth, int scales_index) {
    const Shape *indices = &input_fact(node, 0)->shape;
    Shape shape;
    infer_type(node, 0, input_fact(node, scales_index)->type);
    if (indices->rank != UNKNOWN && column_shape(indices, depth, &shape) == OK) {
        infer_shape(node, 0, &shape);
    }
}

Status plan_column_gather(Call *call, const BlockWeights *weights, int scales_index) {
    size_t offset = 0;
    Shape shape;
    TRY(column_shape(&call->in[0]->shape, (int64_t)weights->depth, &shape));
    TRY(reserve_scratch(call, weights->depth, sizeof(float), &offset));
    return set_output(call, 0, call->in[scales_index]->type, &shape);
}

void run_column_gather(const Call *call, const BlockWeights *weights, const uint8_t *pack) {
    const Tensor *output = call->out[0];
    int64_t columns = (int64_t)weights->columns;
    for (size_t i = 0; i < tensor_count(call->in[0]); i++) {
        int64_t index = tensor_int(call->in[0], i);
        if (index >= -columns && index < columns) {
            nbits_dequantize(&weights->layout, pack, (size_t)(index < 0 ? index + columns : index),
                             weights->depth, call->scratch);
        } else {
            memset(call->scratch, 0, weights->depth * sizeof(float));
        }
        cast_elements(WEFT_FLOAT32, call->scratch, output->type,
                      (char *)output->data + (i * weights->depth * dtype_size(output->type)),
                      weights->depth);
    }
}
