// The operators that move sparse features about.
#include <string.h>

#include "ops/analysis/symbolic.h"
#include "ops/core/elements.h"
#include "ops/core/work.h"
#include "ops/indexing/indices.h"
#include "ops/movement/view.h"
#include "ops/weft/domain.h"

// ---- Embedding ----

static Status embedding_prepare(Setup *setup) {
    int64_t scale = node_int(setup->node, "scale", 0);
    int64_t sparse = node_int(setup->node, "sparse", 0);
    REQUIRE(!scale && !sparse, "scale and sparse must be 0, not %lld and %lld", (long long)scale,
            (long long)sparse);
    *(int64_t *)setup->op = node_int(setup->node, "padIdx", -1);
    return OK;
}

static Status embedding_reshape(Call *call) {
    int64_t padding = *(const int64_t *)call->op;
    const int64_t *table = call->in[0]->shape.dims;
    Shape shape = call->in[1]->shape;
    TRY(check_rank(call, 0, 2, 2));
    REQUIRE(padding >= -1 && padding < table[0], "padIdx %lld is not one of %lld rows",
            (long long)padding, (long long)table[0]);
    TRY(reserve_positions(call, shape_count(&shape)));
    TRY(check_rank_limit(shape.rank + 1));
    shape.dims[shape.rank++] = table[1];
    return set_output(call, 0, call->in[0]->type, &shape);
}

static Status embedding_run(Call *call) {
    const Tensor *table = call->in[0];
    size_t width = (size_t)table->shape.dims[1];
    size_t count = tensor_count(call->in[1]);
    int32_t *rows = call->scratch;
    for (size_t i = 0; work_is_new(call) && i < count; i++) {
        size_t row = 0;
        TRY(read_index(call->in[1], i, (size_t)table->shape.dims[0], &row));
        rows[i] = (int32_t)row;
    }
    TRY(gather_axis(call, table, 0, rows, count));
    for (size_t i = 0; i < count; i++) {
        if (rows[i] == *(const int64_t *)call->op) {
            memset(element_at(call->out[0], i * width), 0, width * dtype_size(table->type));
        }
    }
    return OK;
}

// ---- GatherRanges ----

typedef struct {
    bool is_fixed;
    int64_t size;
} RangesLimit;

static Status ranges_prepare(Setup *setup) {
    *(RangesLimit *)setup->op = (RangesLimit){node_has(setup->node, "maxOutputSize"),
                                              node_int(setup->node, "maxOutputSize", MAX_ELEMENTS)};
    return OK;
}

// Checks the ranges, makes the output of lengths, and gives their total.
static Status measure_ranges(Call *call, int64_t *total) {
    const Tensor *ranges = call->in[1];
    size_t per_example = (size_t)ranges->shape.dims[1];
    int64_t size = call->in[0]->shape.dims[0];
    TRY(create_output(call, 1, ranges->type, SHAPE(ranges->shape.dims[0])));
    size_t examples = per_example || wants_output(call, 1) ? (size_t)ranges->shape.dims[0] : 0;
    for (size_t example = 0; example < examples; example++) {
        int64_t before = *total;
        for (size_t i = example * per_example; i < (example + 1) * per_example; i++) {
            int64_t start = index_at(ranges, 2 * i);
            int64_t length = index_at(ranges, 2 * i + 1);
            REQUIRE(start >= 0 && length >= 0 && length <= size - start,
                    "the range of %lld from %lld is outside the %lld elements", (long long)length,
                    (long long)start, (long long)size);
            *total += length;
        }
        if (wants_output(call, 1)) {
            store_int(call->out[1], example, *total - before);
        }
    }
    return OK;
}

