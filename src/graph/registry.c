#include "graph/registry.h"

#include "base/spin_lock.h"
#include "graph/module.h"

static struct {
    SpinLock lock;
    Graph *first;
    size_t count;
} registry;

static void join(Graph *graph) {
    spin_lock(&registry.lock);
    graph->next = registry.first;
    if (graph->next) {
        graph->next->previous = graph;
    }
    registry.first = graph;
    registry.count++;
    spin_unlock(&registry.lock);
}

static void leave(Graph *graph) {
    spin_lock(&registry.lock);
    *(graph->previous ? &graph->previous->next : &registry.first) = graph->next;
    if (graph->next) {
        graph->next->previous = graph->previous;
    }
    registry.count--;
    spin_unlock(&registry.lock);
}

Status graph_create(Module *module, Graph *parent, Graph **result) {
    if (parent && parent->depth >= MAX_NESTING) {
        return unsupported("subgraphs are nested past the limit of %d", MAX_NESTING);
    }
    Graph *graph = mem_zeroed(1, sizeof(Graph));
    TRY_ALLOC(graph);
    *graph = (Graph){.name = "", .module = module, .references = 1};
    graph->sink = graph_add_node(graph, NULL, "outputs", 0, 0);
    if (!graph->sink) {
        arena_free(&graph->arena);
        mem_free(graph);
        return WEFT_OUT_OF_MEMORY;
    }
    graph->first = graph->sink;
    if (parent) {
        parent->references++;
        graph->parent = parent;
        graph->depth = parent->depth + 1;
        graph->is_function = parent->is_function;
    }
    join(graph);
    *result = graph;
    return OK;
}

// Clears a link before releasing it, since the release may come back to this graph.
static void drop(Graph **link) {
    Graph *graph = *link;
    *link = NULL;
    if (graph) {
        graph_release(graph);
    }
}

void node_drop_bodies(Node *node) {
    FOR_EACH_BODY (attribute, node) {
        drop(&attribute->body);
    }
}

static void drop_references(Graph *graph) {
    FOR_EACH_NODE (node, graph) {
        node_drop_bodies(node);
    }
    drop(&graph->parent);
}

void graph_release(Graph *graph) {
    if (--graph->references == 0) {
        leave(graph);
        drop_references(graph);
        arena_free(&graph->arena);
        mem_free(graph);
    }
}

static Status set_mark(Graph *graph, void *is_marked) {
    graph->is_marked = *(const bool *)is_marked;
    return OK;
}

static bool is_chosen(const Graph *graph, Sweep sweep) {
    if (sweep == SWEEP_UNUSED) {
        return !graph->is_function && !graph->is_marked;
    }
    return sweep == SWEEP_ALL || graph->is_function;
}

// Chains the module's graphs that the sweep covers, taking a reference to each.
static Graph *hold_chosen(const Module *module, Sweep sweep) {
    Graph *held = NULL;
    spin_lock(&registry.lock);
    for (Graph *graph = registry.first; graph; graph = graph->next) {
        if (graph->module == module && is_chosen(graph, sweep)) {
            graph->references++;
            graph->next_swept = held;
            held = graph;
        }
    }
    spin_unlock(&registry.lock);
    return held;
}

size_t registry_sweep(Module *module, Sweep sweep) {
    if (sweep == SWEEP_UNUSED) {
        (void)graph_visit(module->main, set_mark, &(bool){true});
    }
    Graph *held = hold_chosen(module, sweep);
    if (sweep == SWEEP_UNUSED) {
        (void)graph_visit(module->main, set_mark, &(bool){false});
    }
    for (Graph *graph = held; graph; graph = graph->next_swept) {
        drop_references(graph);
    }
    size_t survivors = 0;
    while (held) {
        Graph *next = held->next_swept;
        survivors += held->references > 1;
        graph_release(held);
        held = next;
    }
    return survivors;
}

size_t registry_count(void) {
    spin_lock(&registry.lock);
    size_t count = registry.count;
    spin_unlock(&registry.lock);
    return count;
}

void registry_describe(const Module *module, Text *text) {
    Graph *held = hold_chosen(module, SWEEP_ALL);
    for (Graph *graph = held; graph; graph = graph->next_swept) {
        size_t nodes = 0;
        FOR_EACH_NODE (node, graph) {
            nodes++;
        }
        text_add(text, "graph '%s': %zu nodes", graph->name, nodes);
        if (graph->parent) {
            text_add(text, ", inside '%s'", graph->parent->name);
        }
        text_add(text, "%s\n", graph_is_pure(graph) ? "" : ", has side effects");
        graph->references--;
    }
}

void graph_set_checker(Graph *graph, Checker checker, Status (*check)(Graph *graph)) {
    if (!graph->checkers[checker]) {
        graph->checkers[checker] = check;
    }
}

Status graph_check(Graph *graph, Checker checker) {
    return graph->checkers[checker] ? graph->checkers[checker](graph) : OK;
}
