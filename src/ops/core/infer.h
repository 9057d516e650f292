// Ready-made `infer` hooks, and helpers for writing others.
//
// Passes decide by facts, chiefly types and ranks, so an operator that real models use should say
// what it can. A fact need hold only if the node runs without an error, but then it must hold for
// every run: leave unknown whatever is not certain. Outputs start with nothing known.
#pragma once

#include "graph/graph.h"
#include "ops/core/call.h"

// Every output has input 0's type; and also its rank; and also its dimensions.
void infer_same_type(Node *node);
void infer_same_rank(Node *node);
void infer_same_shape(Node *node);
// Output 0 has input 0's type, and the shape that all the inputs broadcast to.
void infer_broadcast(Node *node);

// The facts of an input. Nothing is known of one that is omitted.
const Fact *input_fact(const Node *node, int index);

// What is certain of the shape that two others broadcast to. Ranks and dimensions may be UNKNOWN.
Shape broadcast_facts(const Shape *a, const Shape *b);

// These ignore an output that is omitted, and a rank that is out of range.
void infer_type(Node *node, int output, DType type);
void infer_rank(Node *node, int output, int64_t rank);
void infer_shape(Node *node, int output, const Shape *shape);

// The list that read_ints will give, if it is known: from a constant input or else the attribute.
// False if the input is computed or invalid.
bool known_ints(Node *node, int index, const char *attribute, IntList *list);
// Whether `value`, which may be NULL, is a numeric constant with one element, and that element.
bool known_scalar(const Value *value, double *scalar);

// Forgets the facts of the node's outputs and works them out again.
void node_infer(Node *node);
