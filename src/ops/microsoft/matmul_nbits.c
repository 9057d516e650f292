// MatMulNBits: weights of 2, 4 or 8 bits, with a scale and a zero point for each block of a column.
//
// Constant weights are packed for the n-bit kernels. Those kernels cannot take zero points that are
// floats, blocks that g_idx scatters, or weights that arrive with a run; these are decoded.
//
// internal:GatherNBits takes indices in the place of A, and gives those columns from the same pack.
#include <inttypes.h>

#include "ops/shared/block_product.h"

enum { INPUT_A, CODES, SCALES, ZEROS, BLOCK_INDICES, BIAS };

// It is a pack's key, so it has no padding.
typedef struct {
    BlockWeights weights;
    size_t bits;
    size_t block_size;
    size_t blocks; // In a column.
    const Constant *scales;
    const Constant *zeros;
} Format;

typedef struct {
    Format format;
    const void *pack;
    bool allows_bytes;
} MatMul;

static size_t column_bytes(const Format *format) {
    return format->blocks * (format->block_size / 8 * format->bits);
}

static size_t column_zero_bytes(const Format *format) {
    return divide_up(format->blocks, 8 / format->bits);
}

// A column's items may be split over any axes, or the whole tensor may be flat.
static Status check_columns(const Format *format, const Tensor *tensor, TypeSet types, size_t items,
                            const char *name) {
    const Shape *shape = &tensor->shape;
    size_t columns = format->weights.columns;
    REQUIRE(dtype_in(tensor->type, types), "%s cannot be %s", name, dtype_name(tensor->type));
    REQUIRE(
        shape_count(shape) == (uint64_t)columns * items &&
            (shape->rank < 2 || shape->dims[0] == (int64_t)columns),
        "%s has shape %s, but K = %zu, N = %zu, bits = %zu and block_size = %zu need [%zu, %zu]",
        name, shape_text(shape).text, format->weights.depth, columns, format->bits,
        format->block_size, columns, items);
    return OK;
}

static Status check_weights(const Format *format, const Tensor *codes, const Tensor *scales,
                            const Tensor *zeros) {
    TRY(check_columns(format, codes, T_U8, column_bytes(format), "B"));
    TRY(check_columns(format, scales, T_SCALE, format->blocks, "scales"));
    if (!is_present(zeros)) {
        return OK;
    }
    size_t items = zeros->type == WEFT_UINT8 ? column_zero_bytes(format) : format->blocks;
    return check_columns(format, zeros, T_U8 | T_SCALE, items, "zero_points");
}

// The rows of each source for some columns, from `first` on.
typedef struct {
    size_t first;
    size_t count;
    const uint8_t *codes;
    const uint8_t *scales;
    const uint8_t *zeros;
} Columns;

static void put_columns(const Format *format, const Columns *columns, uint8_t *pack) {
    const NBitsLayout *layout = &format->weights.layout;
    size_t parts = format->block_size / layout->block_size;
    for (size_t n = 0; n < columns->count; n++) {
        NBitsBlock block = {.codes = columns->codes + (n * column_bytes(format))};
        for (size_t index = 0; index < layout->blocks; index++) {
            block.scale = float_at(format->scales->tensor.type, columns->scales,
                                   (n * format->blocks) + (index / parts));
            if (format->zeros) {
                block.zero = field_at(columns->zeros + (n * column_zero_bytes(format)),
                                      index / parts, format->bits);
            }
            nbits_put(layout, pack, columns->first + n, index, &block);
            block.codes += layout->block_size / 8 * format->bits;
        }
    }
}

static Status read_columns(const Constant *codes, const Format *format, ReadBuffer buffers[3],
                           Columns *columns) {
    const Constant *sources[] = {codes, format->scales, format->zeros};
    const uint8_t **rows[] = {&columns->codes, &columns->scales, &columns->zeros};
    for (size_t i = 0; i < COUNT_OF(sources) && sources[i]; i++) {
        size_t length = tensor_count(&sources[i]->tensor) / format->weights.columns;
        TRY(borrow_elements(sources[i], columns->first * length, columns->count * length,
                            &buffers[i], rows[i]));
    }
    return OK;
}

static Status fill_pack(const Constant *codes, const void *key, void *pack) {
    const Format *format = key;
    size_t chunk = divide_up(READ_CHUNK, MAX(column_bytes(format), 1));
    ReadBuffer buffers[3] = {0};
    Status status = OK;
    for (size_t first = 0; first < format->weights.columns && status == OK; first += chunk) {
        Columns columns = {.first = first, .count = MIN(chunk, format->weights.columns - first)};
        status = read_columns(codes, format, buffers, &columns);
        if (status == OK && format->blocks) {
            put_columns(format, &columns, pack);
        }
    }
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        mem_free(buffers[i].memory);
    }
    return status;
}

static Status read_attributes(Node *node, MatMul *op) {
    Format *format = &op->format;
    TRY(read_matrix_size(node, &format->weights));
    TRY(read_bits(node, &format->bits));
    TRY(node_require(node, "block_size"));
    TRY(read_block_size(node, 0, &format->block_size));
    format->blocks = divide_up(format->weights.depth, format->block_size);
    int64_t level = node_int(node, "accuracy_level", 0);
    REQUIRE(level >= 0 && level <= 4, "accuracy_level must be from 0 to 4, but it is %" PRId64,
            level);
    op->allows_bytes = level == 4;
    if (node_int(node, "weight_prepacked", 0)) {
        return unsupported("the weights were packed for a GPU (weight_prepacked)");
    }
    return OK;
}

