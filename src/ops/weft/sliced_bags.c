#include "ops/weft/sliced_bags.h"

#include <math.h>

#include "ops/core/elements.h"
#include "ops/core/work.h"

typedef struct {
    BagStyle style;
    Pooling pooling;
    int64_t padding;
} SlicedBags;

// A bag's bounds as the model gives them, before they are clamped.
typedef struct {
    int64_t start;
    int64_t end;
} Bounds;

static Status sliced_prepare(Setup *setup) {
    Node *node = setup->node;
    *(SlicedBags *)setup->op = (SlicedBags){(BagStyle)node_int(node, SLICED_STYLE, 0),
                                            (Pooling)node_int(node, SLICED_POOLING, 0),
                                            node_int(node, SLICED_PADDING, -1)};
    return OK;
}

static void sliced_infer(Node *node) {
    infer_same_type(node);
    infer_shape(node, 0, SHAPE(UNKNOWN, input_fact(node, SLICED_TABLE)->shape.dims[1]));
}

static int64_t position_count(const Call *call) {
    return call->in[is_present(call->in[SLICED_INDICES]) ? SLICED_INDICES : SLICED_TABLE]
        ->shape.dims[0];
}

static Status sliced_reshape(Call *call) {
    const Tensor *table = call->in[SLICED_TABLE];
    bool has_ends = is_present(call->in[SLICED_ENDS]);
    int64_t count = 0;
    TRY(read_int(call, SLICED_COUNT, &count));
    for (int i = SLICED_STARTS; i <= SLICED_INDICES; i++) {
        TRY(check_type(call, i, T_INDEX));
    }
    int64_t starts = call->in[SLICED_STARTS]->shape.dims[0];
    int64_t ends = has_ends ? call->in[SLICED_ENDS]->shape.dims[0] : starts - 1;
    count = MAX(count, 0);
    REQUIRE(count == 0 || count <= MIN(starts, ends), "there are %lld offsets for %lld bags",
            (long long)starts, (long long)count);
    TRY(check_same_type(call, SLICED_TABLE, SLICED_WEIGHTS, SLICED_WEIGHTS));
    TRY(check_count(call, SLICED_WEIGHTS, (size_t)position_count(call)));
    TRY(set_output(call, 0, table->type, SHAPE(count, table->shape.dims[1])));
    return plan_bags(call, (size_t)count, (size_t)table->shape.dims[1], SLICED_WEIGHTS, call->plan);
}

static Bounds bounds_of(const Call *call, size_t bag) {
    const Tensor *starts = call->in[SLICED_STARTS];
    const Tensor *ends = call->in[SLICED_ENDS];
    return (Bounds){index_at(starts, bag),
                    is_present(ends) ? index_at(ends, bag) : index_at(starts, bag + 1)};
}

static uint32_t clamp_bound(int64_t bound, int64_t total) {
    return (uint32_t)(bound < 0 ? MAX(bound + total, 0) : MIN(bound, total));
}

static void clear_row(const Tensor *output, size_t row) {
    size_t width = (size_t)output->shape.dims[1];
    for (size_t i = row * width; i < (row + 1) * width; i++) {
        store_double(output, i, 0);
    }
}

static Status slice_segments(const Call *call, int64_t special, int64_t limit, Bags *bags) {
    const SlicedBags *op = call->op;
    int64_t total = position_count(call);
    for (size_t bag = 0; bag < bags->count; bag++) {
        Bounds bounds = bounds_of(call, bag);
        if (op->style == STYLE_DYNAMO_PADDED) {
            REQUIRE(bounds.start >= bounds.end || (bounds.start >= 0 && bounds.end <= total),
                    "bag %zu runs from offset %lld to %lld, among %lld indices", bag,
                    (long long)bounds.start, (long long)bounds.end, (long long)total);
            bounds.end = bounds.start >= bounds.end ? 0 : bounds.end;
        } else if (op->pooling == POOL_MAX && (int64_t)bag == special) {
            bounds.end = limit;
        }
        uint32_t begin = clamp_bound(bounds.start, total);
        bags->segments[bag] = (Segment){begin, MAX(begin, clamp_bound(bounds.end, total))};
    }
    return OK;
}

static Status sliced_run(Call *call) {
    const SlicedBags *op = call->op;
    int64_t special = -1;
    int64_t limit = 0;
    TRY(read_int(call, SLICED_SPECIAL_BAG, &special));
    TRY(read_int(call, SLICED_LIMIT, &limit));
    Bags bags;
    TRY(start_bags(call, call->plan, &bags));
    bags.table = float_table(call->in[SLICED_TABLE]);
    bags.indices = is_present(call->in[SLICED_INDICES]) ? call->in[SLICED_INDICES] : NULL;
    bags.wraps = true;
    bags.padding = op->padding;
    bags.pooling = op->pooling;
    bags.empty = op->style != STYLE_DYNAMO_PADDED && op->pooling == POOL_MAX ? -INFINITY : 0;
    if (work_is_new(call)) {
        TRY(slice_segments(call, special, limit, &bags));
    }
    if (op->style == STYLE_DYNAMO && special >= 0 && (uint64_t)special < bags.count) {
        bags.odd_bag = special;
        bags.odd_divisor =
            (float)MAX((double)limit - (double)bounds_of(call, (size_t)special).start, 1);
    }
    TRY(pool_bags(&bags));

    for (size_t bag = 0; op->style == STYLE_DYNAMO && op->pooling != POOL_SUM && bag < bags.count;
         bag++) {
        Bounds bounds = bounds_of(call, bag);
        bool is_sum_of_nothing = op->pooling == POOL_MEAN && (int64_t)bag == special &&
                                 bags.segments[bag].begin == bags.segments[bag].end;
        if (bounds.start == bounds.end || is_sum_of_nothing) {
            clear_row(call->out[0], bag);
        }
    }
    return OK;
}

const Operator weft_sliced_operators[] = {
    {.id = INTERNAL_SlicedBags,
     .inputs = {SLICED_ENDS, SLICED_INPUT_COUNT},
     .flags = OP_LOOKS_UP,
     .shape_inputs = INPUT(SLICED_COUNT),
     .op_size = sizeof(SlicedBags),
     .plan_size = sizeof(BagPlan),
     .types = T_REAL,
     .infer = sliced_infer,
     .prepare = sliced_prepare,
     .reshape = sliced_reshape,
     .run = sliced_run},
    {0},
};
