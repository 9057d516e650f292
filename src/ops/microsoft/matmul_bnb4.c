// MatMulBnb4: weights that are 4-bit indices into a fixed table, times a scale for each block of
// the flattened [N, K] matrix. The first weight of a byte is in its high bits.
#include <inttypes.h>

#include "ops/shared/block_product.h"

enum { INPUT_A, CODES, SCALES };

// FP4 is a sign, two exponent bits and one of mantissa, scaled to end at 1. NF4 is the quantiles of
// a normal distribution that the QLoRA paper defines.
static const float tables[2][16] = {
    {0.0F, 0.0625F / 12, 8.0F / 12, 1.0F, 4.0F / 12, 0.5F, 2.0F / 12, 0.25F, -0.0F, -0.0625F / 12,
     -8.0F / 12, -1.0F, -4.0F / 12, -0.5F, -2.0F / 12, -0.25F},
    {-1.0F, -0.69619280F, -0.52507305F, -0.39491749F, -0.28444138F, -0.18477343F, -0.091050036F,
     0.0F, 0.079580300F, 0.16093020F, 0.24611230F, 0.33791524F, 0.44070983F, 0.56261700F,
     0.72295684F, 1.0F},
};

typedef struct {
    BlockWeights weights;
    size_t block_size;
    bool is_transposed; // A column is a row of the stored matrix.
    const float *table;
} MatMul;

static void matmul_infer(Node *node) {
    infer_block_product(node, node_int(node, node_flag(node, "transB", true) ? "N" : "K", UNKNOWN));
}

static Status matmul_prepare(Setup *setup) {
    MatMul *op = setup->op;
    Node *node = setup->node;
    TRY(read_matrix_size(node, &op->weights));
    TRY(node_require(node, "block_size"));
    TRY(read_block_size(node, 0, &op->block_size));
    TRY(node_require(node, "quant_type"));
    int64_t type = node_int(node, "quant_type", 0);
    REQUIRE(type == 0 || type == 1, "quant_type must be 0 (FP4) or 1 (NF4), but it is %" PRId64,
            type);
    op->table = tables[type];
    op->is_transposed = node_flag(node, "transB", true);
    if (!op->is_transposed) {
        op->weights = (BlockWeights){.depth = op->weights.columns, .columns = op->weights.depth};
    }
    return OK;
}

static Status matmul_reshape(Call *call) {
    const MatMul *op = call->op;
    uint64_t count = (uint64_t)op->weights.depth * op->weights.columns;
    uint64_t blocks = (count + op->block_size - 1) / op->block_size;
    TRY(check_type(call, CODES, T_U8));
    TRY(check_type(call, SCALES, T_SCALE));
    REQUIRE(tensor_count(call->in[CODES]) == (count + 1) / 2,
            "B has shape %s, but %" PRIu64 " weights take %" PRIu64 " bytes",
            shape_text(&call->in[CODES]->shape).text, count, (count + 1) / 2);
    REQUIRE(tensor_count(call->in[SCALES]) == blocks,
            "absmax has shape %s, but block_size = %zu makes %" PRIu64 " blocks",
            shape_text(&call->in[SCALES]->shape).text, op->block_size, blocks);
    return plan_block_product(call, &op->weights, 0, call->plan);
}

static void decode_column(const Call *call, size_t column, float *weights) {
    const MatMul *op = call->op;
    const Tensor *scales = call->in[SCALES];
    size_t step = op->is_transposed ? 1 : op->weights.columns;
    size_t first = op->is_transposed ? column * op->weights.depth : column;
    for (size_t k = 0; k < op->weights.depth;) {
        size_t at = first + (k * step);
        size_t count =
            MIN(divide_up(op->block_size - (at % op->block_size), step), op->weights.depth - k);
        f32_look_up_nibbles(op->table, float_at(scales->type, scales->data, at / op->block_size),
                            call->in[CODES]->data, at, step, weights + k, count);
        k += count;
    }
}

static Status matmul_run(Call *call) {
    run_block_product(call, call->plan, NULL, decode_column);
    return OK;
}

const Operator matmul_bnb4_operators[] = {
    {.name = "com.microsoft:MatMulBnb4",
     .inputs = {3, 3},
     .types = T_SCALE,
     .op_size = sizeof(MatMul),
     .plan_size = sizeof(BlockPlan),
     .infer = matmul_infer,
     .prepare = matmul_prepare,
     .reshape = matmul_reshape,
     .run = matmul_run},
    {0},
};