static Status matmul_prepare(Setup *setup) {
    MatMul *op = setup->op;
    Format *format = &op->format;
    Node *node = setup->node;
    TRY(read_attributes(node, op));
    const Tensor *zeros = constant_tensor(node, ZEROS);
    if (!inputs_are_constant(node, INPUT(CODES) | INPUT(SCALES) | INPUT(ZEROS)) ||
        node_input(node, BLOCK_INDICES) || (is_present(zeros) && zeros->type != WEFT_UINT8)) {
        return OK;
    }
    TRY(check_weights(format, constant_tensor(node, CODES), constant_tensor(node, SCALES), zeros));
    format->scales = node_constant(node, SCALES);
    format->zeros = node_constant(node, ZEROS);
    choose_nbits_layout(&format->weights, format->bits, format->block_size, is_present(zeros));
    consume_input(setup, SCALES);
    consume_input(setup, ZEROS);
    PackFormat pack = {fill_pack, format, sizeof *format, nbits_pack_size(&format->weights)};
    return pack_input(setup, CODES, &pack, &op->pack);
}

static Status matmul_reshape(Call *call) {
    const MatMul *op = call->op;
    const Format *format = &op->format;
    BlockPlan *plan = call->plan;
    const Tensor *indices = call->in[BLOCK_INDICES];
    TRY(check_weights(format, call->in[CODES], call->in[SCALES], call->in[ZEROS]));
    TRY(check_type(call, BLOCK_INDICES, T_I32));
    REQUIRE(!is_present(indices) || tensor_count(indices) == format->weights.depth ||
                tensor_count(indices) == format->blocks * format->block_size,
            "g_idx has shape %s, but K is %zu", shape_text(&indices->shape).text,
            format->weights.depth);
    TRY(plan_block_product(call, &format->weights, BIAS, plan));
    if (op->allows_bytes && nbits_gains_from_bytes(&format->weights.layout)) {
        plan->byte_dot = relaxed_dot_probe();
    }
    return OK;
}

static float zero_point(const Format *format, const Tensor *zeros, size_t column, size_t block) {
    if (!is_present(zeros)) {
        return (float)(1U << (format->bits - 1));
    }
    if (zeros->type != WEFT_UINT8) {
        return float_at(zeros->type, zeros->data, (column * format->blocks) + block);
    }
    return field_at((const uint8_t *)zeros->data + (column * column_zero_bytes(format)), block,
                    format->bits);
}

static void decode_column(const Call *call, size_t column, float *weights) {
    const Format *format = &((const MatMul *)call->op)->format;
    const Tensor *scales = call->in[SCALES];
    const int32_t *indices =
        is_present(call->in[BLOCK_INDICES]) ? call->in[BLOCK_INDICES]->data : NULL;
    const uint8_t *codes = call->in[CODES]->data;
    size_t depth = format->weights.depth;
    size_t run = indices ? 1 : format->block_size;
    for (size_t first = 0; first < depth; first += run) {
        size_t block = indices ? (size_t)indices[first] : first / run;
        float scale = float_at(scales->type, scales->data, (column * format->blocks) + block);
        float zero = zero_point(format, call->in[ZEROS], column, block);
        for (size_t k = first; k < MIN(first + run, depth); k++) {
            uint8_t code = field_at(codes + (column * column_bytes(format)), k, format->bits);
            weights[k] = ((float)code - zero) * scale;
        }
    }
}

static Status matmul_run(Call *call) {
    const MatMul *op = call->op;
    const Tensor *indices = call->in[BLOCK_INDICES];
    for (size_t k = 0; is_present(indices) && k < op->format.weights.depth; k++) {
        int32_t block = ((const int32_t *)indices->data)[k];
        REQUIRE(block >= 0 && (size_t)block < op->format.blocks,
                "g_idx[%zu] is %d, but a column has %zu blocks", k, (int)block, op->format.blocks);
    }
    run_block_product(call, call->plan, op->pack, decode_column);
    return OK;
}

static void matmul_infer(Node *node) {
    infer_block_product(node, node_int(node, "N", UNKNOWN));
}

// ---- internal:GatherNBits ----

static void gather_infer(Node *node) {
    infer_column_gather(node, node_int(node, "K", 0), SCALES);
}

static Status gather_reshape(Call *call) {
    return plan_column_gather(call, &((const MatMul *)call->op)->format.weights, SCALES);
}

static Status gather_run(Call *call) {
    const MatMul *op = call->op;
    run_column_gather(call, &op->format.weights, op->pack);
    return OK;
}

const Operator matmul_nbits_operators[] = {
    {.name = "com.microsoft:MatMulNBits",
     .inputs = {3, 6},
     .types = T_SCALE,
     .op_size = sizeof(MatMul),
     .plan_size = sizeof(BlockPlan),
     .infer = matmul_infer,
     .prepare = matmul_prepare,
     .reshape = matmul_reshape,
     .run = matmul_run},
    {.name = "internal:GatherNBits",
     .inputs = {3, 4},
     .types = T_INDEX,
     .op_size = sizeof(MatMul),
     .infer = gather_infer,
     .prepare = matmul_prepare,
     .reshape = gather_reshape,
     .run = gather_run},
    {0},
};
