// The checkers that Weft sets on graphs.
#pragma once

#include "graph/graph.h"

// For CHECK_STRUCTURE: the node list, the use lists and the captures agree, and every value is
// defined before it is used. A failure is a bug in a pass.
Status check_structure(Graph *graph);

// For CHECK_INLINABLE, on a function: it does not call itself, even through others, and its
// expansion stays within the limits.
Status check_function_expands(Graph *function);
