// The embedding lookup that every kind of bag comes down to. A bag is a segment of the indices, and
// its result is the sum, mean or maximum of the rows that they pick.
//
// `reshape` fills a BagPlan. `run` then calls start_bags, walks its segments into place, and
// ends with pool_bags, which shares the bags among the pool's threads. Several tables take a turn
// each.
#pragma once

#include "kernels/movement/embedding.h"
#include "ops/product/adapters.h"
#include "ops/weft/domain.h"

// Numbered as in PyTorch.
typedef enum { POOL_SUM, POOL_MEAN, POOL_MAX } Pooling;

typedef struct {
    size_t count;
    size_t widest;
    size_t segments_offset;
    size_t totals_offset;
    InputAdapter weights; // Its index is 0 if the operator has none.
    uint64_t rows;        // That the bags of the current table pick, and one more for each bag.
} BagPlan;

typedef struct {
    const Call *call;
    BagPlan *plan;
    RowTable table;
    const Tensor *indices; // NULL if each position is its own row.
    bool wraps;            // Whether a negative index counts from the end.
    int64_t padding;       // A row that is skipped and not counted, or a negative number.
    const float *weights;  // NULL, or one for each position.
    Pooling pooling;
    float empty; // What a bag without rows gives.
    // Unless `odd_divisor` is 0, the mean of bag `odd_bag` divides by it, and not by its count.
    int64_t odd_bag;
    float odd_divisor;

    Segment *segments;
    size_t count;
    // Bag b goes to output 0, from element first + b * stride on.
    size_t first;
    size_t stride;
} Bags;

// For `count` bags of at most `widest` columns, with weights in input `weights_index` unless it is
// 0.
Status plan_bags(Call *call, size_t count, size_t widest, int weights_index, BagPlan *plan);

// All of the planned bags, as sums that fill the output. The table and indices are left to set.
Status start_bags(const Call *call, BagPlan *plan, Bags *bags);
// The slices of a float32 or float16 tensor along its first axis.
RowTable float_table(const Tensor *tensor);
// Refuses an index outside the table.
Status pool_bags(Bags *bags);
