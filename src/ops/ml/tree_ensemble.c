// Reads the two ways that ONNX describes decision trees. TreeEnsembleClassifier and
// TreeEnsembleRegressor name nodes by (tree, node) numbers; TreeEnsemble names them by position.
#include <math.h>
#include <string.h>

#include "ops/core/elements.h"
#include "ops/ml/forest.h"
#include "ops/text/attribute_list.h"
#include "ops/text/dictionary.h"

// What lasts only until the forest is built.
typedef struct {
    Setup *setup;
    Forest *forest;
    Arena arena;
    TreeNode *nodes;
    size_t node_count;
    uint32_t *roots;
    Dictionary positions; // From (tree, node) numbers.
    Status status;
} Reader;

// The readers below remember the first failure, and give NULL after it.

static void *allocate(Reader *reader, Arena *arena, size_t count, size_t size) {
    void *block = reader->status == OK ? arena_alloc(arena, count, size) : NULL;
    if (!block && reader->status == OK) {
        reader->status = WEFT_OUT_OF_MEMORY;
    }
    return block;
}

static Status check_column(const char *name, const Tensor *list, size_t count, TypeSet types) {
    REQUIRE(tensor_count(list) == count, "attribute '%s' must have %zu values, not %zu", name,
            count, tensor_count(list));
    REQUIRE(!count || dtype_in(list->type, types), "attribute '%s' cannot hold %s", name,
            dtype_name(list->type));
    return OK;
}

static Tensor find_list(Reader *reader, const char *name) {
    Tensor list = {.shape.rank = 1};
    if (reader->status == OK) {
        reader->status = attribute_list(reader->setup->node, name, "|_as_tensor", &list);
    }
    return list;
}

static size_t count_of(Reader *reader, const char *name) {
    Tensor list = find_list(reader, name);
    return tensor_count(&list);
}

static Tensor read_column(Reader *reader, const char *name, size_t count, TypeSet types) {
    Tensor list = find_list(reader, name);
    if (reader->status == OK) {
        reader->status = check_column(name, &list, count, types);
    }
    return list;
}

static double *read_values(Reader *reader, Arena *arena, const char *name, size_t count) {
    Tensor list = read_column(reader, name, count, T_FLOAT);
    double *values = allocate(reader, arena, count, sizeof(double));
    if (values) {
        load_doubles(&list, 0, count, values);
    }
    return values;
}

// `count` integers from 0 up to but excluding `limit`.
static uint32_t *read_indices(Reader *reader, const char *name, size_t count, size_t limit) {
    Tensor list = read_column(reader, name, count, T_INTEGER);
    uint32_t *indices = allocate(reader, &reader->arena, count, sizeof(uint32_t));
    for (size_t i = 0; indices && i < count; i++) {
        int64_t index = tensor_int(&list, i);
        if ((uint64_t)index >= limit) {
            reader->status = invalid("attribute '%s' holds %lld, which is not in [0, %zu)", name,
                                     (long long)index, limit);
            return NULL;
        }
        indices[i] = (uint32_t)index;
    }
    return indices;
}

// Makes `count` nodes with their features and thresholds, and then `leaf_count` leaves. A leaf
// among the former may have any feature and children, so those are checked as they come to be used.
static Status read_nodes(Reader *reader, const char *thresholds, size_t count, size_t leaf_count) {
    const char *missing = "nodes_missing_value_tracks_true";
    const double *values = read_values(reader, &reader->arena, thresholds, count);
    const uint32_t *is_missing_true =
        count_of(reader, missing) ? read_indices(reader, missing, count, 2) : NULL;
    reader->node_count = count + leaf_count;
    reader->nodes = allocate(reader, &reader->arena, reader->node_count, sizeof(TreeNode));
    TRY(reader->status);
    for (size_t i = 0; i < reader->node_count; i++) {
        reader->nodes[i].test = TEST_LEAF;
    }
    for (size_t i = 0; i < count; i++) {
        reader->nodes[i].values = values + i;
        reader->nodes[i].value_count = 1;
        reader->nodes[i].is_missing_true = is_missing_true && is_missing_true[i];
    }
    return OK;
}

