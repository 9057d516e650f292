// The bags that read many tables, as in FBGEMM. The bag of table t and sample b is segment
// t * batch + b.
#include "ops/core/elements.h"
#include "ops/core/work.h"
#include "ops/weft/bags.h"

// Checks the indices and offsets, and gives the size of the batch.
static Status check_bags(const Call *call, int indices, int offsets, int64_t tables,
                         int64_t *batch) {
    TRY(check_vector(call, indices, T_INDEX));
    TRY(check_vector(call, offsets, TYPE_BIT(call->in[indices]->type)));
    int64_t bags = call->in[offsets]->shape.dims[0] - 1;
    REQUIRE(tables >= 1 && bags >= 0 && bags % tables == 0,
            "%lld bags cannot be shared among %lld tables", (long long)bags, (long long)tables);
    *batch = bags / tables;
    return OK;
}

// Table t's part of `total`, which `bounds` cuts up.
static Status read_part(const Tensor *bounds, const char *name, size_t table, size_t total,
                        Segment *part) {
    int64_t begin = index_at(bounds, table);
    int64_t end = index_at(bounds, table + 1);
    int64_t last = index_at(bounds, tensor_count(bounds) - 1);
    REQUIRE(last == (int64_t)total, "%s ends at %lld, not %zu", name, (long long)last, total);
    REQUIRE(begin >= 0 && begin <= end && end <= last, "%s runs from %lld to %lld for table %zu",
            name, (long long)begin, (long long)end, table);
    *part = (Segment){(uint32_t)begin, (uint32_t)end};
    return OK;
}

static Status in_table(size_t table, Status status) {
    if (status != OK && status != WEFT_PENDING) {
        prefix_error("table %zu: ", table);
    }
    return status;
}

// The bags of the first table, with the segments of all.
static Status start_tables(const Call *call, int indices, int offsets, size_t tables, Bags *bags) {
    TRY(start_bags(call, call->plan, bags));
    bags->indices = call->in[indices];
    if (work_is_new(call)) {
        TRY(segments_by_offsets(call->in[offsets], tensor_count(bags->indices), bags->count,
                                bags->segments));
    }
    bags->count /= tables;
    return OK;
}

// ---- BatchedUnaryEmbeddingsBags ----

static Status unary_reshape(Call *call) {
    const Shape *weights = &call->in[0]->shape;
    int64_t batch = 0;
    TRY(check_rank(call, 0, 3, 3));
    TRY(check_shape(call, 0, SHAPE(weights->dims[0], weights->dims[1], 1)));
    TRY(check_vector(call, 1, TYPE_BIT(call->in[3]->type)));
    int64_t tables = call->in[1]->shape.dims[0] - 1;
    TRY(check_bags(call, 3, 2, tables, &batch));
    TRY(set_output(call, 0, call->in[0]->type, SHAPE(weights->dims[0], batch, tables)));
    return plan_bags(call, (size_t)(tables * batch), 1, 0, call->plan);
}

// There is a turn for each task of each table.
static Status pool_column(const Call *call, void *job, size_t index) {
    const Tensor *weights = call->in[0];
    size_t tasks = (size_t)weights->shape.dims[0];
    size_t rows = (size_t)weights->shape.dims[1];
    size_t table = index / tasks;
    size_t task = index % tasks;
    Bags bags = *(const Bags *)job;
    Segment part;
    TRY(read_part(call->in[1], "table_offsets", table, rows, &part));
    bags.table = float_table(&(Tensor){.type = weights->type,
                                       .shape = *SHAPE(part.end - part.begin),
                                       .data = element_at(weights, task * rows + part.begin)});
    bags.segments += table * bags.count;
    bags.first = task * bags.count * bags.stride + table;
    return in_table(table, pool_bags(&bags));
}

static Status unary_run(Call *call) {
    const int64_t *dims = call->out[0]->shape.dims;
    Bags bags;
    TRY(start_tables(call, 3, 2, (size_t)dims[2], &bags));
    bags.stride = (size_t)dims[2];
    return work_turns(call, (size_t)(dims[2] * dims[0]), pool_column, &bags);
}

// ---- IntNBitSplitEmbeddingBags ----

enum {
    DEV_WEIGHTS,
    UVM_WEIGHTS,
    PLACEMENTS,
    WEIGHTS_OFFSETS,
    WEIGHTS_TYPES,
    DIM_OFFSETS,
    INDICES,
    OFFSETS,
    INDEX_WEIGHTS,
};

enum { PLACED_ON_HOST = 3, HALF_PARAMETER_BYTES = 4 };

typedef struct {
    int64_t width;
    int64_t alignment;
    Pooling pooling;
    DType type;
} SplitTables;

static Status read_binary_choice(Node *node, const char *name, bool *choice) {
    TRY(node_require(node, name));
    int64_t value = node_int(node, name, 0);
    REQUIRE(value == 0 || value == 1, "%s must be 0 or 1, not %lld", name, (long long)value);
    *choice = value == 1;
    return OK;
}