static Status ranges_run(Call *call) {
    const RangesLimit *op = call->op;
    const Tensor *data = call->in[0];
    const Tensor *ranges = call->in[1];
    int64_t *measured = call->plan;
    TRY(check_rank(call, 0, 1, 1));
    TRY(check_type(call, 1, T_INDEX));
    TRY(check_rank(call, 1, 3, 3));
    TRY(check_shape(call, 1, SHAPE(ranges->shape.dims[0], ranges->shape.dims[1], 2)));
    if (work_is_new(call)) {
        *measured = 0;
        TRY(measure_ranges(call, measured));
    }
    int64_t total = *measured;
    REQUIRE(total <= op->size, "the ranges hold %lld elements, and there is room for %lld",
            (long long)total, (long long)op->size);
    TRY(create_output(call, 0, data->type, SHAPE(op->is_fixed ? op->size : total)));
    if (op->is_fixed) {
        TRY(fill_tensor(call, call->out[0], zero_element(data->type)));
    }
    size_t written = 0;
    for (size_t i = 0; written < (size_t)total; i += 2) {
        size_t length = (size_t)index_at(ranges, i + 1);
        copy_elements(call->out[0], written, data, (size_t)index_at(ranges, i), length);
        written += length;
    }
    return OK;
}

// ---- BatchSparseToDense ----

typedef struct {
    int64_t width;
    float blank;
} Densify;

static Status densify_prepare(Setup *setup) {
    *(Densify *)setup->op = (Densify){node_int(setup->node, "dense_last_dim", 0),
                                      node_float(setup->node, "default_value", 0)};
    return node_require(setup->node, "dense_last_dim");
}

static Status densify_reshape(Call *call) {
    const Densify *op = call->op;
    TRY(check_vector(call, 0, T_INDEX));
    TRY(check_vector(call, 1, T_INDEX));
    TRY(check_type(call, 2, T_REAL));
    TRY(check_shape(call, 2, &call->in[1]->shape));
    TRY(reserve_segments(call, tensor_count(call->in[0]), call->plan));
    return set_output(call, 0, call->in[2]->type, SHAPE(call->in[0]->shape.dims[0], op->width));
}

static Status densify_run(Call *call) {
    const Densify *op = call->op;
    const Tensor *output = call->out[0];
    Segment *segments = scratch_at(call, *(const size_t *)call->plan);
    size_t width = (size_t)op->width;
    if (work_is_new(call)) {
        TRY(segments_by_lengths(call->in[0], tensor_count(call->in[1]), true, segments));
    }
    float blank = 0;
    store_floats(&(Tensor){.type = output->type, .data = &blank}, 0, 1, &op->blank);
    TRY(fill_tensor(call, output, &blank));
    for (size_t row = 0; row < (size_t)output->shape.dims[0]; row++) {
        for (size_t position = segments[row].begin; position < segments[row].end; position++) {
            size_t column = 0;
            TRY(read_index(call->in[1], position, width, &column));
            copy_elements(output, row * width + column, call->in[2], position, 1);
        }
    }
    return OK;
}

// ---- FillExamplesWithIndicator ----

static Status fill_reshape(Call *call) {
    TRY(check_rank(call, 0, 1, MAX_RANK));
    TRY(check_vector(call, 1, T_BOOL | T_INDEX));
    Shape shape = with_rows(&call->in[0]->shape, tensor_count(call->in[1]));
    return set_output(call, 0, call->in[0]->type, &shape);
}

static Status fill_run(Call *call) {
    const Tensor *data = call->in[0];
    size_t rows = (size_t)data->shape.dims[0];
    size_t width = shape_span(&data->shape, 1, data->shape.rank);
    size_t examples = tensor_count(call->in[1]);
    size_t marked = 0;
    TRY(fill_tensor(call, call->out[0], zero_element(data->type)));
    for (size_t example = 0; example < examples; example++) {
        if (tensor_int(call->in[1], example) != 0 && marked++ < rows) {
            copy_elements(call->out[0], example * width, data, (marked - 1) * width, width);
        }
    }
    REQUIRE(marked == rows, "%zu indicators are set for %zu rows", marked, rows);
    return OK;
}

// ---- BatchOneHot ----

