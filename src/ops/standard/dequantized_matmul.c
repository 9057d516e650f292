// internal:DequantizedMatMul(A, codes, scale, zero, bias) multiplies A by the DequantizeLinear of a
// constant matrix of 2, 4 or 8 bits, which stays packed. The pass that makes it checks the shapes.
//
// `transB` says that the codes have a row for each column. With a `block_size`, the scales are laid
// out like the codes; without, there is one for each column or one for all.
//
// internal:GatherColumns takes indices in the place of A, and gives those columns from the same
// pack.
#include "ops/shared/block_product.h"

enum { INPUT_A, CODES, SCALES, ZEROS, BIAS };

// It is a pack's key, so it has no padding.
typedef struct {
    BlockWeights weights;
    size_t is_transposed;
    size_t block_size;
    const Constant *scales;
    const Constant *zeros;
} Format;

typedef struct {
    Format format;
    const void *pack;
} MatMul;

// What is read of the source: its rows from `first_row` on, and all its scales and zero points.
typedef struct {
    DType type;
    size_t first_row;
    const uint8_t *codes;
    const uint8_t *scales;
    const uint8_t *zeros;
} Source;

static size_t scale_index(const Format *format, size_t depth, size_t column) {
    if (!format->block_size) {
        return column % tensor_count(&format->scales->tensor);
    }
    size_t block = depth / format->block_size;
    size_t blocks = divide_up(format->weights.depth, format->block_size);
    return format->is_transposed ? (column * blocks) + block
                                 : (block * format->weights.columns) + column;
}

// Packed codes are unsigned. Signed ones move up by half their range, and so does the zero point.
static void put_block(const Format *format, const Source *source, size_t first, size_t column,
                      uint8_t *pack) {
    const BlockWeights *weights = &format->weights;
    size_t bits = weights->layout.bits;
    uint8_t shift = dtype_in(source->type, T_I8 | T_SMALL_SIGNED) ? 1U << (bits - 1) : 0;
    size_t step = format->is_transposed ? 1 : weights->columns;
    const uint8_t *next =
        source->codes + (format->is_transposed
                             ? ((column - source->first_row) * weights->depth) + first
                             : ((first - source->first_row) * step) + column);
    uint8_t codes[NBITS_LARGEST_BLOCK] = {0};
    size_t count = MIN(weights->layout.block_size, weights->depth - first);
    for (size_t k = 0; k < count; k++) {
        codes[k * bits / 8] |= (uint8_t)((uint8_t)(next[k * step] + shift) << (k * bits % 8));
    }
    size_t index = scale_index(format, first, column);
    NBitsBlock block = {float_at(format->scales->tensor.type, source->scales, index),
                        (uint8_t)((format->zeros ? source->zeros[index] : 0) + shift), codes};
    nbits_put(&weights->layout, pack, column, first / weights->layout.block_size, &block);
}

static Status put_rows(const Constant *codes, const Format *format, ReadBuffer buffers[3],
                       uint8_t *pack) {
    Source source = {.type = codes->tensor.type};
    size_t scale_count = tensor_count(&format->scales->tensor);
    TRY(borrow_elements(format->scales, 0, scale_count, &buffers[0], &source.scales));
    if (format->zeros) {
        TRY(borrow_elements(format->zeros, 0, scale_count, &buffers[1], &source.zeros));
    }
    size_t rows = (size_t)codes->tensor.shape.dims[0];
    size_t length = (size_t)codes->tensor.shape.dims[1];
    size_t size = format->weights.layout.block_size;
    size_t row_step = format->is_transposed ? 1 : size;
    size_t chunk = round_up(divide_up(READ_CHUNK, length), row_step);
    for (; source.first_row < rows; source.first_row += chunk) {
        size_t end = MIN(source.first_row + chunk, rows);
        TRY(borrow_elements(codes, source.first_row * length, (end - source.first_row) * length,
                            &buffers[2], &source.codes));
        for (size_t row = source.first_row; row < end; row += row_step) {
            for (size_t at = 0; at < length; at += size / row_step) {
                put_block(format, &source, format->is_transposed ? at : row,
                          format->is_transposed ? row : at, pack);
            }
        }
    }
    return OK;
}

static Status fill_pack(const Constant *codes, const void *key, void *pack) {
    ReadBuffer buffers[3] = {0};
    Status status = put_rows(codes, key, buffers, pack);
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        mem_free(buffers[i].memory);
    }
    return status;
}

static Status matmul_prepare(Setup *setup) {
    MatMul *op = setup->op;
    Node *node = setup->node;
    const Tensor *codes = constant_tensor(node, CODES);
    bool is_transposed = node_flag(node, "transB", false);
    Format *format = &op->format;
    *format = (Format){.weights = {.depth = (size_t)codes->shape.dims[is_transposed],
                                   .columns = (size_t)codes->shape.dims[!is_transposed]},
                       .is_transposed = is_transposed,
                       .block_size = (size_t)node_int(node, "block_size", 0),
                       .scales = node_constant(node, SCALES),
                       .zeros = node_constant(node, ZEROS)};
    choose_nbits_layout(&format->weights, (size_t)dtype_bits(codes->type), format->block_size,
                        format->zeros || !dtype_in(codes->type, T_I8 | T_SMALL_SIGNED));
    consume_input(setup, SCALES);
    consume_input(setup, ZEROS);
    PackFormat pack = {fill_pack, format, sizeof *format, nbits_pack_size(&format->weights)};
    return pack_input(setup, CODES, &pack, &op->pack);
}

static Status matmul_reshape(Call *call) {
    return plan_block_product(call, &((const MatMul *)call->op)->format.weights, BIAS, call->plan);
}

static Status matmul_run(Call *call) {
    run_block_product(call, call->plan, ((const MatMul *)call->op)->pack, NULL);
    return OK;
}

static void matmul_infer(Node *node) {
    infer_block_product(node,
                        input_fact(node, CODES)->shape.dims[!node_flag(node, "transB", false)]);
}

static void gather_infer(Node *node) {
    infer_column_gather(node, input_fact(node, CODES)->shape.dims[1], SCALES);
}

static Status gather_reshape(Call *call) {
    return plan_column_gather(call, &((const MatMul *)call->op)->format.weights, SCALES);
}

static Status gather_run(Call *call) {
    const MatMul *op = call->op;
    TRY(check_table_indices(call->in[0], (int64_t)op->format.weights.columns));
    run_column_gather(call, &op->format.weights, op->pack);
    return OK;
}

const Operator dequantized_matmul_operators[] = {
    {.name = "internal:DequantizedMatMul",
     .inputs = {3, 5},
     .types = T_F32,
     .op_size = sizeof(MatMul),
     .plan_size = sizeof(BlockPlan),
     .infer = matmul_infer,
     .prepare = matmul_prepare,
     .reshape = matmul_reshape,
     .run = matmul_run},
    {.name = "internal:GatherColumns",
     .inputs = {3, 4},
     .types = T_INDEX,
     .op_size = sizeof(MatMul),
     .infer = gather_infer,
     .prepare = matmul_prepare,
     .reshape = gather_reshape,
     .run = gather_run},
    {0},
};
