// The bags that read one table. They differ only in the order of their inputs, in how segments are
// given and in how rows are stored, which a Signature says.
#include <string.h>

#include "ops/core/builder.h"
#include "ops/core/work.h"
#include "ops/weft/bags.h"

typedef enum {
    STORED_AS_FLOATS,
    STORED_APART,   // Bytes, with the scales in one input and the offsets in the next.
    STORED_PAIRED,  // Bytes, with an input of (scale, offset) pairs.
    STORED_FUSED,   // Each row ends with its scale and offset, in a layout that attributes give.
    STORED_FUSED_8, // The same, in the layouts that Caffe2's names imply.
    STORED_FUSED_4,
} Storage;

// The positions of the inputs. The table is input 0, so elsewhere 0 means that there is none.
typedef struct {
    uint8_t storage;
    uint8_t parameters;
    uint8_t weights;
    uint8_t indices;
    uint8_t lengths;
    uint8_t offsets;
} Signature;

enum {
    LENGTHS_SUM,
    SUM,
    WEIGHTED_SUM,
    ROWWISE_WEIGHTED_SUM,
    PAIRED_SUM,
    PAIRED_WEIGHTED_SUM,
    FUSED_SUM,
    FUSED_WEIGHTED_SUM,
    FUSED_8_SUM,
    FUSED_8_WEIGHTED_SUM,
    FUSED_4_SUM,
    FUSED_4_WEIGHTED_SUM,
    BAG,
    FUSED_BAG,
};

static const Signature signatures[] = {
    [LENGTHS_SUM] = {STORED_AS_FLOATS, .lengths = 1},
    [SUM] = {STORED_AS_FLOATS, .indices = 1, .lengths = 2},
    [WEIGHTED_SUM] = {STORED_AS_FLOATS, .weights = 1, .indices = 2, .lengths = 3},
    [ROWWISE_WEIGHTED_SUM] = {STORED_APART, .parameters = 1, .weights = 3, .indices = 4,
                              .lengths = 5},
    [PAIRED_SUM] = {STORED_PAIRED, .indices = 1, .lengths = 2, .parameters = 3},
    [PAIRED_WEIGHTED_SUM] = {STORED_PAIRED, .weights = 1, .indices = 2, .lengths = 3,
                             .parameters = 4},
    [FUSED_SUM] = {STORED_FUSED, .indices = 1, .lengths = 2},
    [FUSED_WEIGHTED_SUM] = {STORED_FUSED, .weights = 1, .indices = 2, .lengths = 3},
    [FUSED_8_SUM] = {STORED_FUSED_8, .indices = 1, .lengths = 2},
    [FUSED_8_WEIGHTED_SUM] = {STORED_FUSED_8, .weights = 1, .indices = 2, .lengths = 3},
    [FUSED_4_SUM] = {STORED_FUSED_4, .indices = 1, .lengths = 2},
    [FUSED_4_WEIGHTED_SUM] = {STORED_FUSED_4, .weights = 1, .indices = 2, .lengths = 3},
    [BAG] = {STORED_AS_FLOATS, .weights = 1, .indices = 2, .offsets = 3},
    [FUSED_BAG] = {STORED_FUSED, .weights = 1, .indices = 2, .offsets = 3},
};

typedef struct {
    Signature signature;
    bool has_nibbles;
    DType parameter_type;
    bool has_end_offset;
    Pooling pooling;
    int64_t padding;
} Lookup;

static Status lookup_prepare(Setup *setup) {
    Node *node = setup->node;
    Lookup *op = setup->op;
    op->signature = signatures[node->op->variant];
    bool is_fused_4 = op->signature.storage == STORED_FUSED_4;
    int64_t bits = is_fused_4 ? 4 : 8;
    int64_t parameter_type = is_fused_4 ? WEFT_FLOAT16 : WEFT_FLOAT32;
    int64_t mode = node_int(node, "mode", POOL_SUM);
    if (op->signature.storage == STORED_FUSED) {
        bits = node_int(node, "bits", bits);
        parameter_type = node_int(node, "param_type", parameter_type);
    }
    REQUIRE(bits == 4 || bits == 8, "bits must be 4 or 8, not %lld", (long long)bits);
    REQUIRE(parameter_type == WEFT_FLOAT32 || parameter_type == WEFT_FLOAT16,
            "param_type must be float32 (1) or float16 (10), not %lld", (long long)parameter_type);
    REQUIRE((uint64_t)mode <= (op->signature.storage == STORED_AS_FLOATS ? POOL_MAX : POOL_MEAN),
            "mode cannot be %lld", (long long)mode);
    op->has_nibbles = bits == 4;
    op->parameter_type = (DType)parameter_type;
    op->has_end_offset = node_flag(node, "HasEndOffset", false);
    op->pooling = (Pooling)mode;
    op->padding = node_int(node, "padding_idx", -1);
    return OK;
}

