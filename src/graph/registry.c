#include "graph/registry.h"

#include "base/spin_lock.h"

static struct {
    SpinLock lock;
    Graph *first;
    size_t count;
} registry;

void registry_join(Graph *graph) {
    spin_lock(&registry.lock);
    graph->next = registry.first;
    if (graph->next) {
        graph->next->previous = graph;
    }
    registry.first = graph;
    registry.count++;
    spin_unlock(&registry.lock);
}

void registry_leave(Graph *graph) {
    spin_lock(&registry.lock);
    *(graph->previous ? &graph->previous->next : &registry.first) = graph->next;
    if (graph->next) {
        graph->next->previous = graph->previous;
    }
    registry.count--;
    spin_unlock(&registry.lock);
}

Graph *registry_hold(const Module *module, bool (*is_chosen)(const Graph *graph)) {
    Graph *held = NULL;
    spin_lock(&registry.lock);
    for (Graph *graph = registry.first; graph; graph = graph->next) {
        if (graph->module == module && (!is_chosen || is_chosen(graph))) {
            graph->references++;
            graph->next_held = held;
            held = graph;
        }
    }
    spin_unlock(&registry.lock);
    return held;
}

size_t registry_count(void) {
    spin_lock(&registry.lock);
    size_t count = registry.count;
    spin_unlock(&registry.lock);
    return count;
}