static Status split_prepare(Setup *setup) {
    Node *node = setup->node;
    SplitTables *op = setup->op;
    bool is_mean = false;
    bool is_half = false;
    TRY(node_require(node, "TotalDims"));
    TRY(read_binary_choice(node, "PoolingMode", &is_mean));
    TRY(read_binary_choice(node, "OutputDType", &is_half));
    *op = (SplitTables){.width = node_int(node, "TotalDims", 0),
                        .alignment = node_int(node, "row_alignment", 16),
                        .pooling = is_mean ? POOL_MEAN : POOL_SUM,
                        .type = is_half ? WEFT_FLOAT16 : WEFT_FLOAT32};
    REQUIRE(op->alignment >= 1 && op->alignment <= MAX_TENSOR_BYTES, "row_alignment cannot be %lld",
            (long long)op->alignment);
    return OK;
}

static Status split_reshape(Call *call) {
    static const TypeSet types[] = {T_U8, T_U8, T_INDEX, T_INDEX, T_U8, T_INDEX};
    const SplitTables *op = call->op;
    size_t tables = tensor_count(call->in[PLACEMENTS]);
    int64_t batch = 0;
    for (int i = 0; i <= DIM_OFFSETS; i++) {
        TRY(check_vector(call, i, types[i]));
        TRY(i > PLACEMENTS ? check_count(call, i, tables + (i == DIM_OFFSETS)) : OK);
    }
    TRY(check_bags(call, INDICES, OFFSETS, (int64_t)tables, &batch));
    int weights = call->input_count > INDEX_WEIGHTS ? INDEX_WEIGHTS : 0;
    if (weights) {
        TRY(check_type(call, weights, T_REAL));
        TRY(check_shape(call, weights, &call->in[INDICES]->shape));
    }
    TRY(set_output(call, 0, op->type, SHAPE(batch, op->width)));
    return plan_bags(call, tables * (size_t)batch, (size_t)op->width, weights, call->plan);
}

// A table has as many rows as fit between its start and the end of its buffer.
static Status locate_table(const Call *call, size_t index, size_t width, RowTable *table) {
    const SplitTables *op = call->op;
    int64_t placement = index_at(call->in[PLACEMENTS], index);
    int64_t start = index_at(call->in[WEIGHTS_OFFSETS], index);
    uint8_t coding = ((const uint8_t *)call->in[WEIGHTS_TYPES]->data)[index];
    REQUIRE(placement >= 1 && placement <= PLACED_ON_HOST, "the placement cannot be %lld",
            (long long)placement);
    REQUIRE(coding <= ROW_NIBBLES, "the row type cannot be %d", coding);
    REQUIRE(coding != ROW_NIBBLES || width % 2 == 0, "4-bit rows cannot be %zu wide", width);
    const Tensor *buffer = call->in[placement == PLACED_ON_HOST ? DEV_WEIGHTS : UVM_WEIGHTS];
    REQUIRE((uint64_t)start <= tensor_count(buffer), "it starts at byte %lld of %zu",
            (long long)start, tensor_count(buffer));

    size_t header = coding >= ROW_BYTES ? HALF_PARAMETER_BYTES : 0;
    uint64_t room = tensor_count(buffer) - (uint64_t)start;
    uint64_t size = header + row_bytes(coding, width);
    uint64_t alignment = (uint64_t)op->alignment;
    uint64_t stride = (MAX(size, 1) + alignment - 1) / alignment * alignment;
    *table = (RowTable){.coding = coding, .width = width, .has_half_parameters = true};
    if (size <= room && room > 0) {
        table->count = (size_t)((room - size) / stride + 1);
        table->stride = (size_t)stride;
        table->parameter_stride = table->stride;
        table->scales = element_at(buffer, (size_t)start);
        table->offsets = table->scales + header / 2;
        table->values = table->scales + header;
    }
    return OK;
}

static Status pool_table(const Call *call, void *job, size_t table) {
    const SplitTables *op = call->op;
    Bags bags = *(const Bags *)job;
    Segment columns;
    TRY(read_part(call->in[DIM_OFFSETS], "dim_offsets", table, (size_t)op->width, &columns));
    TRY(in_table(table, locate_table(call, table, columns.end - columns.begin, &bags.table)));
    bags.segments += table * bags.count;
    bags.first = columns.begin;
    return in_table(table, pool_bags(&bags));
}

static Status split_run(Call *call) {
    size_t tables = tensor_count(call->in[PLACEMENTS]);
    int64_t first_column = index_at(call->in[DIM_OFFSETS], 0);
    REQUIRE(first_column == 0, "dim_offsets starts at %lld, not 0", (long long)first_column);
    Bags bags;
    TRY(start_tables(call, INDICES, OFFSETS, tables, &bags));
    bags.pooling = ((const SplitTables *)call->op)->pooling;
    return work_turns(call, tables, pool_table, &bags);
}

#define SPLIT(input_count)                                                            \
    .inputs = {input_count, input_count}, .op_size = sizeof(SplitTables),             \
    .plan_size = sizeof(BagPlan), .prepare = split_prepare, .reshape = split_reshape, \
    .run = split_run

const Operator weft_table_operators[] = {
    WEFT_AND_BARE(BatchedUnaryEmbeddingsBags, .inputs = {4, 4}, .flags = OP_LOOKS_UP,
                  .plan_size = sizeof(BagPlan), .types = T_REAL, .infer = infer_same_rank,
                  .reshape = unary_reshape, .run = unary_run),
    WEFT_AND_BARE(IntNBitSplitEmbeddingBags, SPLIT(INDEX_WEIGHTS)),
    WEFT_AND_BARE(IntNBitSplitEmbeddingWeightedBags, SPLIT(INDEX_WEIGHTS + 1)),
    {0},
};
