#include "ops/weft/bags.h"

#include <math.h>

#include "ops/core/elements.h"
#include "ops/core/work.h"

Status plan_bags(Call *call, size_t count, size_t widest, int weights_index, BagPlan *plan) {
    *plan = (BagPlan){.count = count, .widest = widest};
    if (weights_index) {
        TRY(plan_input(call, weights_index, WEFT_FLOAT32, false, &plan->weights));
    }
    TRY(reserve_segments(call, count, &plan->segments_offset));
    return reserve_scratch(call, (uint64_t)thread_count() * widest, sizeof(float),
                           &plan->totals_offset);
}

Status start_bags(const Call *call, BagPlan *plan, Bags *bags) {
    const void *weights = NULL;
    TRY(plan->weights.index ? adapt_input(call, &plan->weights, &weights) : OK);
    *bags = (Bags){.call = call,
                   .plan = plan,
                   .padding = -1,
                   .weights = weights,
                   .segments = scratch_at(call, plan->segments_offset),
                   .count = plan->count,
                   .stride = plan->widest};
    return OK;
}

RowTable float_table(const Tensor *tensor) {
    size_t width = shape_span(&tensor->shape, 1, tensor->shape.rank);
    return (RowTable){.coding = tensor->type == WEFT_FLOAT32 ? ROW_FLOAT32 : ROW_FLOAT16,
                      .count = (size_t)tensor->shape.dims[0],
                      .width = width,
                      .values = tensor->data,
                      .stride = width * dtype_size(tensor->type)};
}

// A call for each index would cost a tenth as much as fetching its row.
static inline __attribute__((always_inline)) int64_t row_at(const Bags *bags, size_t position) {
    int64_t index = bags->indices ? index_at(bags->indices, position) : (int64_t)position;
    return index < 0 && bags->wraps ? index + (int64_t)bags->table.count : index;
}

// The rows of a range of bags, in order. They are fetched many at a time, across the bags' ends.
enum { QUEUE_LENGTH = 128 };

typedef struct {
    const Segment *segment; // Where the rows after these come from.
    const Segment *last;
    size_t position;
    size_t taken;
    size_t count;
    uint32_t rows[QUEUE_LENGTH];
} RowQueue;

static void refill(const Bags *bags, RowQueue *queue) {
    size_t count = 0;
    for (;;) {
        size_t position = queue->position;
        size_t end = MIN(queue->segment->end, position + QUEUE_LENGTH - count);
        for (; position < end; position++) {
            queue->rows[count++] = (uint32_t)row_at(bags, position);
        }
        queue->position = position;
        if (count == QUEUE_LENGTH || queue->segment == queue->last) {
            break;
        }
        queue->position = (++queue->segment)->begin;
    }
    queue->taken = 0;
    queue->count = count;
    prefetch_rows(&bags->table, queue->rows, count);
}

// Gives the number of rows that took part.
static size_t pool_segment(const Bags *bags, Segment segment, RowQueue *queue, float *totals) {
    size_t pooled = 0;
    for (size_t position = segment.begin; position < segment.end;) {
        Picks picks;
        size_t count = 0;
        for (; position < segment.end && count < MOST_PICKS; position++) {
            if (queue->taken == queue->count) {
                refill(bags, queue);
            }
            uint32_t row = queue->rows[queue->taken++];
            picks.rows[count] = row;
            picks.weights[count] = bags->weights ? bags->weights[position] : 1;
            count += row != bags->padding;
        }
        picks.count = count;
        pool_rows(&bags->table, &picks, bags->pooling == POOL_MAX, totals);
        pooled += count;
    }
    return pooled;
}

static void fill(float *values, size_t count, float value) {
    for (size_t i = 0; i < count; i++) {
        values[i] = value;
    }
}

static void pool_range(void *job, size_t begin, size_t end, int worker) {
    const Bags *bags = job;
    const Tensor *output = bags->call->out[0];
    size_t width = bags->table.width;
    float *own = scratch_at(bags->call, bags->plan->totals_offset);
    own += (size_t)worker * bags->plan->widest;
    RowQueue queue = {&bags->segments[begin], &bags->segments[end - 1],
                      .position = bags->segments[begin].begin};
    for (size_t bag = begin; bag < end; bag++) {
        size_t first = bags->first + bag * bags->stride;
        float *totals = output->type == WEFT_FLOAT32 ? (float *)output->data + first : own;
        fill(totals, width, bags->pooling == POOL_MAX ? -INFINITY : 0);
        size_t pooled = pool_segment(bags, bags->segments[bag], &queue, totals);
        if (pooled == 0) {
            fill(totals, width, bags->empty);
        }
        bool is_odd = bags->odd_divisor != 0 && (int64_t)bag == bags->odd_bag;
        float divisor = is_odd ? bags->odd_divisor : (float)pooled;
        for (size_t i = 0; bags->pooling == POOL_MEAN && pooled > 0 && i < width; i++) {
            totals[i] /= divisor;
        }
        if (totals == own) {
            store_floats(output, first, width, totals);
        }
    }
}

static Status check_rows(const Call *call, void *job, size_t begin, size_t end) {
    (void)call;
    const Bags *bags = job;
    for (size_t bag = begin; bag < end; bag++) {
        Segment segment = bags->segments[bag];
        for (size_t position = segment.begin; position < segment.end; position++) {
            size_t row = 0;
            if ((uint64_t)row_at(bags, position) >= bags->table.count) {
                TRY(read_index(bags->indices, position, bags->table.count, &row));
            }
        }
    }
    return OK;
}

Status pool_bags(Bags *bags) {
    // A row is rarely in the cache, and fetching it costs more than adding it.
    enum { COST_PER_INDEX = 16, COST_PER_ROW = 200 };
    const Call *call = bags->call;
    if (work_is_new(call)) {
        uint64_t rows = 0;
        for (size_t bag = 0; bag < bags->count; bag++) {
            rows += bags->segments[bag].end - bags->segments[bag].begin + 1;
        }
        bags->plan->rows = rows;
    }
    uint64_t length = bags->plan->rows / MAX(bags->count, 1);
    // Segments may overlap, so even checking them can be long.
    TRY(work_in_order(call, bags->count, length * COST_PER_INDEX, check_rows, bags));
    return work_ranges(call, bags->table.width > 0 ? bags->count : 0,
                       length * (COST_PER_ROW + (uint64_t)bags->table.width * 4), pool_range, bags);
}
