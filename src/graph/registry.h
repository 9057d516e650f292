// The registry of every live graph, the breaker of their reference loops, and their checkers.
//
// Graphs are counted. A node holds its bodies and a body holds its parent, so counting alone would
// free neither: a sweep breaks those loops. Each sweep covers one module ("phase") and runs on the
// thread that owns it, so it never touches a graph that another model is using. The registry itself
// is locked, and has static storage, so nothing can outlive it.
#pragma once

#include "base/text.h"
#include "graph/graph.h"

// An empty graph with one reference. `parent` is NULL except for a body.
Status graph_create(Module *module, Graph *parent, Graph **graph);
void graph_release(Graph *graph);
void node_drop_bodies(Node *node);

typedef enum {
    SWEEP_ALL,
    SWEEP_FUNCTIONS, // The functions and their bodies, once every call is inlined.
    SWEEP_UNUSED,    // Bodies that rewrites have cut loose from the main graph.
} Sweep;

// Holds the chosen graphs, has each drop its references, and lets go. Returns how many of them
// something else still holds.
size_t registry_sweep(Module *module, Sweep sweep);

size_t registry_count(void);
// One line for each live graph of a module.
void registry_describe(const Module *module, Text *text);

// The first checker set for a question stands. A question with no checker passes.
void graph_set_checker(Graph *graph, Checker checker, Status (*check)(Graph *graph));
Status graph_check(Graph *graph, Checker checker);
