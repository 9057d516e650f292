// The inner loops of tree ensembles and support vector machines. The caller owns every buffer. The
// functions hold no state and are safe on any thread.
#pragma once

#include <stddef.h>
#include <stdint.h>

// A walk at this branch goes on to branch `next`, plus one if feature <= threshold. A leaf is a
// branch that leads to itself, with a threshold of NaN.
typedef struct {
    double threshold;
    uint32_t feature;
    uint32_t next;
} Branch;

enum { TREE_LANES = 8 };

// Moves each of the walks in `at` down to its leaf. Walk i reads the features in rows[i]. Taking
// them together, without jumps, hides the waits for memory and leaves nothing to mispredict.
void trees_descend(const Branch *branches, const double *const rows[TREE_LANES],
                   uint32_t at[TREE_LANES]);

// The squared distance from `point` to each of `count` vectors, which all have `size` values.
void f32_squared_distances(const float *point, const float *vectors, size_t count, size_t size,
                           float *distances);
