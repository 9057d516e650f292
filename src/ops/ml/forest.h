// Decision trees in the form that runs, whichever operator described them. A forest lives in its
// model's arena and is read-only once it is built.
#pragma once

#include "kernels/ml/predict.h"
#include "ops/ml/predictor.h"

// Numbered as in TreeEnsemble.
typedef enum {
    TEST_LEQ,
    TEST_LT,
    TEST_GTE,
    TEST_GT,
    TEST_EQ,
    TEST_NEQ,
    TEST_MEMBER,
    TEST_LEAF
} Test;
typedef enum { AGGREGATE_AVERAGE, AGGREGATE_SUM, AGGREGATE_MIN, AGGREGATE_MAX } Aggregate;

// What a leaf gives to one score. A leaf has a list of them, which ends at vote 0.
typedef struct {
    double weight;
    uint32_t target;
    uint32_t next;
} Vote;

// A node as the model describes it.
typedef struct {
    Test test;
    bool is_missing_true; // Whether NaN passes the test.
    uint32_t feature;
    uint32_t children[2]; // The nodes for failing the test, and for passing it.
    uint32_t first_vote;  // For a leaf.
    const double *values; // The threshold, or the members.
    size_t value_count;
} TreeNode;

typedef struct {
    Predictor predictor;
    Aggregate aggregate;
    const double *base_scores; // NULL for zeros.
    const Vote *votes;
    size_t tree_count;

    // Set by forest_build. Tree t starts at branch t.
    Branch *branches;
    uint32_t *first_votes; // For each branch that is a leaf.
} Forest;

// Completes a forest. Children and roots must be among the nodes. It refuses a cycle. What it needs
// only for the time being comes from `temporary`.
Status forest_build(Forest *forest, const TreeNode *nodes, size_t node_count, const uint32_t *roots,
                    Arena *arena, Arena *temporary);
