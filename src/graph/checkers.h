// The checkers that answer a graph's questions.
//
// A graph starts with its module's, the reader then registers Weft's own, and a copy of a body has
// those of its original. The first for a question stands, so one that is registered on a module
// before it is read takes the place of Weft's in every graph.
#pragma once

#include "graph/graph.h"

// Does nothing if the question already has a checker.
void checkers_register(Checkers *checkers, Check check, Checker *checker);

// Registers Weft's own on a new graph:
// - In debug builds, that the node list, the use lists and the captures agree, and that every value
//   is defined before it is used. A failure is a bug in a pass.
// - That a function may be inlined only if it does not call itself, even through others, and its
//   expansion stays within the limits.
// - That a body may be inlined only while the model's copies are within their limit.
void register_standard_checkers(Graph *graph);

// A question with no checker passes.
Status graph_check(Graph *graph, Check check);