static Status read_features(Reader *reader, size_t count) {
    Tensor features = read_column(reader, "nodes_featureids", count, T_INTEGER);
    TRY(reader->status);
    for (size_t i = 0; i < count; i++) {
        int64_t feature = reader->nodes[i].test == TEST_LEAF ? 0 : tensor_int(&features, i);
        REQUIRE(feature >= 0 && feature < MAX_ELEMENTS, "nodes_featureids holds %lld",
                (long long)feature);
        reader->nodes[i].feature = (uint32_t)feature;
    }
    return OK;
}

// Gives vote i to node leaves[i].
static Status add_votes(Reader *reader, const uint32_t *leaves, const uint32_t *targets,
                        const double *weights, size_t count) {
    // Forests of classifiers list every class at every leaf, mostly with a weight of zero.
    bool drops_zeros = reader->forest->aggregate <= AGGREGATE_SUM;
    uint32_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        kept += weights[i] != 0 || !drops_zeros;
    }
    Vote *votes = allocate(reader, reader->setup->arena, kept + 1, sizeof(Vote));
    TRY(reader->status);
    for (size_t i = count; i-- > 0;) {
        if (weights[i] != 0 || !drops_zeros) {
            TreeNode *leaf = &reader->nodes[leaves[i]];
            votes[kept] = (Vote){weights[i], targets[i], leaf->first_vote};
            leaf->first_vote = kept--;
        }
    }
    reader->forest->votes = votes;
    return OK;
}

static Status read_target_count(Reader *reader) {
    int64_t count = node_int(reader->setup->node, "n_targets", 1);
    REQUIRE(count >= 1 && count <= MAX_ELEMENTS, "n_targets cannot be %lld", (long long)count);
    reader->forest->predictor.score_count = (size_t)count;
    return OK;
}

// ---- Nodes named by numbers ----

static Status find_node(const Reader *reader, uint32_t tree, int64_t number, uint32_t *position) {
    int32_t found = dictionary_find(&reader->positions, pair_key(tree, (uint32_t)number));
    REQUIRE(found != NOT_FOUND && number == (uint32_t)number, "tree %u has no node %lld", tree,
            (long long)number);
    *position = (uint32_t)found;
    return OK;
}

static Status read_test(String mode, Test *test) {
    static const char names[][14] = {"BRANCH_LEQ", "BRANCH_LT",  "BRANCH_GTE",    "BRANCH_GT",
                                     "BRANCH_EQ",  "BRANCH_NEQ", "BRANCH_MEMBER", "LEAF"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (i != TEST_MEMBER && mode.size == strlen(names[i]) &&
            memcmp(mode.data, names[i], mode.size) == 0) {
            *test = (Test)i;
            return OK;
        }
    }
    return invalid("nodes_modes holds '%.*s'", (int)mode.size, mode.data);
}

// A tree's root is the first of its nodes.
static Status index_nodes(Reader *reader, const uint32_t *trees, size_t count) {
    const uint32_t *numbers = read_indices(reader, "nodes_nodeids", count, UINT32_MAX);
    reader->roots = allocate(reader, &reader->arena, count, sizeof(uint32_t));
    TRY(reader->status);
    Dictionary known_trees;
    TRY(dictionary_create(&reader->arena, count, &reader->positions));
    TRY(dictionary_create(&reader->arena, count, &known_trees));
    for (uint32_t i = 0; i < count; i++) {
        Key key = pair_key(trees[i], numbers[i]);
        REQUIRE(dictionary_find(&reader->positions, key) == NOT_FOUND, "tree %u has node %u twice",
                trees[i], numbers[i]);
        TRY(dictionary_put(&reader->positions, key, (int32_t)i));
        if (dictionary_find(&known_trees, pair_key(trees[i], 0)) == NOT_FOUND) {
            TRY(dictionary_put(&known_trees, pair_key(trees[i], 0), 0));
            reader->roots[reader->forest->tree_count++] = i;
        }
    }
    return OK;
}