// Checks the table and its parameters, and gives the type and shape that it decodes to.
static Status check_table(const Call *call, DType *type, Shape *shape) {
    const Lookup *op = call->op;
    Storage storage = op->signature.storage;
    int parameters = op->signature.parameters;
    bool is_fused = storage >= STORED_FUSED;
    TRY(check_type(call, 0, storage == STORED_AS_FLOATS ? T_REAL : T_U8));
    TRY(check_rank(call, 0, is_fused ? 2 : 1, is_fused ? 2 : MAX_RANK));
    *type = is_fused ? WEFT_FLOAT32 : call->in[parameters]->type;
    *shape = call->in[0]->shape;
    if (is_fused) {
        int64_t trailer = 2 * (int64_t)dtype_size(op->parameter_type);
        REQUIRE(shape->dims[1] >= trailer,
                "a row of %lld bytes has no room for %lld of scale and offset",
                (long long)shape->dims[1], (long long)trailer);
        shape->dims[1] = (shape->dims[1] - trailer) << op->has_nibbles;
    } else if (storage == STORED_PAIRED) {
        TRY(check_shape(call, parameters, SHAPE(shape->dims[0], 2)));
    } else if (storage == STORED_APART) {
        TRY(check_same_type(call, parameters, parameters + 1, parameters + 1));
        TRY(check_shape(call, parameters, SHAPE(shape->dims[0])));
        TRY(check_shape(call, parameters + 1, SHAPE(shape->dims[0])));
    }
    return parameters ? check_type(call, parameters, T_REAL) : OK;
}

static Status count_segments(const Call *call, size_t *count) {
    const Lookup *op = call->op;
    Signature at = op->signature;
    int segments = at.offsets ? at.offsets : at.lengths;
    if (at.indices) {
        TRY(check_vector(call, at.indices, T_INDEX));
    }
    TRY(check_vector(call, segments, at.offsets ? TYPE_BIT(call->in[at.indices]->type) : T_INDEX));
    *count = tensor_count(call->in[segments]);
    if (at.offsets && op->has_end_offset) {
        REQUIRE(*count > 0, "it has 0 offsets, so no end offset");
        (*count)--;
    }
    return OK;
}

static Status lookup_reshape(Call *call) {
    const Lookup *op = call->op;
    Signature at = op->signature;
    DType type = WEFT_UNDEFINED;
    Shape shape;
    size_t count = 0;
    TRY(check_table(call, &type, &shape));
    TRY(count_segments(call, &count));
    REQUIRE(op->padding < shape.dims[0], "padding_idx %lld is past the table's %lld rows",
            (long long)op->padding, (long long)shape.dims[0]);
    if (at.weights && is_present(call->in[at.weights])) {
        TRY(check_type(call, at.weights, at.storage >= STORED_FUSED ? T_REAL : TYPE_BIT(type)));
        TRY(check_shape(call, at.weights, &call->in[at.indices]->shape));
        type = call->in[at.weights]->type;
    }
    shape.dims[0] = (int64_t)count;
    TRY(set_output(call, 0, type, &shape));
    return plan_bags(call, count, shape_span(&shape, 1, shape.rank), at.weights, call->plan);
}

static void lookup_infer(Node *node) {
    Signature at = signatures[node->op->variant];
    bool has_weights = at.weights && node_input(node, at.weights);
    int model = has_weights ? at.weights : at.parameters;
    infer_rank(node, 0, input_fact(node, 0)->shape.rank);
    infer_type(node, 0,
               !model && at.storage != STORED_AS_FLOATS ? WEFT_FLOAT32
                                                        : input_fact(node, model)->type);
}

static RowTable quantized_table(const Call *call, size_t width) {
    const Lookup *op = call->op;
    const Tensor *data = call->in[0];
    RowTable table = {.coding = op->has_nibbles ? ROW_NIBBLES : ROW_BYTES,
                      .count = (size_t)data->shape.dims[0],
                      .width = width,
                      .values = data->data,
                      .stride = shape_span(&data->shape, 1, data->shape.rank)};
    if (table.count == 0) {
        return table;
    }
    const Tensor *const *parameters = &call->in[op->signature.parameters];
    bool is_fused = op->signature.storage >= STORED_FUSED;
    bool is_apart = op->signature.storage == STORED_APART;
    size_t size = dtype_size(is_fused ? op->parameter_type : parameters[0]->type);
    table.has_half_parameters = size == 2;
    table.scales = is_fused ? table.values + table.stride - 2 * size : parameters[0]->data;
    table.offsets = is_apart ? parameters[1]->data : table.scales + size;
    table.parameter_stride = is_fused ? table.stride : size << !is_apart;
    return table;
}

