// Every test is rewritten in terms of one comparison, feature <= threshold, so that a walk has no
// cases. Each feature also comes negated, which gives >=. NaN fails both, and so a test chooses
// where a missing value goes by choosing between the two.
#include "ops/ml/forest.h"

#include <math.h>

// ---- Running ----

// Sums round at each step to the input's precision. When votes are even, that rounding picks the
// label, and this way it is the label that onnxruntime gives.
static void cast_votes(const Forest *forest, uint32_t leaf, bool is_double, double *scores) {
    for (uint32_t next = forest->first_votes[leaf]; next;) {
        const Vote *vote = &forest->votes[next];
        double *score = &scores[vote->target];
        if (forest->aggregate <= AGGREGATE_SUM) {
            double sum = *score + vote->weight;
            *score = is_double ? sum : (float)sum;
        } else if (isnan(*score) ||
                   (vote->weight < *score) == (forest->aggregate == AGGREGATE_MIN)) {
            *score = vote->weight;
        }
        next = vote->next;
    }
}

// Lanes take the rows of one tree and then those of the next, so they are full for any batch, and
// a row always gets its votes in the order of the trees.
static void walk_trees(const Forest *forest, const RowBlock *block) {
    const double *features = block->work;
    size_t stride = 2 * forest->predictor.feature_count;
    size_t row = 0;
    for (uint32_t tree = 0; tree < forest->tree_count;) {
        const double *rows[TREE_LANES];
        double *scores[TREE_LANES];
        uint32_t at[TREE_LANES];
        size_t used = 0;
        for (size_t lane = 0; lane < TREE_LANES; lane++) {
            bool is_used = tree < forest->tree_count;
            rows[lane] = features + row * stride;
            scores[lane] = block->scores + row * forest->predictor.score_count;
            at[lane] = is_used ? tree : at[0];
            used += is_used;
            if (++row == block->rows) {
                row = 0;
                tree++;
            }
        }
        trees_descend(forest->branches, rows, at);
        for (size_t lane = 0; lane < used; lane++) {
            cast_votes(forest, at[lane], block->was_double, scores[lane]);
        }
    }
}

static void score_trees(const Predictor *predictor, const RowBlock *block) {
    const Forest *forest = (const Forest *)predictor;
    double *signed_features = block->work;
    for (size_t row = 0; row < block->rows; row++) {
        const double *features = (const double *)block->features + row * block->stride;
        for (size_t i = 0; i < predictor->feature_count; i++) {
            *signed_features++ = features[i];
            *signed_features++ = -features[i];
        }
    }
    // For a minimum or a maximum, NaN marks a score that has had no vote.
    bool is_extreme = forest->aggregate > AGGREGATE_SUM;
    size_t count = block->rows * predictor->score_count;
    for (size_t i = 0; i < count; i++) {
        block->scores[i] = is_extreme ? NAN : 0;
    }
    walk_trees(forest, block);
    for (size_t i = 0; i < count; i++) {
        double score = is_extreme && isnan(block->scores[i]) ? 0 : block->scores[i];
        score /= forest->aggregate == AGGREGATE_AVERAGE ? (double)forest->tree_count : 1;
        block->scores[i] =
            score + (forest->base_scores ? forest->base_scores[i % predictor->score_count] : 0);
    }
}

// ---- Building ----

// Branches lie in pairs, each a copy of the entry of the node that it stands for.
typedef struct {
    Forest *forest;
    const TreeNode *nodes;
    Branch *entries; // For each node, its first comparison.
} Layout;

// Removes nodes that nothing leads to, until only cycles and what hangs from them are left.
// `freed` then lists each node before its children.
static Status sort_nodes(const TreeNode *nodes, size_t count, Arena *temporary, uint32_t *freed) {
    uint32_t *parents = arena_alloc(temporary, count, sizeof(uint32_t));
    TRY_ALLOC(parents);
    size_t freed_count = 0;
    for (size_t i = 0; i < 2 * count; i++) {
        parents[nodes[i / 2].children[i % 2]] += nodes[i / 2].test != TEST_LEAF;
    }
    for (uint32_t i = 0; i < count; i++) {
        if (parents[i] == 0) {
            freed[freed_count++] = i;
        }
    }
    for (size_t i = 0; i < 2 * freed_count; i++) {
        const TreeNode *node = &nodes[freed[i / 2]];
        if (node->test != TEST_LEAF && --parents[node->children[i % 2]] == 0) {
            freed[freed_count++] = node->children[i % 2];
        }
    }
    for (size_t i = 0; i < count; i++) {
        REQUIRE(parents[i] == 0, "a cycle leads to the tree node at position %zu", i);
    }
    return OK;
}

// The largest threshold that only values below `value` pass.
static double just_below(double value) {
    return value == -INFINITY ? NAN : nextafter(value, -INFINITY);
}

static bool is_order(const TreeNode *node) {
    return node->test <= TEST_GT;
}

// Equality takes two comparisons for each value, and one more to single out NaN.
static uint64_t pair_count(const TreeNode *node) {
    if (node->test == TEST_LEAF) {
        return 0;
    }
    return is_order(node) ? 1 : 2 * (uint64_t)node->value_count + 1;
}