static Status read_numbered_nodes(Reader *reader) {
    size_t count = count_of(reader, "nodes_treeids");
    const uint32_t *trees = read_indices(reader, "nodes_treeids", count, UINT32_MAX);
    Tensor modes = read_column(reader, "nodes_modes", count, T_STRING);
    Tensor children[2] = {read_column(reader, "nodes_falsenodeids", count, T_INTEGER),
                          read_column(reader, "nodes_truenodeids", count, T_INTEGER)};
    TRY(read_nodes(reader, "nodes_values", count, 0));
    TRY(index_nodes(reader, trees, count));
    for (size_t i = 0; i < count; i++) {
        TreeNode *node = &reader->nodes[i];
        TRY(read_test(((const String *)modes.data)[i], &node->test));
        for (int side = 0; side < 2 && node->test != TEST_LEAF; side++) {
            TRY(find_node(reader, trees[i], tensor_int(&children[side], i), &node->children[side]));
        }
    }
    return read_features(reader, count);
}

// Converters give a two-class model one score, filed under the first class though it is that of the
// second: a probability from a random forest, or a margin from boosting.
static void choose_score_form(Predictor *predictor, const uint32_t *targets, const double *weights,
                              size_t count) {
    bool is_probability = predictor->transform != TRANSFORM_LOGISTIC;
    for (size_t i = 0; i < count; i++) {
        if (targets[i] != 0) {
            return;
        }
        is_probability &= weights[i] >= 0;
    }
    predictor->score_count = 1;
    predictor->form = is_probability ? SCORES_FROM_PROBABILITY : SCORES_FROM_MARGIN;
}

static Status read_numbered_votes(Reader *reader, bool has_classes) {
    Predictor *predictor = &reader->forest->predictor;
    const char *tree_name = has_classes ? "class_treeids" : "target_treeids";
    size_t count = count_of(reader, tree_name);
    size_t base_count = count_of(reader, "base_values");
    const uint32_t *trees = read_indices(reader, tree_name, count, UINT32_MAX);
    uint32_t *leaves =
        read_indices(reader, has_classes ? "class_nodeids" : "target_nodeids", count, UINT32_MAX);
    const uint32_t *targets = read_indices(reader, has_classes ? "class_ids" : "target_ids", count,
                                           predictor->score_count);
    const double *weights = read_values(reader, &reader->arena,
                                        has_classes ? "class_weights" : "target_weights", count);
    TRY(reader->status);
    for (size_t i = 0; i < count; i++) {
        TRY(find_node(reader, trees[i], leaves[i], &leaves[i]));
    }
    if (has_classes && predictor->score_count == 2 && base_count < 2) {
        choose_score_form(predictor, targets, weights, count);
    }
    if (base_count) {
        reader->forest->base_scores =
            read_values(reader, reader->setup->arena, "base_values", predictor->score_count);
    }
    return add_votes(reader, leaves, targets, weights, count);
}

static Status read_numbered(Reader *reader) {
    static const uint8_t aggregates[] = {AGGREGATE_SUM, AGGREGATE_AVERAGE, AGGREGATE_MIN,
                                         AGGREGATE_MAX};
    Node *node = reader->setup->node;
    Forest *forest = reader->forest;
    forest->aggregate = aggregates[node_choice(node, "aggregate_function", "SUM|AVERAGE|MIN|MAX")];
    TRY(predictor_prepare(node, &forest->predictor));
    if (is_classifier(node)) {
        forest->predictor.score_count = tensor_count(&forest->predictor.labels);
    } else {
        TRY(read_target_count(reader));
    }
    TRY(read_numbered_nodes(reader));
    return read_numbered_votes(reader, is_classifier(node));
}

// ---- Nodes named by position. The leaves follow the `count` others. ----

static Status read_children(Reader *reader, int side, size_t count) {
    const char *name = side ? "nodes_truenodeids" : "nodes_falsenodeids";
    const uint32_t *children = read_indices(reader, name, count, reader->node_count);
    const uint32_t *is_leaf =
        read_indices(reader, side ? "nodes_trueleafs" : "nodes_falseleafs", count, 2);
    TRY(reader->status);
    for (size_t i = 0; i < count; i++) {
        size_t limit = is_leaf[i] ? reader->node_count - count : count;
        REQUIRE(children[i] < limit, "attribute '%s' holds %u, which is not in [0, %zu)", name,
                children[i], limit);
        reader->nodes[i].children[side] = children[i] + (is_leaf[i] ? (uint32_t)count : 0);
    }
    return OK;
}

