// The breaker of reference loops.
//
// A node holds its bodies and a body holds its parent, so counting alone would free neither. Each
// sweep covers one module ("phase") and runs on the thread that owns it, so it never touches a
// graph that another model is using.
#pragma once

#include "graph/graph.h"

typedef enum {
    SWEEP_ALL,
    SWEEP_FUNCTIONS, // The functions and their bodies, once every call is inlined.
    SWEEP_UNUSED,    // Bodies that rewrites have cut loose from the main graph.
} Sweep;

// Holds the chosen graphs, has each drop its references, and lets go. Returns how many of them
// something else still holds.
size_t sweep_graphs(Module *module, Sweep sweep);