static Status lookup_run(Call *call) {
    const Lookup *op = call->op;
    Signature at = op->signature;
    Bags bags;
    TRY(start_bags(call, call->plan, &bags));
    bags.table = at.storage == STORED_AS_FLOATS ? float_table(call->in[0])
                                                : quantized_table(call, bags.stride);
    bags.indices = at.indices ? call->in[at.indices] : NULL;
    bags.pooling = op->pooling;
    bags.padding = op->padding;
    size_t total = (size_t)call->in[at.indices]->shape.dims[0];
    if (work_is_new(call)) {
        TRY(at.offsets
                ? segments_by_offsets(call->in[at.offsets], total, bags.count, bags.segments)
                : segments_by_lengths(call->in[at.lengths], total, !at.indices, bags.segments));
    }
    return pool_bags(&bags);
}

// PyTorch's fallback export names the function in an attribute.
static Status aten_expand(Builder *builder, Node *node) {
    const char *function = node_string(node, "operator", "");
    Value *table = node_input(node, 0);
    Value *indices = node_input(node, 1);
    for (int i = 1; i < node->output_count; i++) {
        if (node->outputs[i] && node->outputs[i]->uses) {
            return unsupported("Weft does not compute output %d of '%s'", i, function);
        }
    }
    if (strcmp(function, "embedding") == 0) {
        replace_output(builder, node, 0, EMIT(builder, ONNX_Gather, table, indices));
    } else if (strcmp(function, "embedding_bag") == 0 && node->input_count == 3) {
        with_int(builder, "HasEndOffset", node_int(node, "include_last_offset", 0));
        with_attributes_of(builder, node);
        replace_output(
            builder, node, 0,
            EMIT(builder, AI_WEFT_EmbeddingBag, table, NULL, indices, node_input(node, 2)));
    } else {
        return unsupported("Weft lacks the function '%s' of %d inputs", function,
                           node->input_count);
    }
    return builder->status;
}

#define LOOKUP(kind, fewest, most)                                                                \
    .inputs = {fewest, most}, .variant = (kind), .flags = OP_LOOKS_UP, .op_size = sizeof(Lookup), \
    .plan_size = sizeof(BagPlan), .infer = lookup_infer, .prepare = lookup_prepare,               \
    .reshape = lookup_reshape, .run = lookup_run

const Operator weft_lookup_operators[] = {
    EVERY_SPELLING(LengthsSum, LOOKUP(LENGTHS_SUM, 2, 2)),
    EVERY_SPELLING(SparseLengthsSum, LOOKUP(SUM, 3, 3)),
    EVERY_SPELLING(SparseLengthsWeightedSum, LOOKUP(WEIGHTED_SUM, 4, 4)),
    WEFT_AND_BARE(RowwiseQuantizedSparseLengthsWeightedSum, LOOKUP(ROWWISE_WEIGHTED_SUM, 6, 6)),
    CAFFE2_AND_BARE(SparseLengthsSum8BitsRowwise, LOOKUP(PAIRED_SUM, 4, 4)),
    CAFFE2_AND_BARE(SparseLengthsWeightedSum8BitsRowwise, LOOKUP(PAIRED_WEIGHTED_SUM, 5, 5)),
    WEFT_AND_BARE(FusedRowwiseQuantizedSparseLengthsSum, LOOKUP(FUSED_SUM, 3, 3)),
    WEFT_AND_BARE(FusedRowwiseQuantizedSparseLengthsWeightedSum, LOOKUP(FUSED_WEIGHTED_SUM, 4, 4)),
    CAFFE2_AND_BARE(SparseLengthsSumFused8BitRowwise, LOOKUP(FUSED_8_SUM, 3, 3)),
    CAFFE2_AND_BARE(SparseLengthsWeightedSumFused8BitRowwise, LOOKUP(FUSED_8_WEIGHTED_SUM, 4, 4)),
    CAFFE2_AND_BARE(SparseLengthsSumFused4BitRowwise, LOOKUP(FUSED_4_SUM, 3, 3)),
    CAFFE2_AND_BARE(SparseLengthsWeightedSumFused4BitRowwise, LOOKUP(FUSED_4_WEIGHTED_SUM, 4, 4)),
    WEFT_AND_BARE(EmbeddingBag, LOOKUP(BAG, 1, 4)),
    WEFT_AND_BARE(EmbeddingBagByteRowwiseOffsets, LOOKUP(FUSED_BAG, 1, 4)),
    {.id = BARE_ATen, .inputs = {0, VARIADIC}, .outputs = {1, VARIADIC}, .expand = aten_expand},
    {.id = ATEN_ATen, .inputs = {0, VARIADIC}, .outputs = {1, VARIADIC}, .expand = aten_expand},
    {0},
};
