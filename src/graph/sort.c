// Topological order, by a depth-first walk with its own stack: a chain may be a million nodes long.
#include "graph/graph.h"

typedef enum { UNSEEN, ON_PATH, PLACED } Progress;

typedef struct {
    Node *node;
    int next_operand;
    const ControlEdge *next_edge;
} Visit;

typedef struct {
    uint8_t *progress; // By node id.
    Visit *path;
    Node *frontier; // The first node that is not placed.
} Sorter;

static Node *next_dependency(Visit *visit) {
    while (visit->next_operand < visit->node->operand_count) {
        const Value *value = visit->node->operands[visit->next_operand++].value;
        if (value && value->role == VALUE_RESULT) {
            return value->producer;
        }
    }
    const ControlEdge *edge = visit->next_edge;
    visit->next_edge = edge ? edge->next : NULL;
    return edge ? edge->node : NULL;
}

// Places the frontier node, after moving in front of it whatever it still waits for.
static Status place_frontier(Sorter *sorter) {
    Node *root = sorter->frontier;
    Node *entering = root;
    for (int depth = 0; entering || depth > 0;) {
        if (entering) {
            sorter->progress[entering->id] = ON_PATH;
            sorter->path[depth++] = (Visit){.node = entering, .next_edge = entering->after};
        }
        Node *node = sorter->path[depth - 1].node;
        Node *dependency = next_dependency(&sorter->path[depth - 1]);
        entering = dependency && sorter->progress[dependency->id] == UNSEEN ? dependency : NULL;
        if (!dependency) {
            sorter->progress[node->id] = PLACED;
            depth--;
            if (node != root) {
                node_move_before(node, root);
            }
        } else if (sorter->progress[dependency->id] == ON_PATH) {
            return blame_node(dependency, invalid("the graph has a cycle through this node"));
        }
    }
    sorter->frontier = root->next;
    return OK;
}

Status graph_sort(Graph *graph) {
    Sorter sorter = {.progress = mem_zeroed((uint64_t)graph->node_ids, 1),
                     .path = mem_alloc((uint64_t)graph->node_ids, sizeof(Visit)),
                     .frontier = graph->first};
    Status status = sorter.progress && sorter.path ? OK : WEFT_OUT_OF_MEMORY;
    while (status == OK && sorter.frontier != graph->sink) {
        status = place_frontier(&sorter);
    }
    mem_free(sorter.progress);
    mem_free(sorter.path);
    return status;
}