// Sets the cost of a row to that of each tree's longest way, its leaf's votes included.
static Status measure_trees(Forest *forest, const TreeNode *nodes, size_t count,
                            const uint32_t *roots, Arena *temporary) {
    enum { COST_PER_STEP = 16 };
    uint32_t *order = arena_alloc(temporary, count, sizeof(uint32_t));
    uint64_t *steps = arena_alloc(temporary, count, sizeof(uint64_t));
    TRY_ALLOC(order && steps);
    TRY(sort_nodes(nodes, count, temporary, order));
    for (size_t i = count; i-- > 0;) {
        const TreeNode *node = &nodes[order[i]];
        uint64_t *own = &steps[order[i]];
        if (node->test != TEST_LEAF) {
            *own = pair_count(node) + MAX(steps[node->children[0]], steps[node->children[1]]);
            continue;
        }
        for (uint32_t vote = node->first_vote; vote; vote = forest->votes[vote].next) {
            ++*own;
        }
    }
    for (size_t tree = 0; tree < forest->tree_count; tree++) {
        forest->predictor.cost += (steps[roots[tree]] + 1) * COST_PER_STEP;
    }
    return OK;
}

static Branch entry_of(const TreeNode *node, uint32_t first_pair) {
    Branch entry = {INFINITY, 2 * node->feature, first_pair};
    if (is_order(node)) {
        // Where NaN passes the test, compare for the opposite.
        bool is_upward = (node->test >= TEST_GTE) != node->is_missing_true;
        bool is_strict = (node->test == TEST_LT || node->test == TEST_GT) != node->is_missing_true;
        double threshold = is_upward ? -*node->values : *node->values;
        entry.threshold = is_strict ? just_below(threshold) : threshold;
        entry.feature += is_upward;
        // No number passes a test against NaN, so every number passes its opposite.
        if (isnan(threshold) && node->is_missing_true) {
            entry.threshold = INFINITY;
        }
    }
    return entry;
}

static void place(const Layout *layout, uint32_t slot, uint32_t node) {
    bool is_leaf = layout->nodes[node].test == TEST_LEAF;
    layout->forest->branches[slot] = is_leaf ? (Branch){NAN, 0, slot} : layout->entries[node];
    layout->forest->first_votes[slot] = layout->nodes[node].first_vote;
}

static void place_children(const Layout *layout, const TreeNode *node, uint32_t pair) {
    if (is_order(node)) {
        place(layout, pair, node->children[node->is_missing_true]);
        place(layout, pair + 1, node->children[!node->is_missing_true]);
        return;
    }
    Branch *branches = layout->forest->branches;
    bool is_negated = node->test == TEST_NEQ;
    place(layout, pair, node->children[is_negated || node->is_missing_true]);
    // The two branches that lead on to the next value, as the number is above or below this one.
    uint32_t misses[2] = {pair + 1, pair + 1};
    for (size_t i = 0; i < node->value_count; i++) {
        pair += 4;
        branches[misses[0]] = (Branch){node->values[i], 2 * node->feature, pair - 2};
        branches[misses[1]] = branches[misses[0]];
        branches[pair - 1] = (Branch){-node->values[i], 2 * node->feature + 1, pair};
        place(layout, pair + 1, node->children[!is_negated]);
        misses[0] = pair - 2;
        misses[1] = pair;
    }
    place(layout, misses[0], node->children[is_negated]);
    place(layout, misses[1], node->children[is_negated]);
}

Status forest_build(Forest *forest, const TreeNode *nodes, size_t node_count, const uint32_t *roots,
                    Arena *arena, Arena *temporary) {
    Predictor *predictor = &forest->predictor;
    Layout layout = {forest, nodes, arena_alloc(temporary, node_count, sizeof(Branch))};
    TRY_ALLOC(layout.entries);
    TRY(measure_trees(forest, nodes, node_count, roots, temporary));

    uint64_t branch_count = forest->tree_count;
    for (size_t i = 0; i < node_count; i++) {
        if (nodes[i].test != TEST_LEAF) {
            layout.entries[i] = entry_of(&nodes[i], (uint32_t)branch_count);
            predictor->feature_count = MAX(predictor->feature_count, nodes[i].feature + 1);
        }
        branch_count += 2 * pair_count(&nodes[i]);
    }
    TRY_ALLOC(forest->branches = arena_alloc(arena, branch_count, sizeof(Branch)));
    TRY_ALLOC(forest->first_votes = arena_alloc(arena, branch_count, sizeof(uint32_t)));
    for (uint32_t tree = 0; tree < forest->tree_count; tree++) {
        place(&layout, tree, roots[tree]);
    }
    for (size_t i = 0; i < node_count; i++) {
        if (nodes[i].test != TEST_LEAF) {
            place_children(&layout, &nodes[i], layout.entries[i].next);
        }
    }

    predictor->score = score_trees;
    predictor->feature_type = WEFT_FLOAT64;
    predictor->allows_more_features = true;
    // A leaf reads feature 0, even in a forest that is all leaves.
    predictor->work_size = 2 * sizeof(double) * (uint64_t)MAX(predictor->feature_count, 1);
    return OK;
}
