// The reduction driver: it folds any set of axes, of any numeric type, on the pool's threads.
//
// Each run of neighbouring reduced axes is one stage, which folds the middle of [outer, length,
// inner]. The order of a sum depends only on the shape. A Reduction belongs in an operator's plan.
#pragma once

#include "ops/core/call.h"

typedef enum {
    // The first four are kernels/reduce/reduce_loops.h's, in its order.
    REDUCE_SUM,
    REDUCE_SQUARES,
    REDUCE_MAX,
    REDUCE_MIN,
    REDUCE_MAGNITUDES,
    REDUCE_PRODUCT,
    REDUCE_LOG_SUM_EXP,
} ReductionKind;

typedef struct {
    size_t outer;
    size_t length;
    size_t inner;
    size_t scratch; // Where its totals go.
} ReductionStage;

typedef struct {
    ReductionKind kind;
    DType computed;
    size_t length; // How many elements go into each total.
    int stage_count;
    ReductionStage stages[(MAX_RANK + 1) / 2];
} Reduction;

// For `reshape`, once output 0 is set. It folds input 0 over `axes`, which has a bit for each.
// Integers are folded as floats if `needs_floats`.
Status reduction_plan(Reduction *reduction, Call *call, ReductionKind kind, uint32_t axes,
                      bool needs_floats);

// For `run`. Gives the totals, in the shape of output 0 and in the computed type. They lie in that
// output's own memory if it has that type, and otherwise in scratch.
Status reduction_run(const Call *call, const Reduction *reduction, Tensor *totals);
