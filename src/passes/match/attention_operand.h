// Follows a query, key or value back from its product, past everything that attention can do itself
// as it reads: transposing, scaling, widening and repeating heads.
#pragma once

#include "ops/analysis/symbolic.h"
#include "ops/attention/heads.h"
#include "passes/core/pass.h"

typedef struct {
    Value *value;
    // The axis of the batch, head, position and feature, once leading axes of one element have
    // brought the rank up to four.
    int axes[HEADS_RANK];
    double scale;
    int64_t repeats; // Of each head.
    // If repeating may also stretch a lone batch: a list of sizes that starts with the batch's.
    Value *stretch;
} Operand;

typedef struct {
    bool takes_scale;
    bool takes_repeats;
    bool takes_narrow; // Not for the query, whose type is the result's.
    // Optional: the product has batches and heads on one axis, and they must be taken apart into
    // these two dimensions.
    const Symbolic *stack;
} OperandRules;

// Finds the earliest form of the operand whose features are on its last axis. False if it has none.
bool follow_operand(Operand *operand, const OperandRules *rules);

// If the value is another one times or over a finite constant that is not 0, gives that other one
// and updates `*scale`. Else gives NULL.
Value *unscaled(const Value *value, double *scale);

// The dimension of one of the last four axes.
Symbolic padded_dimension(const Value *value, int axis);
// Whether two axes from `first` on, of the last four, have these dimensions.
bool has_dimensions(const Value *value, int first, const Symbolic *dimensions);
