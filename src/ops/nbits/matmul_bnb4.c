// MatMulBnb4: weights that are 4-bit indices into a fixed table, times a scale for each block of
// the flattened [N, K] matrix. The first weight of a byte is in its high bits.
#include <inttypes.h>

#include "ops/nbits/block_product.h"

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
    BlockProduct product;
    const float *table;
} Bnb4;

static void decode_column(const Call *call, size_t column, float *decoded) {
    const Bnb4 *op = call->op;
    const BlockWeights *weights = &op->product.weights;
    const Tensor *scales = call->in[BLOCK_SCALES];
    size_t size = weights->block_size;
    size_t step = weights->is_transposed ? 1 : weights->columns;
    size_t first = weights->is_transposed ? column * weights->depth : column;
    for (size_t k = 0; k < weights->depth;) {
        size_t at = first + (k * step);
        size_t count = MIN(divide_up(size - (at % size), step), weights->depth - k);
        f32_look_up_nibbles(op->table, float_at(scales->type, scales->data, at / size),
                            call->in[BLOCK_CODES]->data, at, step, decoded + k, count);
        k += count;
    }
}

static void bnb4_infer(Node *node) {
    infer_block_product(node, node_int(node, node_flag(node, "transB", true) ? "N" : "K", UNKNOWN));
}

static Status bnb4_prepare(Setup *setup) {
    Node *node = setup->node;
    BlockWeights stored;
    TRY(read_block_matrix(node, &stored));
    TRY(node_require(node, "quant_type"));
    int64_t type = node_int(node, "quant_type", 0);
    REQUIRE(type == 0 || type == 1, "quant_type must be 0 (FP4) or 1 (NF4), but it is %" PRId64,
            type);
    bool is_transposed = node_flag(node, "transB", true);
    BlockWeights weights = {.depth = is_transposed ? stored.depth : stored.columns,
                            .columns = is_transposed ? stored.columns : stored.depth,
                            .block_size = stored.block_size,
                            .is_transposed = is_transposed};
    *(Bnb4 *)setup->op = (Bnb4){{.weights = weights, .decode = decode_column}, tables[type]};
    return OK;
}

static Status bnb4_reshape(Call *call) {
    const BlockWeights *weights = &((const Bnb4 *)call->op)->product.weights;
    const Tensor *codes = call->in[BLOCK_CODES];
    const Tensor *scales = call->in[BLOCK_SCALES];
    uint64_t count = (uint64_t)weights->depth * weights->columns;
    uint64_t blocks = (count + weights->block_size - 1) / weights->block_size;
    TRY(check_type(call, BLOCK_CODES, T_U8));
    TRY(check_type(call, BLOCK_SCALES, T_SCALE));
    REQUIRE(tensor_count(codes) == (count + 1) / 2,
            "B has shape %s, but %" PRIu64 " weights take %" PRIu64 " bytes",
            shape_text(&codes->shape).text, count, (count + 1) / 2);
    REQUIRE(tensor_count(scales) == blocks,
            "absmax has shape %s, but block_size = %zu makes %" PRIu64 " blocks",
            shape_text(&scales->shape).text, weights->block_size, blocks);
    return block_product_reshape(call);
}

const Operator matmul_bnb4_operators[] = {
    {.id = MS_MatMulBnb4,
     .weight_inputs = INPUT(BLOCK_SCALES),
     .inputs = {3, 3},
     .types = T_SCALE,
     .op_size = sizeof(Bnb4),
     .plan_size = sizeof(BlockPlan),
     .infer = bnb4_infer,
     .prepare = bnb4_prepare,
     .reshape = bnb4_reshape,
     .run = block_product_run},
    {0},
};
