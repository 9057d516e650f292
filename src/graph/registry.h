// The registry of every live graph. It is locked, and has static storage, so nothing can outlive
// it.
#pragma once

#include "graph/graph.h"

// For graph_create and graph_release.
void registry_join(Graph *graph);
void registry_leave(Graph *graph);

// Takes a reference to each of a module's graphs, or to those that `is_chosen` picks if it is
// given, and chains them by `next_held`. Only the thread that owns the module may do this.
Graph *registry_hold(const Module *module, bool (*is_chosen)(const Graph *graph));

size_t registry_count(void);
