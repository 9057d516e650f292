// Graph rewrites. Each pass is one file with one function, and one line in pipeline.h.
//
// A pass is called once for each graph, outer ones first, and rewrites it through
// ops/core/builder.h. The driver then removes nodes that were left without uses, refreshes the
// facts and, in debug builds, verifies the graph. A model must give the same answers with any of
// them switched off, "stft-phases" apart, and a pass must take time in proportion to the graph's
// size.
#pragma once

#include "graph/module.h"
#include "ops/core/builder.h"

#define PASS(function, name) Status function(Graph *graph);
#include "passes/core/pipeline.h"
#undef PASS

// FOR_EACH_NODE, over only the nodes that run one of the listed operators. It costs nothing if the
// model has none of them, so a pass should start from the rarest node of its pattern.
#define FOR_EACH_NODE_OF(node, graph, ...)                                          \
    for (Node * (node) = first_node_of((graph), OPERATOR_IDS(__VA_ARGS__)); (node); \
         (node) = next_node_of((node)->next, OPERATOR_IDS(__VA_ARGS__)))

#define OPERATOR_IDS(...) ((const uint16_t[]){__VA_ARGS__, NO_OPERATOR})
Node *first_node_of(const Graph *graph, const uint16_t *ids);
// The search includes `node` itself. Both give NULL if there is none.
Node *next_node_of(Node *node, const uint16_t *ids);

// The node that makes `value` with the operator `id`, or NULL. `value` may be NULL.
Node *producer_of(const Value *value, OperatorId id);
// The only node that uses `value`, if it runs the operator `id`; else NULL.
Node *sole_user_of(const Value *value, OperatorId id);
// Of a node's two inputs, the one that is not `value`.
Value *other_input(const Node *node, const Value *value);

// Whether `value` is the whole Shape of `tensor`.
bool is_shape_of(const Value *value, const Value *tensor);
// Whether `value` is a constant of this shape, with `element` everywhere.
bool is_filled(const Value *value, const Shape *shape, double element);

// Removes the nodes and optional outputs that nothing uses. The driver does so after each pass; a
// pass calls it when it needs exact uses between two sweeps of its own.
void remove_dead_nodes(Graph *graph);

// Tells a node's bodies the facts of what they capture. A captured constant becomes their own.
void link_captures(Node *node);