static Status read_tests(Reader *reader, size_t count) {
    size_t member_count = count_of(reader, "membership_values");
    const double *members = read_values(reader, &reader->arena, "membership_values", member_count);
    const uint32_t *tests = read_indices(reader, "nodes_modes", count, TEST_LEAF);
    TRY(reader->status);
    size_t next = 0;
    for (size_t i = 0; i < count; i++) {
        TreeNode *node = &reader->nodes[i];
        node->test = (Test)tests[i];
        if (node->test == TEST_MEMBER) {
            REQUIRE(next < member_count, "membership_values has no set for node %zu", i);
            node->values = members + next;
            for (node->value_count = 0; next < member_count && !isnan(members[next]); next++) {
                node->value_count++;
            }
            next++;
        }
    }
    return read_features(reader, count);
}

static Status read_positional(Reader *reader) {
    Node *node = reader->setup->node;
    Forest *forest = reader->forest;
    int64_t aggregate = node_int(node, "aggregate_function", AGGREGATE_SUM);
    int64_t transform = node_int(node, "post_transform", TRANSFORM_NONE);
    REQUIRE((uint64_t)aggregate <= AGGREGATE_MAX, "aggregate_function cannot be %lld",
            (long long)aggregate);
    REQUIRE((uint64_t)transform <= TRANSFORM_PROBIT, "post_transform cannot be %lld",
            (long long)transform);
    forest->aggregate = (Aggregate)aggregate;
    forest->predictor.transform = (ScoreTransform)transform;
    forest->predictor.keeps_type = true;
    TRY(read_target_count(reader));

    size_t count = count_of(reader, "nodes_modes");
    size_t leaf_count = count_of(reader, "leaf_weights");
    TRY(read_nodes(reader, "nodes_splits", count, leaf_count));
    TRY(read_tests(reader, count));
    TRY(read_children(reader, 0, count));
    TRY(read_children(reader, 1, count));
    forest->tree_count = count_of(reader, "tree_roots");
    reader->roots = read_indices(reader, "tree_roots", forest->tree_count, count);

    const double *weights = read_values(reader, &reader->arena, "leaf_weights", leaf_count);
    const uint32_t *targets =
        read_indices(reader, "leaf_targetids", leaf_count, forest->predictor.score_count);
    uint32_t *leaves = allocate(reader, &reader->arena, leaf_count, sizeof(uint32_t));
    TRY(reader->status);
    for (size_t i = 0; i < leaf_count; i++) {
        leaves[i] = (uint32_t)(count + i);
    }
    return add_votes(reader, leaves, targets, weights, leaf_count);
}

enum { BY_NUMBER, BY_POSITION };

static Status read_forest(Reader *reader) {
    TRY(reader->setup->node->op->variant == BY_NUMBER ? read_numbered(reader)
                                                      : read_positional(reader));
    REQUIRE(reader->forest->tree_count > 0, "it has no trees");
    return forest_build(reader->forest, reader->nodes, reader->node_count, reader->roots,
                        reader->setup->arena, &reader->arena);
}

static Status ensemble_prepare(Setup *setup) {
    Reader reader = {.setup = setup, .forest = setup->op};
    Status status = read_forest(&reader);
    arena_free(&reader.arena);
    return status;
}

const Operator ml_tree_operators[] = {
    {PREDICTOR(ML_TreeEnsemble, 1, Forest, ensemble_prepare), .since = 5, .variant = BY_POSITION},
    {PREDICTOR(ML_TreeEnsembleClassifier, 2, Forest, ensemble_prepare), .variant = BY_NUMBER},
    {PREDICTOR(ML_TreeEnsembleRegressor, 1, Forest, ensemble_prepare), .variant = BY_NUMBER},
    {0},
};