static Status one_hot_reshape(Call *call) {
    const Tensor *data = call->in[0];
    TRY(check_rank(call, 0, 2, 2));
    TRY(check_vector(call, 1, T_INDEX));
    TRY(check_count(call, 1, (size_t)data->shape.dims[1]));
    TRY(check_vector(call, 2, TYPE_BIT(data->type)));
    TRY(reserve_segments(call, tensor_count(call->in[1]), call->plan));
    return set_output(call, 0, data->type, SHAPE(data->shape.dims[0], call->in[2]->shape.dims[0]));
}

static bool elements_equal(const Tensor *a, size_t i, const Tensor *b, size_t j) {
    return dtype_in(a->type, T_FLOAT) ? tensor_float(a, i) == tensor_float(b, j)
                                      : tensor_int(a, i) == tensor_int(b, j);
}

static Status one_hot_run(Call *call) {
    const Tensor *data = call->in[0];
    Segment *runs = scratch_at(call, *(const size_t *)call->plan);
    size_t features = tensor_count(call->in[1]);
    size_t width = tensor_count(call->in[2]);
    size_t count = tensor_count(data);
    if (work_is_new(call)) {
        TRY(segments_by_lengths(call->in[1], width, true, runs));
    }
    TRY(fill_tensor(call, call->out[0], zero_element(data->type)));
    for (size_t i = 0; i < count; i++) {
        for (size_t column = runs[i % features].begin; column < runs[i % features].end; column++) {
            if (elements_equal(data, i, call->in[2], column)) {
                store_int(call->out[0], i / features * width + column, 1);
            }
        }
    }
    return OK;
}

// ---- Flip ----

static Status flip_prepare(Setup *setup) {
    *(int64_t *)setup->op = node_int(setup->node, "axis", 0);
    return OK;
}

static Status flip_reshape(Call *call) {
    const Shape *shape = &call->in[0]->shape;
    View *view = call->plan;
    int axis = 0;
    TRY(resolve_axis(*(const int64_t *)call->op, shape->rank, &axis));
    *view = view_of(call->in[0]);
    view_slice(view, axis, MAX(shape->dims[axis] - 1, 0), shape->dims[axis], -1);
    return set_output_from_view(call, 0, shape, view);
}

const Operator weft_sparse_operators[] = {
    WEFT_AND_BARE(Embedding, .inputs = {2, 2}, .flags = OP_LOOKS_UP, .op_size = sizeof(int64_t),
                  .types = T_REAL, .infer = infer_same_type, .prepare = embedding_prepare,
                  .reshape = embedding_reshape, .run = embedding_run),
    EVERY_SPELLING(GatherRanges, .inputs = {2, 2}, .outputs = {1, 2}, .flags = OP_DATA_DEPENDENT,
                   .op_size = sizeof(RangesLimit), .plan_size = sizeof(int64_t),
                   .prepare = ranges_prepare, .run = ranges_run),
    EVERY_SPELLING(BatchSparseToDense, .inputs = {3, 3}, .op_size = sizeof(Densify),
                   .plan_size = sizeof(size_t), .prepare = densify_prepare,
                   .reshape = densify_reshape, .run = densify_run),
    EVERY_SPELLING(FillExamplesWithIndicator, .inputs = {2, 2}, .types = T_NUMBER,
                   .infer = infer_same_rank, .reshape = fill_reshape, .run = fill_run),
    EVERY_SPELLING(BatchOneHot, .inputs = {3, 3}, .plan_size = sizeof(size_t), .types = T_NUMBER,
                   .infer = infer_same_rank, .reshape = one_hot_reshape, .run = one_hot_run),
    WEFT_AND_BARE(Flip, .inputs = {1, 1}, .flags = OP_MAY_VIEW, .op_size = sizeof(int64_t),
                  .plan_size = sizeof(View), SAME_SHAPE, .prepare = flip_prepare,
                  .reshape = flip_reshape, .run = run_view),
    {0},
};
