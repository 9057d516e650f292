// internal:DequantizedMatMul(A, codes, scale, zero, bias) multiplies A by the DequantizeLinear of a
// constant matrix of 2, 4 or 8 bits, which stays packed. The pass that makes it checks the shapes.
//
// `transB` says that the codes have a row for each column. With a `block_size`, the scales are laid
// out like the codes; without, there is one for each column or one for all.
//
// internal:GatherColumns takes indices in the place of A, and gives those columns from the same
// pack.
#include "ops/nbits/column_gather.h"

enum { BIAS = BLOCK_ZEROS + 1 };

// What is read of the source: its rows from `first_row` on, and all its scales and zero points.
typedef struct {
    DType type;
    size_t first_row;
    const uint8_t *codes;
    const uint8_t *scales;
    const uint8_t *zeros;
} Source;

static size_t scale_index(const BlockWeights *weights, size_t depth, size_t column) {
    if (!weights->block_size) {
        return column % tensor_count(&weights->scales->tensor);
    }
    size_t block = depth / weights->block_size;
    size_t blocks = divide_up(weights->depth, weights->block_size);
    return weights->is_transposed ? (column * blocks) + block : (block * weights->columns) + column;
}

// Packed codes are unsigned. Signed ones move up by half their range, and so does the zero point.
static void put_block(const BlockWeights *weights, const Source *source, size_t first,
                      size_t column, uint8_t *pack) {
    size_t bits = weights->layout.bits;
    uint8_t shift = dtype_in(source->type, T_I8 | T_SMALL_SIGNED) ? 1U << (bits - 1) : 0;
    size_t step = weights->is_transposed ? 1 : weights->columns;
    const uint8_t *next =
        source->codes + (weights->is_transposed
                             ? ((column - source->first_row) * weights->depth) + first
                             : ((first - source->first_row) * step) + column);
    uint8_t codes[NBITS_LARGEST_BLOCK] = {0};
    size_t count = MIN(weights->layout.block_size, weights->depth - first);
    for (size_t k = 0; k < count; k++) {
        codes[k * bits / 8] |= (uint8_t)((uint8_t)(next[k * step] + shift) << (k * bits % 8));
    }
    size_t index = scale_index(weights, first, column);
    NBitsBlock block = {float_at(weights->scales->tensor.type, source->scales, index),
                        (uint8_t)((weights->zeros ? source->zeros[index] : 0) + shift), codes};
    nbits_put(&weights->layout, pack, column, first / weights->layout.block_size, &block);
}

static Status pack_rows(const Constant *codes, const BlockWeights *weights, ReadBuffer buffers[3],
                        uint8_t *pack) {
    Source source = {.type = codes->tensor.type};
    size_t scale_count = tensor_count(&weights->scales->tensor);
    TRY(borrow_elements(weights->scales, 0, scale_count, &buffers[0], &source.scales));
    if (weights->zeros) {
        TRY(borrow_elements(weights->zeros, 0, scale_count, &buffers[1], &source.zeros));
    }
    size_t rows = (size_t)codes->tensor.shape.dims[0];
    size_t length = (size_t)codes->tensor.shape.dims[1];
    size_t size = weights->layout.block_size;
    size_t row_step = weights->is_transposed ? 1 : size;
    size_t chunk = round_up(divide_up(READ_CHUNK, length), row_step);
    for (; source.first_row < rows; source.first_row += chunk) {
        size_t end = MIN(source.first_row + chunk, rows);
        TRY(borrow_elements(codes, source.first_row * length, (end - source.first_row) * length,
                            &buffers[2], &source.codes));
        for (size_t row = source.first_row; row < end; row += row_step) {
            for (size_t at = 0; at < length; at += size / row_step) {
                put_block(weights, &source, weights->is_transposed ? at : row,
                          weights->is_transposed ? row : at, pack);
            }
        }
    }
    return OK;
}

static Status dequantized_prepare(Setup *setup) {
    Node *node = setup->node;
    const Tensor *codes = constant_tensor(node, BLOCK_CODES);
    bool is_transposed = node_flag(node, "transB", false);
    *(BlockProduct *)setup->op = (BlockProduct){
        .weights = {.depth = (size_t)codes->shape.dims[is_transposed],
                    .columns = (size_t)codes->shape.dims[!is_transposed],
                    .bits = (size_t)dtype_bits(codes->type),
                    .block_size = (size_t)node_int(node, "block_size", 0),
                    .is_transposed = is_transposed},
        .bias_index = BIAS,
    };
    bool has_zeros = node_input(node, BLOCK_ZEROS) || !dtype_in(codes->type, T_I8 | T_SMALL_SIGNED);
    return pack_block_weights(setup, has_zeros, pack_rows);
}

static void dequantized_infer(Node *node) {
    const Shape *codes = &input_fact(node, BLOCK_CODES)->shape;
    infer_block_product(node, codes->dims[!node_flag(node, "transB", false)]);
}

static void gather_infer(Node *node) {
    infer_column_gather(node, input_fact(node, BLOCK_CODES)->shape.dims[1]);
}

const Operator dequantized_matmul_operators[] = {
    {.id = INTERNAL_DequantizedMatMul,
     .inputs = {3, 5},
     .types = T_F32,
     .op_size = sizeof(BlockProduct),
     .plan_size = sizeof(BlockPlan),
     .infer = dequantized_infer,
     .prepare = dequantized_prepare,
     .reshape = block_product_reshape,
     .run = block_product_run},
    COLUMN_GATHER(INTERNAL_GatherColumns, BAD_INDEX_IS_REFUSED, gather_infer, dequantized_prepare),
    {0},
};
