// Copying one graph's nodes into another: for function calls, and for bodies that run exactly once.
#pragma once

#include "graph/graph.h"

typedef struct {
    Graph *source;
    // The node that calls the function or owns the body. It gives attribute values and captures.
    const Node *owner;
    Value *const *inputs; // Those past the last are omitted.
    int input_count;
} Inlining;

// Puts the copies before `before`. `outputs` gets one value for each output of the source. It fails
// if the source's CHECK_INLINABLE does, so a caller that can do without should ask that first.
Status graph_inline(const Inlining *inlining, Node *before, Value **outputs);
